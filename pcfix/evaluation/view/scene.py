"""What pictures, the HTML report and the viewer share: colours, and where to look."""

import math
from collections.abc import Iterable

import numpy as np

from pcfix.errors import UsageError

BACKGROUND = (17, 24, 39)
RAMP = np.array([(37, 84, 235), (22, 150, 226), (30, 196, 165), (150, 219, 70), (253, 231, 37)])  # blue to yellow
UPRIGHT = {"x": [1, 2, 0], "y": [2, 0, 1], "z": [0, 1, 2]}  # columns that put this axis last, without mirroring


def ramp(shares: np.ndarray) -> np.ndarray:
    """(N, 3) uint8: blue at 0, yellow from 1."""
    steps = np.linspace(0, 1, 256)
    table = np.stack([np.interp(steps, np.linspace(0, 1, len(RAMP)), channel) for channel in RAMP.T], axis=1)
    return table.round().astype(np.uint8)[(np.clip(np.nan_to_num(shares), 0, 1) * 255).astype(np.uint8)]


def colour_limit(distances: Iterable[np.ndarray]) -> float:
    """A round distance for yellow. It follows the worst cloud's 95th percentile, so stray points do not set it."""
    measured = [values[np.isfinite(values)] for values in distances]
    limit = max((np.percentile(values, 95) or values.max() for values in measured if len(values)), default=0) or 1
    power = 10.0 ** math.floor(math.log10(limit))
    return next(step * power for step in (1, 1.2, 1.6, 2, 2.4, 3, 4, 5, 6, 8, 10) if step * power >= limit * 0.999)


def upright(points: np.ndarray, up: str) -> np.ndarray:
    """The points turned so that z is up."""
    axis = up.removeprefix("-")
    if axis not in UPRIGHT:
        raise UsageError(f"up must be x, y, z, -x, -y or -z, not {up!r}")
    return points[:, UPRIGHT[axis]] * ([1, -1, -1] if up.startswith("-") else 1)


def thinned(count: int, most: int) -> np.ndarray:
    """At most `most` row numbers, drawn at random, since every n-th row of a scan makes stripes."""
    return np.arange(count) if count <= most else np.random.default_rng(0).choice(count, most, replace=False)


def bulk(clouds: Iterable[np.ndarray]) -> tuple[np.ndarray, float]:
    """The centre and radius of a ball around finite clouds, leaving out far strays."""
    points = np.concatenate([cloud[thinned(len(cloud), 20_000)] for cloud in clouds])
    if not len(points):
        return np.zeros(3), 1.0
    centre = np.percentile(points, [2, 98], axis=0).mean(axis=0)
    reach = np.linalg.norm(points - centre, axis=1)
    return centre, float(min(reach.max(), 1.3 * np.percentile(reach, 97))) or float(reach.max()) or 1.0
