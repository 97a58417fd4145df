"""Which of a model's points the scan lacks."""

from typing import NamedTuple

import numpy as np

from pcfix.completion.holes.boundary import Boundary
from pcfix.completion.settings import SETTINGS
from pcfix.geometry.kdtree import KDTree
from pcfix.geometry.neighbourhoods import Neighbourhoods


class Comparison(NamedTuple):
    missing: np.ndarray  # (n,) for each of the model's points, whether the scan lacks it
    nearest: np.ndarray  # (n,) its nearest point of the scan
    seen: float  # the share of the shape that the scan spans, however sparsely


def compare(boundary: Boundary, shape: np.ndarray) -> Comparison:
    """`shape` (n, 3) is the model's, in the frame of the scan that has this `boundary`."""
    scan, tolerance = boundary.near, SETTINGS.same_surface
    squared, nearest = (values[:, 0] for values in scan.tree.query(shape, 1))
    rise = np.abs(((shape - scan.points[nearest]) * scan.planes.normals[nearest]).sum(1))
    aside, usual = np.sqrt(np.maximum(squared - rise**2, 0)), np.median(scan.spacing)
    reach = SETTINGS.spanned * np.minimum(scan.spacing[nearest], 1.5 * usual)
    unspanned = (rise > tolerance) | (aside > np.maximum(reach, rise))
    far = unspanned & (squared > tolerance**2)
    is_dense = len(scan.points) >= SETTINGS.dense_points
    if is_dense and far.mean() < SETTINGS.nearly_whole and _boundary_share(scan) < SETTINGS.nearly_closed:
        missing = np.zeros(len(shape), bool)
        if far.any():
            missing[unspanned] = _from_boundary(boundary, shape[unspanned], nearest[unspanned], far[unspanned])
        return Comparison(missing, nearest, 1 - missing.mean())
    rows, place = np.unique(nearest, return_inverse=True)
    to_shape = shape[KDTree(shape).query(scan.points[rows], 1)[1][:, 0]] - scan.points[rows]
    misfit = np.abs((to_shape * scan.planes.normals[rows]).sum(1))[place]
    behind = rise > np.minimum(SETTINGS.thinnest_part + misfit, tolerance)
    beside = aside > np.maximum(np.minimum(reach, SETTINGS.unseen_seam), rise)
    return Comparison(behind | beside, nearest, 1 - unspanned.mean())


def _boundary_share(scan: Neighbourhoods) -> float:
    """Taken by area, and at one number of points, because a denser scan has a thinner boundary."""
    areas = np.square(np.sort(scan.spacing[scan.rows], axis=1)[:, 4])
    drawn = np.argsort(np.random.default_rng(0).random(len(areas)) / areas)[: SETTINGS.sketch_points]
    sketch = Boundary(Neighbourhoods.of(scan.points[drawn], SETTINGS.neighbours))
    return float(sketch.directions(np.arange(SETTINGS.even_points)).any(1).mean())


def _from_boundary(boundary: Boundary, points: np.ndarray, nearest: np.ndarray, far: np.ndarray) -> np.ndarray:
    """Keeps the pieces that carry on where the scan ends. The model also errs beside surfaces that are whole."""
    pieces, kept = Neighbourhoods.of(points, 8).pieces(1.5 * SETTINGS.same_surface), []
    for piece in np.flatnonzero(np.bincount(pieces[far]) >= SETTINGS.neighbours):
        starts = nearest[far & (pieces == piece)]
        if boundary.outward[starts].any(1).mean() > SETTINGS.boundary_votes:
            kept.append(piece)
    return np.isin(pieces, kept)
