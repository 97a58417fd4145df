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


def clearance(near: Neighbourhoods, points: np.ndarray) -> np.ndarray:
    """The distance from each of `points` to the scan."""
    return np.sqrt(near.tree.query(points, 1)[0][:, 0])


def noise_of(near: Neighbourhoods, rows: np.ndarray) -> float:
    """The scatter about the local planes. It is taken below the median, because edges add to it."""
    return float(np.quantile(near.planes.spreads[rows, 0], 0.4))
