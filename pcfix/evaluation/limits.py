"""Limits on metrics, for scripts that must stop when a result is too poor."""

import math
from typing import NamedTuple

from pcfix.errors import UsageError
from pcfix.evaluation.metrics import TOLERANCE_SHARES, Metrics


class Limit(NamedTuple):
    side: str  # "above" or "below": where failure lies
    metric: str
    value: float

    @classmethod
    def parse(cls, side: str, text: str, available: list[str]) -> "Limit":
        """Reads METRIC=VALUE. Raises UsageError unless the metric is among those `available`."""
        metric, _, number = (part.strip() for part in text.lower().partition("="))
        try:
            value = float(number)
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise UsageError(f"--fail-{side} takes METRIC=VALUE, such as cd=2e-4, not {text!r}")
        if metric in TOLERANCE_SHARES and TOLERANCE_SHARES[0] not in available:
            raise UsageError(f"--fail-{side}: {metric} needs --tolerance")
        if metric in (*TOLERANCE_SHARES, "coverage") and not 0 <= value <= 1:
            raise UsageError(f"--fail-{side}: {metric} is a share from 0 to 1, so it cannot be {value:g}")
        if metric not in available:
            raise UsageError(f"--fail-{side}: {metric!r} is not measured here; choose from {', '.join(available)}")
        return cls(side, metric, value)

    def breach(self, metrics: Metrics) -> str | None:
        """A line for the user if `metrics` fail this limit."""
        found = metrics[self.metric]
        if found is None:
            return f"{self.metric} is undefined, so its limit cannot be checked"
        failed = found > self.value if self.side == "above" else found < self.value
        return f"{self.metric} is {found:.6g}, {self.side} the limit of {self.value:g}" if failed else None
