"""Measuring one cloud against its truth."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace

import numpy as np

from pcfix.cloud import Cloud
from pcfix.cloud.crs import MetricFrame
from pcfix.errors import UsageError
from pcfix.evaluation.metrics import Metrics, cloud_metrics, metric_names, point_to_mesh, statistics
from pcfix.evaluation.mismatch import misalignment
from pcfix.evaluation.prepared import Surface, prepare, sample, shared_frame
from pcfix.geometry.distances import nearest_distances

FEWEST_SAMPLES = 10_000


@dataclass(frozen=True, eq=False)
class Evaluation:
    metrics: Metrics  # unscaled
    distances: np.ndarray = field(repr=False)  # (N,) each row's, to the mesh or else the reference; NaN if left out
    skipped_rows: dict[str, int]  # for result, input, reference and mesh: rows left out for NaN or infinity
    frame: MetricFrame = field(repr=False)  # what was measured in
    before: "Evaluation | None" = None  # the same for the input
    warnings: tuple[str, ...] = ()

    @property
    def points(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.distances)))

    @property
    def unit(self) -> str | None:
        """Metres where degrees were converted, and None for the clouds' own unit."""
        return "m" if self.frame.in_degrees else None


def evaluate(
    result: Cloud | np.ndarray,
    *,
    mesh: Cloud | tuple[np.ndarray, np.ndarray] | None = None,
    reference: Cloud | np.ndarray | None = None,
    before: Cloud | np.ndarray | None = None,
    samples: int | None = None,
) -> Evaluation:
    """Measures `result` against a mesh, a reference cloud or both.

    `mesh` is a Cloud with faces, or (vertices, faces). `before` is what `result` was made from, and is measured too.
    `samples` points stand for the mesh where a cloud is needed: by default as many as `result` has, at least 10,000.
    """
    if isinstance(mesh, tuple | list):
        faces = np.asarray(mesh[-1])
        if len(mesh) != 2 or faces.ndim != 2 or faces.dtype.kind not in "iu":
            raise UsageError("a mesh is (vertices, faces), where faces are whole numbers of shape (F, corners)")
        mesh = Cloud(mesh[0], faces=faces)
    truth = Truth(_as_cloud(mesh), _as_cloud(reference), samples)
    return truth.measure(result if isinstance(result, Cloud) else Cloud(result), _as_cloud(before))


class Truth:
    """A mesh, a reference or both. It keeps its search trees, so that many results can share them."""

    def __init__(self, mesh: Cloud | None, reference: Cloud | None, samples: int | None = None) -> None:
        if mesh is None and reference is None:
            raise UsageError("give a mesh, a reference or both to measure against")
        if samples is not None and samples < 1:
            raise UsageError(f"the number of samples must be at least 1, not {samples}")
        self.clouds = {role: cloud for role, cloud in (("mesh", mesh), ("reference", reference)) if cloud is not None}
        self.samples = samples
        self._frame: MetricFrame | None = None
        self._surfaces: dict[str, Surface] = {}

    def measure(
        self, result: Cloud, before: Cloud | None = None, on_warning: Callable[[str], None] = lambda _: None
    ) -> Evaluation:
        """`on_warning` hears of misaligned clouds before the measuring, which takes longest for those."""
        frame = shared_frame(*self.clouds.values(), result, before)
        stages = {"result": result} if before is None else {"result": result, "input": before}
        with ThreadPoolExecutor(4) as pool:
            wanted = stages if frame == self._frame else self.clouds | stages
            building = {role: pool.submit(prepare, role, cloud, frame) for role, cloud in wanted.items()}
            surfaces = self._surfaces | {role: future.result() for role, future in building.items()}
            self._frame, self._surfaces = frame, {role: surfaces[role] for role in self.clouds}
            count = self.samples or max(len(surfaces["result"].tree.rows), FEWEST_SAMPLES)
            even = "reference" not in surfaces
            samples = pool.submit(sample, surfaces["mesh"], count, even) if "mesh" in surfaces else None
            warnings = self._warnings(stages, surfaces)
            for warning in warnings:
                on_warning(warning)
            skipped = {role: surface.skipped for role, surface in surfaces.items()}
            after, *earlier = (Evaluation(*self._compare(surfaces[role], samples), skipped, frame) for role in stages)
        return replace(after, before=next(iter(earlier), None), warnings=warnings)

    def _warnings(self, stages: dict[str, Cloud], surfaces: dict[str, Surface]) -> tuple[str, ...]:
        pairs = [(stage, role) for stage in stages for role in self.clouds]
        found = (misalignment(pair, surfaces[pair[0]].tree, surfaces[pair[1]].tree) for pair in pairs)
        return tuple(warning for warning in found if warning)

    def _compare(self, cloud: Surface, samples: Future[Surface] | None) -> tuple[Metrics, np.ndarray]:
        mesh, reference = self._surfaces.get("mesh"), self._surfaces.get("reference")
        metrics: Metrics = {}
        if reference:
            nearest, back = nearest_distances(cloud.tree, reference.tree), nearest_distances(reference.tree, cloud.tree)
            metrics |= statistics("to_reference", nearest) | statistics("from_reference", back)
            metrics |= cloud_metrics(nearest, back, reference.radius, reference.diagonal)
        if mesh and samples:
            nearest = nearest_distances(cloud.tree, mesh.tree)
            metrics["p2m"] = point_to_mesh(nearest, nearest_distances(mesh.tree, cloud.tree), mesh.radius)
            stand_in = samples.result()
            back = nearest_distances(stand_in.tree, cloud.tree)
            metrics |= statistics("to_mesh", nearest) | statistics("from_mesh", back)
            if not reference:
                there = nearest_distances(cloud.tree, stand_in.tree)
                metrics |= cloud_metrics(there, back, stand_in.radius, stand_in.diagonal)
        distances = np.full(len(cloud.usable), np.nan)
        distances[cloud.usable] = nearest
        return {name: metrics[name] for name in metric_names(mesh is not None, reference is not None)}, distances


def _as_cloud(cloud: Cloud | np.ndarray | None) -> Cloud | None:
    return cloud if cloud is None or isinstance(cloud, Cloud) else Cloud(cloud)
