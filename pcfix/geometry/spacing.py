"""How far apart a cloud's points are."""

import numpy as np

from pcfix.geometry.kdtree import KDTree

MOST_QUERIES = 100_000


def median_spacing(points: np.ndarray) -> float | None:
    """The median distance to the nearest neighbour among finite, distinct points. None for fewer than two."""
    if len(points) < 2:
        return None
    tree = KDTree(points)
    squared, _ = tree.query(points[tree.order[:: len(points) // MOST_QUERIES + 1]], 2)
    return float(np.sqrt(np.median(squared[:, 1])))
