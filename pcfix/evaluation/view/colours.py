"""The colour scales of pictures, the HTML report and the viewer."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

BACKGROUND = (17, 24, 39)
LEVELS = 240
SEQUENTIAL = [(37, 84, 235), (22, 150, 226), (30, 196, 165), (150, 219, 70), (253, 231, 37)]  # blue to yellow
DIVERGING = [(37, 84, 235), (110, 175, 240), (232, 234, 238), (250, 165, 95), (220, 38, 38)]  # blue, white, red
UNDER, WITHIN, OVER = [(37, 84, 235), (125, 211, 252)], (34, 177, 86), [(253, 224, 71), (245, 130, 32), (220, 38, 38)]
TOLERANCES_ACROSS = (2, 3, 4, 6, 8, 12, 24)  # a scale ends at one of these, so that the band ends between two levels


@dataclass(frozen=True)
class ColourScale:
    """From 0, or from minus `limit` if it is `signed`, up to `limit`. What is within a `tolerance` is green."""

    limit: float
    signed: bool = False
    tolerance: float | None = None

    @classmethod
    def fitted(
        cls, errors: Iterable[np.ndarray], signed: bool = False, tolerance: float | None = None
    ) -> "ColourScale":
        """Ends at a round number near the worst cloud's 95th percentile, so that stray points do not set it."""
        sizes = [np.abs(values[np.isfinite(values)]) for values in errors]
        share = 99 if tolerance else 95  # what is out of tolerance is often a small part, and is what matters
        limit = max((np.percentile(values, share) or values.max() for values in sizes if len(values)), default=0)
        if tolerance:
            times = next((times for times in TOLERANCES_ACROSS if times * tolerance >= limit), TOLERANCES_ACROSS[-1])
            return cls(times * tolerance, signed, tolerance)
        power = 10.0 ** math.floor(math.log10(limit or 1))
        steps = (1, 1.2, 1.6, 2, 2.4, 3, 4, 5, 6, 8, 10)
        return cls(next(step * power for step in steps if step * power >= limit * 0.999), signed)

    @property
    def low(self) -> float:
        return -self.limit if self.signed else 0

    def shares(self, values: np.ndarray) -> np.ndarray:
        """Where `values` lie along the scale: 0 at its low end and 1 at its high one, and beyond."""
        return (np.nan_to_num(values) * (1 - 1e-12) - self.low) / (self.limit - self.low)  # the tolerance is within

    def levels(self, values: np.ndarray) -> np.ndarray:
        """Each value's row of `palette`."""
        return np.clip(self.shares(values) * LEVELS, 0, LEVELS - 1).astype(np.uint8)

    def palette(self) -> np.ndarray:
        """(LEVELS, 3) uint8."""
        if not self.tolerance:
            return _blend(DIVERGING if self.signed else SEQUENTIAL, LEVELS)
        beyond = round(LEVELS * max(self.limit - self.tolerance, 0) / (self.limit - self.low))
        under = beyond * self.signed
        return np.concatenate([_blend(UNDER, under), _blend([WITHIN], LEVELS - under - beyond), _blend(OVER, beyond)])

    def colours(self, values: np.ndarray) -> np.ndarray:
        """(N, 3) uint8."""
        return self.palette()[self.levels(values)]

    def ticks(self) -> list[tuple[float, str]]:
        """The labels of a legend, each with its share of the way along."""
        inner = [0.0] if self.signed else [self.limit / 2]
        if self.tolerance and self.limit <= 6 * self.tolerance:
            inner = [-self.tolerance, self.tolerance] if self.signed else [self.tolerance]
        ends = {self.limit: " or more"} | ({self.low: " or less"} if self.signed else {})
        values = np.array([self.low, *inner, self.limit])
        return [
            (round(float(share), 6), self.label(value) + ends.get(value, ""))
            for share, value in zip(self.shares(values), values, strict=True)
        ]

    def label(self, value: float) -> str:
        """A value as legends print it."""
        return f"{value:+.4g}" if self.signed and value else f"{value:.4g}"


def _blend(colours: list[tuple[int, int, int]], count: int) -> np.ndarray:
    stops, places = np.linspace(0, 1, len(colours)), np.linspace(0, 1, count)
    return (
        np.stack([np.interp(places, stops, channel) for channel in zip(*colours, strict=True)], 1)
        .round()
        .astype(np.uint8)
    )
