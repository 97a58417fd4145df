"""Clouds and meshes made ready for measuring: in one frame, without rows that are no measurement, and searchable."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pcfix.cloud import Cloud
from pcfix.cloud.crs import MetricFrame
from pcfix.errors import UsageError
from pcfix.evaluation.surfaces import AnySurface, CloudSurface, MeshSurface
from pcfix.geometry.boxtree import BoxTree, point_tree
from pcfix.geometry.extent import Extent
from pcfix.geometry.measured import LARGEST, measured
from pcfix.geometry.sampling import poisson_disk

SEED = 0


class UnmeasurableError(UsageError):
    """One of the clouds cannot be measured. `role` says which: result, input, reference or mesh."""

    def __init__(self, role: str, cause: str) -> None:
        super().__init__(role, cause)
        self.role, self.cause = role, cause

    def __str__(self) -> str:
        return f"the {self.role} {self.cause}"


class Geometry(NamedTuple):
    """What is measured of a cloud."""

    points: np.ndarray  # (M, 3) the rows that are kept, in the metric frame
    kept: np.ndarray  # (N,) for each row of the cloud
    triangles: np.ndarray | None  # (F, 3) rows of `points`, if it is a surface

    @classmethod
    def of(cls, role: str, cloud: Cloud, frame: MetricFrame) -> "Geometry":
        """Raises UnmeasurableError if nothing is left, or if a mesh has no faces."""
        triangles = cloud.triangles()
        kept = kept_rows(cloud.points, triangles)
        if not kept.any():
            cause = (
                "has no measured points: all are NaN, too large or no-data markers" if len(kept) else "has no points"
            )
            raise UnmeasurableError(role, cause)
        if triangles is not None and not kept.all():
            triangles = (np.cumsum(kept) - 1)[triangles[kept[triangles].all(axis=1)]]
        points = frame.to_metric(cloud.points if kept.all() else cloud.points[kept])
        if role == "mesh":
            if triangles is None or not len(triangles):
                raise UnmeasurableError(role, "has no faces; give it as the reference instead")
        elif triangles is not None and 2 * np.count_nonzero(np.bincount(triangles.ravel())) <= len(points):
            triangles = None  # a scan with a few faces beside it, such as camera markers
        return cls(points, kept, triangles)

    @property
    def skipped(self) -> int:
        return len(self.kept) - len(self.points)

    def by_row(self, values: np.ndarray) -> np.ndarray:
        """One value for each of `points` as one for each row of the cloud, with NaN where that was left out."""
        spread = np.full(len(self.kept), np.nan)
        spread[self.kept] = values
        return spread


@dataclass(frozen=True)
class Prepared:
    geometry: Geometry
    extent: Extent
    tree: BoxTree  # of its points, or of its triangles in the role of the mesh
    surface: AnySurface  # its triangles, or else the surface through its points

    @classmethod
    def of(cls, role: str, geometry: Geometry) -> "Prepared":
        """Builds the search trees."""
        extent = Extent.of(geometry.points)
        if geometry.triangles is None:
            tree = point_tree(geometry.points)
            return cls(geometry, extent, tree, CloudSurface(tree))
        mesh = MeshSurface(geometry.points, geometry.triangles)
        return cls(geometry, extent, mesh.tree if role == "mesh" else point_tree(geometry.points), mesh)

    @property
    def has_faces(self) -> bool:
        return isinstance(self.surface, MeshSurface)

    def sampled(self, count: int, even: bool) -> BoxTree:
        """Points that stand for the triangles: always the same ones for the same arguments.

        Distances to them depend on how `even` they are. Distances from them do not, and rougher ones are made faster.
        """
        corners = self.surface.tree.shapes.reshape(-1, 3)
        darts = min(16, max(4, 2_000_000 // count)) if even else 2
        soup, rng = np.arange(len(corners)).reshape(-1, 3), np.random.default_rng(SEED)
        try:
            return point_tree(poisson_disk(corners, soup, count, rng, darts)[0])
        except ValueError:  # every triangle is a line or a point
            return point_tree(corners)


def kept_rows(points: np.ndarray, triangles: np.ndarray | None) -> np.ndarray:
    """The rows that are measurements, and the finite corners of faces: a design may well repeat (0, 0, 0)."""
    kept = measured(points)
    if triangles is not None and not kept.all():
        kept[triangles.ravel()] = True
        kept &= np.abs(points) @ np.ones(3) < LARGEST
    return kept


def shared_frame(*clouds: Cloud | None) -> MetricFrame:
    """The frame of the first cloud that needs one, since a PLY or OFF beside a LAS file cannot say that it does."""
    frames = (cloud.metric_frame() for cloud in clouds if cloud is not None)
    return next((frame for frame in frames if frame != MetricFrame()), MetricFrame())
