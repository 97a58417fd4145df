"""An object as a volume, from which come its closed mesh and its outward normals."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from pcfix.completion.holes.planar import PlaneFrame
from pcfix.completion.new_points import NewPoints
from pcfix.completion.objects.pose import Pose
from pcfix.completion.objects.scanned_object import ScannedObject
from pcfix.completion.settings import SETTINGS
from pcfix.completion.solids.detail import with_detail
from pcfix.completion.solids.grid import Grid, read, slope
from pcfix.completion.solids.isosurface import closed_surface
from pcfix.completion.solids.volume import Samples, enclosed_by, signed_distance
from pcfix.geometry.kdtree import KDTree
from pcfix.geometry.neighbourhoods import Neighbourhoods, fit_planes


class Solid:
    """It works in the object's principal axes, where its box is small and its plates tend to lie along the grid."""

    def __init__(self, one: ScannedObject, guessed: NewPoints) -> None:
        """`guessed` are the model's points that the object lacks. The work is put off until it is asked for."""
        self.object, self.guessed, self.space = one, guessed, one.space

    @cached_property
    def _axes(self) -> np.ndarray:
        """(3, 3) from the normalised scan's frame to the solid's. With a ground plane, the third is its normal."""
        scan, ground = self.object.scan, self.space.ground
        axes = PlaneFrame.through(scan.sketch, None if ground is None else ground.normal @ scan.pose.axes).axes.T
        return (axes * np.linalg.det(axes)).astype(np.float32)  # a mirror image would turn the mesh inside out

    @cached_property
    def pose(self) -> Pose:
        return replace(self.object.scan.pose, axes=self.object.scan.pose.axes @ self._axes)

    @cached_property
    def samples(self) -> NewPoints:
        """The measured points and those in holes, made dense enough to hide what is behind them; then the model's."""
        known = self.object.known
        both = NewPoints.joined([known.resized(max(known.size, SETTINGS.sketch_points)), self.guessed])
        return both._replace(points=both.points @ self._axes)

    @cached_property
    def near(self) -> Neighbourhoods:
        """Of the samples that are not the model's."""
        return Neighbourhoods.of(self.samples.points[: self.samples.size - self.guessed.size], SETTINGS.neighbours)

    @cached_property
    def grid(self) -> Grid:
        return Grid.around(self.samples.points, SETTINGS.coarse_voxels)

    @cached_property
    def field(self) -> np.ndarray:
        """The coarse signed distance, in voxels and positive inside."""
        grid, guessed = self.grid, self.guessed
        spacing = [self.near.spacing, *([Neighbourhoods.of(guessed.points, 9).spacing] if guessed.size else [])]
        error = np.r_[np.zeros(len(self.near.points)), np.maximum(guessed.error / grid.step, 1e-3)]
        areas = np.minimum(np.concatenate(spacing) / grid.step, SETTINGS.widest_sample) ** 2
        samples = Samples(grid.enter(self.samples.points), areas, error)
        inside = enclosed_by(grid, samples, self.object.scan.is_dense)
        inside[inside] = ~self._is_seen_through(grid, np.argwhere(inside), 2.5)
        field = signed_distance(grid, inside, samples)
        field[field > 0] *= np.where(self._is_seen_through(grid, np.argwhere(field > 0), 1), -1, 1)
        return field

    @cached_property
    def known_normals(self) -> np.ndarray:
        """(n, 3) outward, in the solid's frame."""
        near, voxels = self.near, self.grid.enter(self.near.points)
        normals, noise = near.planes.normals, np.median(near.planes.spreads[:, 0] / near.spacing)
        if noise > SETTINGS.sheet_thickness / 2:
            normals = fit_planes(near.points, near.tree.query(near.points, min(32, len(voxels)))[1]).normals
        votes = read(self.field, voxels - 1.5 * normals) - read(self.field, voxels + 1.5 * normals)
        # Both sides of a thin sheet are outside. It faces as most of the scan does, or away from the middle.
        if self.space.free_space:
            towards = _unit(self.pose.enter(self.space.free_space.viewpoint) - near.points)
            votes += 3 * (normals * towards).sum(1)
        votes += normals @ (votes @ normals) / len(votes) + (normals * near.points).sum(1) / 2
        for _ in range(3):
            votes = ((normals * votes[:, None])[near.rows].mean(1) * normals).sum(1)
        return normals * np.where(votes < 0, -1, 1).astype(np.float32)[:, None]

    def normals_at(self, points: np.ndarray) -> np.ndarray:
        """(n, 3) outward unit normals for points on the object. Both are in the input's frame."""
        local = self.pose.enter(points)
        squared, nearest = (values[:, 0] for values in self.near.tree.query(local, 1))
        normals = self.known_normals[nearest]
        guessed = (squared > self.near.spacing[nearest] ** 2) | ~normals.any(1)
        downhill = -slope(self.field, self.grid.enter(local[guessed]), 1.5)
        normals[guessed] = downhill + 1e-3 * _unit(local[guessed] + 1e-6)  # the field may be level
        return _unit(normals) @ self.pose.axes.T

    def mesh(self) -> tuple[NewPoints, np.ndarray]:
        """Vertices in the input's frame, and triangles (F, 3): closed, in one piece, and facing outward."""
        grid, field = self.grid.refined(self.field)
        voxels = grid.enter(self.near.points)
        field = with_detail(field, voxels, self.known_normals, self.near.spacing / grid.step)
        if ground := self.space.ground:  # the grid's layers are level
            layers = grid.leave(np.outer(np.arange(grid.shape[2]), [0, 0, 1]))
            np.minimum(field, ground.height(self.pose.leave(layers)) / self.pose.radius / grid.step, out=field)
        vertices, triangles = closed_surface(field, voxels)
        return self._described(grid.leave(vertices), grid.step), triangles

    def _described(self, vertices: np.ndarray, step: float) -> NewPoints:
        """Each vertex with a row of the cloud beside it, and an expected error that is 0 where it was measured."""
        scan = self.object.scan
        squared, nearest = (values[:, 0] for values in scan.near.tree.query(vertices @ self._axes.T, 1))
        guessed, error = squared > np.maximum(1.5 * scan.near.spacing[nearest], step) ** 2, np.zeros(len(vertices))
        squared, sample = (values[:, 0] for values in KDTree(self.samples.points).query(vertices[guessed], 1))
        error[guessed] = np.hypot(self.samples.error[sample], np.sqrt(squared)) * self.pose.radius
        return NewPoints(self.pose.leave(vertices), self.object.rows[scan.rows[nearest]], error.astype(np.float32))

    def _is_seen_through(self, grid: Grid, voxels: np.ndarray, margin: float) -> np.ndarray:
        if not (free_space := self.space.free_space):
            return np.zeros(len(voxels), bool)
        return free_space.clearance(self.pose.leave(grid.leave(voxels)), 4) > margin * grid.step * self.pose.radius


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-30)
