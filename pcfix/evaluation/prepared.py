"""Clouds and meshes made ready for measuring: in one frame, without unusable rows, and searchable."""

from dataclasses import dataclass

import numpy as np

from pcfix.cloud import Cloud
from pcfix.cloud.crs import MetricFrame
from pcfix.errors import UsageError
from pcfix.geometry.boxtree import BoxTree, point_tree, triangle_tree
from pcfix.geometry.extent import Extent
from pcfix.geometry.sampling import poisson_disk

LARGEST_COORDINATE = 1e50  # fourth powers must stay finite
SEED = 0


class UnmeasurableError(UsageError):
    """One of the clouds cannot be measured. `role` says which: result, input, reference or mesh."""

    def __init__(self, role: str, cause: str) -> None:
        super().__init__(role, cause)
        self.role, self.cause = role, cause

    def __str__(self) -> str:
        return f"the {self.role} {self.cause}"


@dataclass(frozen=True)
class Surface:
    tree: BoxTree
    usable: np.ndarray  # (rows of the cloud,) false where a coordinate is NaN or infinite
    radius: float
    diagonal: float

    @property
    def skipped(self) -> int:
        return len(self.usable) - int(np.count_nonzero(self.usable))


def prepare(role: str, cloud: Cloud, frame: MetricFrame) -> Surface:
    """The triangles of the mesh, and the points of anything else."""
    with np.errstate(invalid="ignore"):
        rows = frame.to_metric(cloud.points)
    usable = np.isfinite(rows[:, 0]) & np.isfinite(rows[:, 1]) & np.isfinite(rows[:, 2])
    points = rows if usable.all() else rows[usable]
    if not len(points):
        raise UnmeasurableError(role, "has no points with finite coordinates" if len(rows) else "has no points")
    if max(points.max(), -points.min()) > LARGEST_COORDINATE:
        raise UnmeasurableError(role, f"has coordinates beyond {LARGEST_COORDINATE:g}, too large to measure")
    if role != "mesh":
        return Surface(point_tree(points), usable, *Extent.of(points)[1:])
    triangles = cloud.triangles()
    if triangles is not None and len(points) < len(rows):
        triangles = triangles[usable[triangles].all(axis=1)]
    if triangles is None or not len(triangles):
        raise UnmeasurableError(role, "has no faces; give it as the reference instead")
    return Surface(triangle_tree(rows, triangles), usable, *Extent.of(points)[1:])


def sample(mesh: Surface, count: int, even: bool) -> Surface:
    """A cloud that stands for the mesh: always the same one for the same arguments.

    Distances to it depend on how `even` it is. Distances from it do not, and a rougher one is made much faster.
    """
    corners = mesh.tree.shapes.reshape(-1, 3)
    darts = min(16, max(4, 2_000_000 // count)) if even else 2
    try:
        points = poisson_disk(
            corners, np.arange(len(corners)).reshape(-1, 3), count, np.random.default_rng(SEED), darts
        )[0]
    except ValueError:  # every triangle is a line or a point
        points = corners
    return Surface(point_tree(points), np.ones(len(points), bool), *Extent.of(points)[1:])


def shared_frame(*clouds: Cloud | None) -> MetricFrame:
    """The frame of the first cloud that needs one, since a PLY or OFF beside a LAS file cannot say that it does."""
    frames = (cloud.metric_frame() for cloud in clouds if cloud is not None)
    return next((frame for frame in frames if frame != MetricFrame()), MetricFrame())
