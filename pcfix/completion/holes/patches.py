"""What the hole fillers share: how points on a closing surface become new points of a scan."""

import numpy as np

from pcfix.completion.new_points import NewPoints
from pcfix.completion.settings import SETTINGS
from pcfix.geometry.kdtree import KDTree
from pcfix.geometry.neighbourhoods import Neighbourhoods


def patch_beside(near: Neighbourhoods, band: np.ndarray, points: np.ndarray) -> NewPoints:
    """`points` with their parents among the rows `band` round the hole, and an error that grows towards its middle."""
    squared, nearest = KDTree(near.points[band]).query(points, 1)
    error = noise_of(near, band) + SETTINGS.error_slope * np.sqrt(squared[:, 0])
    return NewPoints(points.astype(near.points.dtype), band[nearest[:, 0]], error.astype(np.float32))


def clearance(near: Neighbourhoods, points: np.ndarray, limit: float) -> np.ndarray:
    """The distance from each of `points` to the scan; a lower bound where that is over `limit`.

    A search from the middle of a wide hole is slow, so one in eight vouches for those that follow it.
    """
    leaders = np.arange(len(points)) // 8
    room = np.sqrt(near.tree.query(points[::8], 1)[0][leaders, 0]) - np.linalg.norm(
        points - points[8 * leaders], axis=1
    )
    room[room <= limit] = np.sqrt(near.tree.query(points[room <= limit], 1)[0][:, 0])
    return room


def noise_of(near: Neighbourhoods, rows: np.ndarray) -> float:
    """The scatter about the local planes. It is taken below the median, because edges add to it."""
    return float(np.sort(near.planes.spreads[rows, 0])[len(rows) * 2 // 5])
