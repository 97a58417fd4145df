"""Limits on metrics, for scripts that must stop when a result is too poor."""

import math
from typing import NamedTuple

from pcfix.errors import UsageError
from pcfix.evaluation.metrics import Metrics


class Limit(NamedTuple):
    side: str  # "above" or "below": where failure lies
    metric: str
    value: float

    @classmethod
    def parse(cls, side: str, text: str, available: list[str]) -> "Limit":
        metric, _, number = (part.strip() for part in text.lower().partition("="))
        try:
            value = float(number)
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise UsageError(f"--fail-{side} takes METRIC=VALUE, such as {available[-4]}=0.002, not {text!r}")
        if metric not in available:
            raise UsageError(f"--fail-{side}: {metric!r} is not measured here; choose from {', '.join(available)}")
        return cls(side, metric, value)

    def breach(self, metrics: Metrics) -> str | None:
        found = metrics[self.metric]
        if found is None:
            return f"{self.metric} is undefined, so its limit cannot be checked"
        failed = found > self.value if self.side == "above" else found < self.value
        return f"{self.metric} is {found:.6g}, {self.side} the limit of {self.value:g}" if failed else None
