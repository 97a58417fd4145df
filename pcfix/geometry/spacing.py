"""How far apart a cloud's points are.

Training and the simulator measure it in ways of their own, which the shipped weights depend on.
"""

import numpy as np

MOST_QUERIES = 100_000


def spacing_from(distances: np.ndarray, rank: int) -> np.ndarray:
    """The side of the square of surface that each point stands for, from the distance to its neighbour of that rank."""
    return distances * float(np.sqrt(np.pi / max(rank, 1)))


def median_spacing(points: np.ndarray) -> float | None:
    """The median distance to the nearest neighbour among finite, distinct points. None for fewer than two.

    This is what `info` shows, as other tools do. SciPy's tree needs no compiling on a first run.
    """
    from scipy.spatial import KDTree

    if len(points) < 2:
        return None
    tree = KDTree(points, leafsize=32, balanced_tree=False, compact_nodes=False)
    distances, _ = tree.query(points[tree.indices[:: len(points) // MOST_QUERIES + 1]], [2], workers=-1)
    spacing = float(np.median(distances))
    return spacing if np.isfinite(spacing) else None
