"""A scan or a model, thinned to what the search for a pose needs."""

from typing import NamedTuple

import numpy as np

from pcfix.geometry.neighbourhoods import Neighbourhoods

STRAY = 2.5  # times the median spacing
NOISE_PROBES = 2000  # few enough that their neighbourhoods are wider than any noise is thick


class Keypoints(NamedTuple):
    points: np.ndarray  # (N, 3)
    normals: np.ndarray  # (N, 3) of either sign


def without_strays(points: np.ndarray) -> np.ndarray:
    """The points whose neighbours are about as near as most points' are."""
    spacing = Neighbourhoods.of(points, 9).spacing
    return points[spacing <= STRAY * np.median(spacing)]


def noise_of(points: np.ndarray) -> float:
    """The standard deviation across the surface, where that is flattest. `points` are in random order."""
    return float(np.percentile(Neighbourhoods.of(points[:NOISE_PROBES], 24).planes.spreads[:, 0], 30))


def voxel_means(points: np.ndarray, side: float) -> np.ndarray:
    """The mean of the points in each occupied cube of a grid."""
    voxels = _voxels(points, side)
    return np.column_stack([np.bincount(voxels, column) for column in points.T]) / np.bincount(voxels)[:, None]


def keypoints(points: np.ndarray, side: float) -> Keypoints:
    """Of `points`, the one nearest to the mean of each occupied cube, with its normal."""
    near = Neighbourhoods.of(points, 20)
    rows = np.unique(near.tree.query(voxel_means(points, side), 1)[1])
    rows = rows[np.linalg.norm(near.planes.normals[rows], axis=1) > 0.5]
    return Keypoints(points[rows], near.planes.normals[rows])


def _voxels(points: np.ndarray, side: float) -> np.ndarray:
    cells = np.minimum((points - points.min(axis=0)) / side, 2**21 - 1).astype(np.int64)
    return np.unique(cells @ [1, 2**21, 2**42], return_inverse=True)[1]
