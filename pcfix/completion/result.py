"""What completion gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from pcfix.additions import Extended
from pcfix.cloud import Cloud
from pcfix.cloud.fields import COLOURS
from pcfix.cloud.lists import Lists
from pcfix.completion.new_points import NewPoints
from pcfix.completion.options import CompletionOptions
from pcfix.completion.solids.normals import facing_outward, plane_normals
from pcfix.completion.solids.solid import Solid
from pcfix.errors import PcfixError
from pcfix.geometry.measured import measured


@dataclass(frozen=True, eq=False)
class Completed(Extended):
    """The input's points and then the new ones. With `shape_only`, `points` holds the new ones alone."""

    options: CompletionOptions
    expected_error: np.ndarray | None  # a distance for each of `points`, 0 if measured; None if the model gives none
    objects: np.ndarray | None = None  # for each of `points` its object, from 1, or 0; None if only holes were closed
    solids: Sequence[Solid] = ()  # one for each object
    new_faces: np.ndarray | None = None  # (F, 3) rows of `points`, if the input is a mesh
    hole_rows: np.ndarray = field(default_factory=lambda: np.zeros(0, int))  # a row beside each hole that was closed
    between: int = 0  # new points between measured ones
    in_holes: int = 0
    left_open: bool = False  # it has a boundary, at which nothing could be added
    unmeasured: int = 0  # these three were set aside, and are still among the points
    strays: int = 0
    floor: int = 0

    @cached_property
    def normals(self) -> np.ndarray | None:
        """(len(points), 3) the input's normals, and outward unit normals for the new points.

        None if the input has none, unless they were to be added.
        """
        given, old = self.input.normals, len(self.points) - len(self.parents)
        if given is None and self.options.normals != "add":
            return None
        points, normals = self.input.metric_frame().to_metric(self.points), np.zeros(self.points.shape)
        wanted = measured(self.points) if given is None else self.generated
        for number, solid in enumerate(self.solids, 1):
            if (own := wanted & (self.objects == number)).any():
                normals[own], wanted[own] = solid.normals_at(points[own]), False
        if wanted.any():
            if given is None:
                towards = facing_outward(self.input, points[wanted], self.options)
            else:
                towards = given[self.parents[wanted[old:]]]
            normals[wanted] = plane_normals(points[measured(self.points)], points[wanted], towards)
        if given is not None:
            normals[:old] = given[:old]
        return normals

    def to_cloud(self) -> Cloud:
        """With the input's fields and faces, `generated`, `expected_error` and `object`, to be written."""
        return self.cloud_with(self.normals)

    def cloud_with(self, normals: np.ndarray | None) -> Cloud:
        """`to_cloud`, with other `normals` for all of `points`."""
        cloud, old = super().to_cloud(), len(self.points) - len(self.parents)
        if self.expected_error is not None:
            cloud = self._marked(cloud, "expected_error", self.expected_error[old:])
        if self.objects is not None:
            cloud = self._marked(cloud, "object", self.objects[old:], self.objects[:old] if old else None)
        if not old:
            cloud = cloud.without_rows(np.arange(len(cloud)) < len(self.input))
        if normals is not None and (len(self.parents) or self.input.normals is None):
            cloud = cloud.with_normals(normals)
        if self.new_faces is not None and len(self.new_faces) and cloud.polygons:
            faces, new = cloud.polygons, Lists.of(self.new_faces)
            faces = Lists(np.r_[faces.counts, new.counts], np.r_[faces.values, new.values])
            cloud = replace(cloud, faces=faces, source=None, lineage=None)  # a source would be written with its own
        return cloud

    def to_mesh(self) -> Cloud:
        """One closed mesh for each object, with colours, `generated`, `expected_error` and `object` at its vertices.

        A mesh that was given keeps its own faces, as in `to_cloud`.
        """
        if self.new_faces is not None:
            return self.to_cloud()
        if not self.solids:
            raise PcfixError("a mesh is made of whole objects, and --holes on a point cloud finds none")
        parts, triangles = zip(*(solid.mesh() for solid in self.solids), strict=True)
        vertices, sizes = NewPoints.joined(list(parts)), [part.size for part in parts]
        colours = {name: self.input.field(name) for name in COLOURS}
        fields = {name: values[vertices.parents] for name, values in colours.items() if values is not None}
        fields["generated"] = (vertices.error > 0).astype(np.uint8)
        if self.expected_error is not None:
            fields["expected_error"] = vertices.error
        fields["object"] = np.repeat(np.arange(1, len(sizes) + 1, dtype=np.uint16), sizes)
        faces = np.concatenate([own + first for own, first in zip(triangles, np.cumsum([0, *sizes]), strict=False)])
        return Cloud(self.input.metric_frame().from_metric(vertices.points), fields, faces, crs=self.input.crs)

    def summary(self) -> dict[str, Any]:
        """The facts of the JSON report."""
        unseen = len(self.parents) - self.between - self.in_holes
        errors = self.expected_error[self.generated] if self.expected_error is not None else ()
        examined = self.options.holes is None  # with a limit, larger holes are not looked for
        return {
            "points": len(self.input),
            "added": len(self.parents),
            "added_unseen": unseen,
            "added_in_holes": self.in_holes,
            "added_between": self.between,
            "added_faces": 0 if self.new_faces is None else len(self.new_faces),
            "holes": len(self.hole_rows),
            "objects": len(self.solids),
            "already_complete": examined and not (unseen or self.in_holes or len(self.hole_rows) or self.left_open),
            "left_open": self.left_open,
            "not_measured": self.unmeasured,
            "strays": self.strays,
            "floor": self.floor,
            "unit": "m" if self.input.metric_frame().in_degrees else None,
            "expected_error": float(np.median(errors)) if len(errors) else None,
        }
