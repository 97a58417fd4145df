"""From the sites' corrections back to the rows of the cloud."""

import math
from dataclasses import replace

import numpy as np

from pcfix.denoising.limits import Correction
from pcfix.denoising.meshes import without_flips
from pcfix.denoising.normals import refreshed_normals, surface_normals
from pcfix.denoising.prepare import PreparedCloud
from pcfix.denoising.result import Denoised, Status
from pcfix.denoising.settings import TUNING, DenoisingOptions
from pcfix.geometry.extent import lengths
from pcfix.geometry.kdtree import KDTree

ROOM_TO_ROUND = 0.01  # of the longest move: the limit must still hold in the written file


def restore(prepared: PreparedCloud, correction: Correction | None, options: DenoisingOptions) -> Denoised:
    """`correction` is that of the sites, or None if there are none."""
    cloud = prepared.cloud
    if options.max_move:
        cloud = replace(cloud, tolerance=options.max_move * ROOM_TO_ROUND or math.inf)
    result = Denoised.unchanged(cloud, prepared.status.copy(), options.normals)
    fitted = _apply(correction, prepared, result, options) if correction else None
    if result.normals is not None:
        result.normals[prepared.rows] = refreshed_normals(prepared, result, fitted, options.normals == "add")
    return result


def _apply(
    correction: Correction, prepared: PreparedCloud, result: Denoised, options: DenoisingOptions
) -> np.ndarray | None:
    """Fills in `result`. Returns the normals of the denoised surface, (R, 3), if they had to be found."""
    rows, sites, frame = prepared.rows, prepared.sites, prepared.cloud.metric_frame()
    assert sites is not None
    status, found = prepared.status[rows], correction.status[sites.of_row]
    status = np.where((status == Status.DENOISED) | (status == Status.FIXED) & (found == Status.OUTLIER), found, status)
    result.status[rows], result.outlier_chance[rows] = status, correction.outlier_chance[sites.of_row]
    result.above_surface[rows] = _above_surface(prepared.points, status == Status.OUTLIER)
    is_moved, surface, normals = status <= Status.LIMITED, sites.points + correction.move, None
    if options.max_move == 0:
        result.status[rows[status <= Status.NOT_SURFACE]] = Status.FIXED
        return None
    moves = (surface[sites.of_row] - prepared.points) * is_moved[:, None]
    directions = _directions(prepared, options.along)
    along_normals = options.along == "normal" or (options.along is None and correction.normal is not None)
    if along_normals or directions is not None or result.normals is not None:
        if correction.normal is None or result.normals is not None:
            normals = surface_normals(surface)[sites.of_row]
        else:
            is_missing = (lengths(correction.normal) == 0) & (lengths(correction.move) > 0)
            normals = (correction.normal + surface_normals(surface, is_missing, sites.cells.points_tree))[sites.of_row]
        if directions is not None and (options.along or _is_from_sensor(directions, normals)):
            moves = _moves_along(moves, normals, directions)
        elif along_normals:
            moves = _moves_along(moves, normals, None)
    share = _share_allowed(prepared, moves, options.max_move)
    moves *= share[:, None]
    result.status[rows[is_moved & (share < 1)]] = Status.LIMITED
    result.points[rows] += frame.from_metric(prepared.points + moves) - frame.from_metric(prepared.points)
    result.move[rows], result.noise[rows[is_moved]] = lengths(moves), correction.noise[sites.of_row[is_moved]]
    return normals


def _directions(prepared: PreparedCloud, along: str | None) -> np.ndarray | None:
    """(R, 3) or (3,) unit vectors for "z" and "ray"."""
    if along == "z":
        return np.array([0.0, 0, 1])
    if along not in (None, "ray") or (sensors := prepared.sensors()) is None:
        return None
    rays = prepared.points - sensors
    return rays / lengths(rays)[:, None].clip(1e-300)


def _is_from_sensor(rays: np.ndarray, normals: np.ndarray) -> bool:
    """Some E57 poses are only a shift. Rays from there graze much of the scan."""
    cosines = abs(np.einsum("ij,ij->i", rays, normals))[lengths(normals) > 0]
    return bool(np.count_nonzero(cosines < TUNING.grazing) < TUNING.most_grazing * len(cosines))


def _moves_along(moves: np.ndarray, normals: np.ndarray, directions: np.ndarray | None) -> np.ndarray:
    """Moves that reach the same tangent planes along `directions`, or along the normals if there are none."""
    normals = np.where(normals.any(1, keepdims=True), normals, moves / lengths(moves)[:, None].clip(1e-300))
    directions = normals if directions is None else directions
    heights, cosines = (moves * normals).sum(1), (directions * normals).sum(1)
    return directions * (heights * cosines / np.maximum(cosines**2, TUNING.grazing**2))[:, None]


def _share_allowed(prepared: PreparedCloud, moves: np.ndarray, max_move: float | None) -> np.ndarray:
    share, length = np.ones(len(moves)), lengths(moves)
    if max_move is not None:
        np.divide(reach := max_move * (1 - ROOM_TO_ROUND), length, out=share, where=length > reach)
    if prepared.triangles is not None:
        share *= without_flips(prepared.points, moves * share[:, None], prepared.triangles)
    return share


def _above_surface(points: np.ndarray, is_outlier: np.ndarray) -> np.ndarray:
    """Which outliers lie higher than the nearest other points."""
    above, others = np.zeros(len(points), bool), points[~is_outlier][::4]
    if is_outlier.any() and len(others):
        nearest = KDTree(others).query(points[is_outlier], min(5, len(others)))[1]
        above[is_outlier] = points[is_outlier, 2] > np.median(others[nearest, 2], axis=1)
    return above
