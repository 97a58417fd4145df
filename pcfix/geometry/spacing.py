"""How far apart a cloud's points are. It uses SciPy's tree, which needs no compiling on a first run."""

import numpy as np
from scipy.spatial import KDTree

MOST_QUERIES = 100_000


def median_spacing(points: np.ndarray) -> float | None:
    """The median distance to the nearest neighbour among finite, distinct points. None for fewer than two."""
    if len(points) < 2:
        return None
    tree = KDTree(points, leafsize=32, balanced_tree=False, compact_nodes=False)
    distances, _ = tree.query(points[tree.indices[:: len(points) // MOST_QUERIES + 1]], [2], workers=-1)
    spacing = float(np.median(distances))
    return spacing if np.isfinite(spacing) else None
