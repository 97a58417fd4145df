"""Measuring one cloud against its truth."""

import math
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from pcfix.cloud import Batch, Cloud, CloudLike, as_cloud
from pcfix.cloud.batches import batch_rows
from pcfix.cloud.crs import MetricFrame
from pcfix.errors import UsageError
from pcfix.evaluation.alignment import Alignment, align, slight_misalignment
from pcfix.evaluation.comparison import against_mesh, against_reference, from_truth
from pcfix.evaluation.metrics import Metrics, metric_names
from pcfix.evaluation.mismatch import frame_mismatch, size_mismatch
from pcfix.evaluation.prepared import Geometry, Prepared, shared_frame
from pcfix.evaluation.surfaces import MeshSurface
from pcfix.geometry.boxtree import BoxTree
from pcfix.geometry.distances import BOUNDED, EXACT
from pcfix.openmp import callers_threads

FEWEST_SAMPLES = 10_000
Align = bool | Literal["fine"]


class ErrorMap(NamedTuple):
    """What pictures draw: the measured points, or samples of a result's faces, in no particular order."""

    points: np.ndarray  # (M, 3) aligned, in the metric frame
    errors: np.ndarray  # (M,) signed deviations from the mesh, or else distances to the reference's surface


@dataclass(frozen=True, eq=False)
class Evaluation:
    """What `evaluate` found. The arrays have one value for each row of the result, and NaN where it was left out."""

    metrics: Metrics  # unscaled
    distances: np.ndarray = field(repr=False)  # to the mesh, or else to the reference's nearest point
    deviations: np.ndarray | None = field(repr=False)  # with a mesh: `distances`, negative inside
    surface_distances: np.ndarray | None = field(repr=False)  # without one: to the reference's surface
    error_map: ErrorMap = field(repr=False)
    frame: MetricFrame = field(repr=False)  # what was measured in
    unit: str | None  # "m" where degrees were converted, or else the label that was given
    skipped_rows: dict[str, int] = field(default_factory=dict)  # by role: rows that are no measurement
    before: "Evaluation | None" = None  # the same for the input
    alignment: Alignment | None = None
    warnings: tuple[str, ...] = ()

    @property
    def points(self) -> int:
        """How many rows were measured."""
        return int(np.count_nonzero(~np.isnan(self.distances)))


@callers_threads()
def evaluate(
    result: CloudLike,
    *,
    mesh: CloudLike | None = None,
    reference: CloudLike | None = None,
    before: CloudLike | None = None,
    samples: int | None = None,
    tolerance: float | None = None,
    align: Align = False,
    unit: str | None = None,
) -> Evaluation | Batch[Evaluation]:
    """Measures `result` against a mesh, a reference cloud or both.

    Args:
        result: a cloud or a (B, N, 3) batch. With faces it is measured as a surface.
        mesh: the true surface: a Cloud with faces, or (vertices, faces).
        reference: the true points. For a batch it is one cloud for all, or a batch of the same length, as is `before`.
        before: what `result` was made from. It is measured too, and moved as `result` is by `align`.
        samples: how many points stand for a surface. By default as many as `result` has, and at least 10,000.
        tolerance: a distance, for the metrics `within_tolerance`, `over_tolerance` and `under_tolerance`.
        align: True registers `result` rigidly to the truth from any pose first, and "fine" from where it is.
        unit: a label for the clouds' unit, such as "mm". Nothing is converted.
    """
    truth = partial(Truth, mesh, samples=samples, tolerance=tolerance, align=align, unit=unit)
    if (results := batch_rows(result)) is None:
        return truth(reference).measure(result, before)
    references = batch_rows(reference)
    inputs: list[CloudLike] = batch_rows(before) or [before] * len(results)
    if {len(references or results), len(inputs)} != {len(results)}:
        raise UsageError(f"the result is a batch of {len(results)} clouds, so every other batch must be as long")
    truths = map(truth, references) if references else [truth(reference)] * len(results)
    return Batch(one.measure(cloud, own) for one, cloud, own in zip(truths, results, inputs, strict=True))


class Truth:
    """A mesh, a reference or both, with the arguments of `evaluate`. It keeps its search trees for many results."""

    def __init__(
        self,
        mesh: CloudLike | None = None,
        reference: CloudLike | None = None,
        *,
        samples: int | None = None,
        tolerance: float | None = None,
        align: Align = False,
        unit: str | None = None,
    ) -> None:
        if mesh is None and reference is None:
            raise UsageError("give a mesh, a reference or both to measure against")
        if samples is not None and samples < 1:
            raise UsageError(f"the number of samples must be at least 1, not {samples}")
        if align not in (False, True, "fine"):
            raise UsageError(f"align must be True, False or 'fine', not {align!r}")
        check_tolerance(tolerance)
        self.samples, self.tolerance, self.align, self.unit = samples, tolerance, align, unit
        self._clouds = _clouds(mesh=mesh, reference=reference)
        self._main = next(iter(self._clouds))  # the role that alignment, tolerance and coverage go by
        self._frame: MetricFrame | None = None
        self._prepared: dict[str, Prepared] = {}

    def measure(
        self,
        result: CloudLike,
        before: CloudLike | None = None,
        on_warning: Callable[[str], None] = lambda _: None,
    ) -> Evaluation:
        """Measures `result`, and `before` if given. `on_warning` hears of each warning before the long searches."""
        clouds = _clouds(result=result, input=before)
        frame = shared_frame(*self._clouds.values(), *clouds.values())
        with ThreadPoolExecutor(4) as pool:
            stages, alignment = self._prepare(clouds, frame, pool)
            count = self.samples or max(len(stages["result"].geometry.points), FEWEST_SAMPLES)
            mesh = self._prepared.get("mesh")
            samples = pool.submit(mesh.sampled, count, even="reference" not in self._clouds) if mesh else None
            winding = pool.submit(getattr, mesh.surface, "winding") if mesh else None  # cached for the signs
            mismatches = self._mismatches(stages)
            warnings = self._pose_warnings(stages["result"], alignment, mismatches)
            for warning in warnings:
                on_warning(warning)
            if winding:
                winding.result()
            effort = BOUNDED if mismatches else EXACT
            found = [self._compare(stage, count, samples, frame, effort) for stage in stages.values()]
        skipped = {role: prepared.geometry.skipped for role, prepared in (self._prepared | stages).items()}
        after, *earlier = (replace(stage, skipped_rows=skipped, alignment=alignment) for stage in found)
        return replace(after, before=next(iter(earlier), None), warnings=tuple(warnings))

    def _prepare(
        self, clouds: dict[str, Cloud], frame: MetricFrame, pool: ThreadPoolExecutor
    ) -> tuple[dict[str, Prepared], Alignment | None]:
        def prepare(role: str) -> Prepared:
            return Prepared.of(role, Geometry.of(role, (self._clouds | clouds)[role], frame))

        truths = {role: pool.submit(prepare, role) for role in self._clouds if frame != self._frame}
        stages = {role: pool.submit(prepare, role) for role in clouds if not self.align}
        self._prepared, self._frame = self._prepared | {role: job.result() for role, job in truths.items()}, frame
        alignment = None
        if self.align:
            given = {role: Geometry.of(role, cloud, frame) for role, cloud in clouds.items()}
            alignment = align(_probes(given["result"]), self._prepared[self._main].surface, search=self.align != "fine")
            for role, geometry in given.items():
                stages[role] = pool.submit(
                    Prepared.of, role, geometry._replace(points=alignment.apply(geometry.points))
                )
        return {role: job.result() for role, job in stages.items()}, alignment

    def _mismatches(self, stages: dict[str, Prepared]) -> list[str]:
        pairs = [(stage, role) for stage in stages for role in self._clouds]
        found = (frame_mismatch(pair, stages[pair[0]].surface, self._prepared[pair[1]].surface) for pair in pairs)
        return [warning for warning in found if warning]

    def _pose_warnings(self, result: Prepared, alignment: Alignment | None, mismatches: list[str]) -> list[str]:
        truth = self._prepared[self._main].surface
        if alignment is None:
            hinted = [warning + "; see --align" * ("units" not in warning) for warning in mismatches]
            return hinted or list(filter(None, [slight_misalignment(result.surface, truth)]))
        if alignment.doubt is None:
            return mismatches
        causes = alignment.doubt, size_mismatch(("result", self._main), result.surface, truth)
        return [f"the alignment is doubtful: {'; '.join(filter(None, causes))}", *mismatches]

    def _compare(
        self, result: Prepared, count: int, samples: Future[BoxTree] | None, frame: MetricFrame, effort: int
    ) -> Evaluation:
        mesh, reference = self._prepared.get("mesh"), self._prepared.get("reference")
        probes = result.sampled(count, even=True) if result.has_faces else result.tree
        metrics: Metrics = {}
        if reference:
            found = against_reference(result, probes, reference, self.tolerance, effort)
            metrics |= found.metrics
        if mesh and samples:
            found = against_mesh(result, probes, mesh, samples.result(), self.tolerance, effort, as_cloud=not reference)
            metrics |= found.metrics
        at_rows = found.distances, found.errors
        if result.has_faces:
            at_rows = from_truth(result.tree, self._prepared[self._main], bool(mesh), effort, has_faces=True)
            metrics |= _extremes_with(metrics, *at_rows, bool(mesh))
        distances, errors = (result.geometry.by_row(result.tree.unsorted(values)) for values in at_rows)
        return Evaluation(
            {name: metrics[name] for name in metric_names(bool(mesh), bool(reference), self.tolerance is not None)},
            distances,
            errors if mesh else None,
            None if mesh else errors,
            ErrorMap(probes.points, found.errors),
            frame,
            "m" if frame.in_degrees else self.unit,
        )


def check_tolerance(tolerance: float | None) -> None:
    """Raises UsageError unless it is None or a positive distance."""
    if tolerance is not None and not 0 < tolerance < math.inf:
        raise UsageError(f"the tolerance must be a distance above 0, not {tolerance:g}")


def _extremes_with(metrics: Metrics, distances: np.ndarray, errors: np.ndarray, is_mesh: bool) -> Metrics:
    """The largest distances, with a surface's vertices counted too: samples miss the tip of a spike."""
    largest = {"to_mesh_hausdorff": distances, "signed_max": errors}
    if not is_mesh:
        largest = {"to_reference_hausdorff": distances, "to_surface_hausdorff": errors}
    extremes: Metrics = {name: float(values.max(initial=metrics[name] or 0)) for name, values in largest.items()}
    return extremes | ({"signed_min": float(errors.min(initial=metrics["signed_min"] or 0))} if is_mesh else {})


def _probes(geometry: Geometry) -> np.ndarray:
    """A surface is fitted by its area, since a design's vertices crowd at its fillets."""
    if geometry.triangles is None:
        return geometry.points
    return MeshSurface(geometry.points, geometry.triangles).samples(2 * FEWEST_SAMPLES)


def _clouds(**given: CloudLike | None) -> dict[str, Cloud]:
    return {role: as_cloud(cloud) for role, cloud in given.items() if cloud is not None}
