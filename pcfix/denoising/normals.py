"""Normals of the denoised surface."""

import numpy as np

from pcfix.denoising.prepare import PreparedCloud
from pcfix.denoising.result import Denoised
from pcfix.denoising.settings import TUNING
from pcfix.geometry.kdtree import KDTree
from pcfix.geometry.neighbourhoods import fit_planes
from pcfix.geometry.orientation import orient
from pcfix.geometry.sampling import vertex_normals

AT_ONCE = 100_000  # points whose neighbours are held in memory


def surface_normals(points: np.ndarray, wanted: np.ndarray | None = None, tree: KDTree | None = None) -> np.ndarray:
    """(N, 3) unit normals of either sign. They are zero where the neighbours lie on a line.

    Args:
        wanted: (N,) the rows to fit; by default all.
        tree: of nearly the same points, if one is at hand.
    """
    tree, normals = tree or KDTree(points), np.zeros_like(points)
    order = tree.order if wanted is None else tree.order[wanted[tree.order]]
    for rows in np.array_split(order, len(order) // AT_ONCE + 1):
        for count in TUNING.normal_neighbours:
            planes = fit_planes(points, tree.query(points[rows], min(count, len(points)))[1])
            is_plane = planes.spreads[:, 1] > TUNING.narrowest_plane * planes.spreads[:, 2]
            normals[rows[is_plane]], rows = planes.normals[is_plane], rows[~is_plane]
    return normals


def refreshed_normals(prepared: PreparedCloud, result: Denoised, fitted: np.ndarray | None, add: bool) -> np.ndarray:
    """(R, 3) normals for the prepared rows. Those of moved points follow the new surface, and keep their side.

    Args:
        fitted: (R, 3) from `surface_normals`, if they are at hand.
        add: whether rows with a zero normal get one.
    """
    assert result.normals is not None
    normals, points = (
        result.normals[prepared.rows],
        prepared.cloud.metric_frame().to_metric(result.points[prepared.rows]),
    )
    has_normal = np.isfinite(normals).all(1) & normals.any(1)
    is_stale, is_missing = has_normal & (result.move[prepared.rows] > 0), ~has_normal & add
    if is_stale.any() or is_missing.any():
        fitted = surface_normals(points) if fitted is None else fitted
        is_stale &= fitted.any(1)
        normals[is_stale] = _on_side_of(fitted[is_stale], normals[is_stale])
        if is_missing.any():
            normals[is_missing] = _facing_out(prepared, points, fitted)[is_missing]
    return normals


def _facing_out(prepared: PreparedCloud, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """Towards the sensor, or as the faces are wound, or else alike on each connected surface."""
    if (sensors := prepared.sensors()) is not None:
        return _on_side_of(normals, sensors - points)
    if prepared.triangles is not None:
        of_faces = vertex_normals(points, prepared.triangles)
        if of_faces.any(1).all():
            return of_faces
    return orient(points, normals)


def _on_side_of(normals: np.ndarray, guides: np.ndarray) -> np.ndarray:
    return np.where((normals * guides).sum(1, keepdims=True) < 0, -normals, normals)
