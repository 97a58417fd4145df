"""What pictures, the HTML report and the viewer share: which way is up, and where to look."""

from collections.abc import Iterable

import numpy as np

from pcfix.errors import UsageError
from pcfix.geometry.sampling import shuffled

UPRIGHT = {"x": [1, 2, 0], "y": [2, 0, 1], "z": [0, 1, 2]}  # columns that put this axis last, without mirroring


def upright(points: np.ndarray, up: str) -> np.ndarray:
    """The points turned so that z is up."""
    axis = up.removeprefix("-")
    if axis not in UPRIGHT:
        raise UsageError(f"up must be x, y, z, -x, -y or -z, not {up!r}")
    return points[:, UPRIGHT[axis]] * ([1, -1, -1] if up.startswith("-") else 1)


def bulk(clouds: Iterable[np.ndarray]) -> tuple[np.ndarray, float]:
    """The centre and radius of a ball around finite clouds, leaving out far strays."""
    points = np.concatenate([shuffled(cloud, 20_000) for cloud in clouds])
    if not len(points):
        return np.zeros(3), 1.0
    centre = np.percentile(points, [2, 98], axis=0).mean(axis=0)
    reach = np.linalg.norm(points - centre, axis=1)
    return centre, float(min(reach.max(), 1.3 * np.percentile(reach, 97))) or float(reach.max()) or 1.0
