"""The `vn` lines of an OBJ that belong to faces' corners rather than to single points."""

import numpy as np

from pcfix.cloud.lists import Lists


def refreshed_normals(
    normals: np.ndarray, faces: Lists, used: np.ndarray, points: np.ndarray, is_moved: np.ndarray
) -> np.ndarray:
    """Each normal that a moved face uses becomes the mean, by area, of all faces that use it, on the side that it had.

    Args:
        normals: (M, 3) as in the file.
        faces: rows of `points` (N, 3).
        used: for each corner, a row of `normals`, or -1.
        is_moved: (N,).
    """
    face = np.repeat(np.arange(len(faces)), faces.counts)
    first, sides = faces.starts()[face], faces.counts[face]
    spokes = points[faces.values] - points[faces.values[first]]
    areas = _sums(face, np.cross(spokes, spokes[first + (faces.places() + 1) % sides]), len(faces))
    face, used = face[used >= 0], used[used >= 0]
    is_behind = (areas[face] * normals[used]).sum(1, keepdims=True) < 0
    sums = _sums(used, np.where(is_behind, -areas[face], areas[face]), len(normals))
    lengths = np.linalg.norm(sums, axis=1, keepdims=True)
    is_stale = np.bincount(used, faces.count_where(is_moved[faces.values])[face], len(normals))[:, None] > 0
    return np.where(is_stale & (lengths > 0), np.round(sums / lengths.clip(1e-300), 6) + 0.0, normals)


def _sums(groups: np.ndarray, vectors: np.ndarray, count: int) -> np.ndarray:
    return np.stack([np.bincount(groups, axis, count) for axis in vectors.T], axis=1)
