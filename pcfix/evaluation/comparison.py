"""The searches between a result and its truth, and the metrics that follow from them."""

from typing import NamedTuple

import numpy as np

from pcfix.evaluation.metrics import (
    Metrics,
    cloud_metrics,
    point_to_mesh,
    signed_statistics,
    statistics,
    tolerance_shares,
)
from pcfix.evaluation.prepared import Prepared
from pcfix.evaluation.surfaces import CloudSurface, MeshSurface
from pcfix.geometry.boxtree import BoxTree
from pcfix.geometry.distances import nearest
from pcfix.geometry.distinct import distinct
from pcfix.geometry.extent import Extent
from pcfix.geometry.neighbourhoods import Neighbourhoods

SPACING_WINDOWS, SPACING_WINDOW = 16, 400  # runs of neighbouring points in which the spacing is measured


class TruthComparison(NamedTuple):
    """The arrays hold one value for each of the probes' `shapes`."""

    metrics: Metrics
    distances: np.ndarray  # to the nearest point of the mesh or of the reference
    errors: np.ndarray  # the signed deviation from a mesh, or the distance to a reference's surface


def from_truth(
    probes: BoxTree, truth: Prepared, is_mesh: bool, effort: int, has_faces: bool
) -> tuple[np.ndarray, np.ndarray]:
    """`distances` and `errors` as in TruthComparison. A result that `has_faces` is measured to a reference's too."""
    surface = truth.surface
    found = nearest(probes, surface.tree, effort)
    if isinstance(surface, CloudSurface):
        return found.distances, surface.distances(probes, found)
    if is_mesh:
        return found.distances, surface.deviations(probes, found)
    return (found if has_faces else nearest(probes, truth.tree, effort)).distances, found.distances


def against_reference(
    result: Prepared, probes: BoxTree, reference: Prepared, tolerance: float | None, effort: int
) -> TruthComparison:
    """`probes` are the result's points, or samples of its faces."""
    there, errors = from_truth(probes, reference, False, effort, result.has_faces)
    back = nearest(reference.tree, result.surface.tree, effort).distances
    metrics = statistics("to_reference", there) | statistics("from_reference", back) | statistics("to_surface", errors)
    metrics |= cloud_metrics(there, back, reference.extent) | tolerance_shares(errors, tolerance)
    return TruthComparison(metrics | _coverage(result, reference, there, back), there, errors)


def against_mesh(
    result: Prepared,
    probes: BoxTree,
    mesh: Prepared,
    samples: BoxTree,
    tolerance: float | None,
    effort: int,
    as_cloud: bool,
) -> TruthComparison:
    """`samples` stand for the mesh. With `as_cloud`, the Chamfer distances and the F-score are taken against them."""
    there, errors = from_truth(probes, mesh, True, effort, result.has_faces)
    back = nearest(samples, result.surface.tree, effort).distances
    from_triangles = back if result.has_faces else nearest(mesh.tree, probes, effort).distances
    metrics = statistics("to_mesh", there) | statistics("from_mesh", back) | signed_statistics(errors)
    metrics |= {"p2m": point_to_mesh(there, from_triangles, mesh.extent.radius)} | tolerance_shares(errors, tolerance)
    if as_cloud:
        to_samples = there if result.has_faces else nearest(probes, samples, effort).distances
        metrics |= cloud_metrics(to_samples, back, Extent.of(samples.points))
    return TruthComparison(metrics | _coverage(result, mesh, there, back), there, errors)


def _coverage(result: Prepared, truth: Prepared, there: np.ndarray, back: np.ndarray) -> Metrics:
    """The share of the truth that is as near to the result as the result's own spacing and error explain."""
    spacing = 0 if isinstance(result.surface, MeshSurface) else _spacing(result.tree.points)
    error = np.percentile(there[:: len(there) // 10_000 + 1], 75)
    reach = max(np.hypot(1.25 * spacing, 3 * error), 0.002 * truth.extent.diagonal)
    return {"coverage": float(np.mean(back <= reach))}


def _spacing(points: np.ndarray) -> float:
    """The upper quartile, for `points` in a tree's order."""
    if len(points) > SPACING_WINDOWS * SPACING_WINDOW:
        starts = np.linspace(0, len(points) - SPACING_WINDOW, SPACING_WINDOWS).astype(np.int64)
        points = points[(starts[:, None] + np.arange(SPACING_WINDOW)).ravel()]
    return float(np.percentile(Neighbourhoods.of(points[distinct(points)[0]], 25).spacing, 75))
