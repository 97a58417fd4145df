"""Which of a model's points the scan lacks."""

from typing import NamedTuple

import numpy as np

from pcfix.completion.body import NEIGHBOURS, SKETCH_POINTS
from pcfix.completion.holes import FEWEST_POINTS
from pcfix.completion.rims import is_opening, is_sheet, rim_directions
from pcfix.geometry.kdtree import KDTree
from pcfix.geometry.neighbourhoods import Neighbourhoods

# Distances are in the body's radii.
TOLERANCE = 0.035  # how far off a scanned surface the model may draw that same surface
THINNEST = 0.008  # where it draws that surface exactly, what lies further off is the back of a thin part
THINNEST_IF_DENSE = 0.018  # for a scan with a finer spacing than this, on which a second skin would show
SEAM, SEAM_SPACINGS = 0.012, 1.3  # the lesser is left free beside the scan's edge
# With smaller shares of the shape far from the scan, and of the scan on a rim, a missing piece must begin at one.
NEARLY_WHOLE, CLOSED = 0.25, 0.06
SLIGHT = 0.1  # and if those that do come to less than this, nothing else is missing
FEWEST_VOTERS, RIM_VOTES = 12, 0.4
LARGE_PIECE = 1000  # points; a smaller one must also begin at an opening, not at a tip or the edge of a plate


class Comparison(NamedTuple):
    missing: np.ndarray  # (n,) for each of the model's points, whether the scan lacks it
    nearest: np.ndarray  # (n,) its nearest point of the scan
    seen: float  # the share of the shape that the scan spans, however sparsely


def compare(scan: Neighbourhoods, shape: np.ndarray) -> Comparison:
    squared, nearest = (values[:, 0] for values in scan.tree.query(shape, 1))
    rise = np.abs(((shape - scan.points[nearest]) * scan.planes.normals[nearest]).sum(1))
    aside = np.sqrt(np.maximum(squared - rise**2, 0))
    reach = SEAM_SPACINGS * np.minimum(scan.spacing[nearest], 1.5 * np.median(scan.spacing))
    unspanned = (rise > TOLERANCE) | (aside > np.maximum(reach, rise))
    far = unspanned & (squared > TOLERANCE**2)
    if len(scan.points) >= FEWEST_POINTS and far.mean() < NEARLY_WHOLE and _rim_share(scan) < CLOSED:
        missing = np.zeros(len(shape), bool)
        if far.any():
            missing[unspanned] = _from_rims(scan, shape[unspanned], nearest[unspanned], far[unspanned])
        if missing.mean() < SLIGHT:
            return Comparison(missing, nearest, 1 - missing.mean())
    rows, place = np.unique(nearest, return_inverse=True)
    to_shape = shape[KDTree(shape).query(scan.points[rows], 1)[1][:, 0]] - scan.points[rows]
    misfit = np.abs((to_shape * scan.planes.normals[rows]).sum(1))[place]
    thinnest = THINNEST if np.median(scan.spacing) > THINNEST_IF_DENSE else THINNEST_IF_DENSE
    behind = rise > np.minimum(thinnest + misfit, TOLERANCE)
    return Comparison(behind | (aside > np.maximum(np.minimum(reach, SEAM), rise)), nearest, 1 - unspanned.mean())


def _rim_share(scan: Neighbourhoods) -> float:
    """Taken by area, and at one number of points, because a denser scan has a thinner rim."""
    areas = np.square(np.sort(scan.spacing[scan.rows], axis=1)[:, 4])
    drawn = np.argsort(np.random.default_rng(0).random(len(areas)) / areas)[:SKETCH_POINTS]
    sketch = Neighbourhoods.of(scan.points[drawn], NEIGHBOURS)
    return float((rim_directions(sketch, np.arange(1024)).any(1) & is_sheet(sketch)[:1024]).mean())


def _from_rims(scan: Neighbourhoods, points: np.ndarray, nearest: np.ndarray, far: np.ndarray) -> np.ndarray:
    """Keeps the pieces that carry on where the scan ends. The model also errs beside surfaces that are whole."""
    rows, place = np.unique(nearest[far], return_inverse=True)
    outward = rim_directions(scan, rows) * is_sheet(scan)[rows, None]
    pieces = Neighbourhoods.of(points, 8).pieces(1.5 * TOLERANCE)
    kept = []
    for piece in np.flatnonzero(np.bincount(pieces[far]) >= FEWEST_VOTERS):
        voters = place[pieces[far] == piece]
        ayes = voters[outward[voters].any(1)]
        rim = np.unique(ayes)
        if len(ayes) > RIM_VOTES * len(voters) and (
            len(voters) > LARGE_PIECE or is_opening(scan.points[rows[rim]], outward[rim])
        ):
            kept.append(piece)
    return np.isin(pieces, kept)
