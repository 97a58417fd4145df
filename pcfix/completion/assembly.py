"""Puts new points, which are in frames of their own, together with the input's rows into a result."""

from dataclasses import replace

import numpy as np

from pcfix.additions import usable_points
from pcfix.cloud import Cloud
from pcfix.completion.holes.tiled import fill_holes
from pcfix.completion.new_points import NewPoints
from pcfix.completion.objects.filling import Filling
from pcfix.completion.objects.scanned_object import PreparedScan, refuse_scene_mesh
from pcfix.completion.options import CompletionOptions
from pcfix.completion.result import Completed
from pcfix.completion.solids.solid import Solid


def with_holes_filled(cloud: Cloud, options: CompletionOptions) -> Completed:
    """The cloud with points in its holes up to the size that the options give."""
    assert options.holes is not None
    points, rows, measured = usable_points(cloud)
    new, holes = fill_holes(points, options.holes)
    result = _extended(cloud, new._replace(parents=rows[new.parents]), options)
    return replace(result, in_holes=new.size, hole_rows=rows[holes], unmeasured=len(cloud) - measured)


def with_faces(mesh: Cloud, options: CompletionOptions) -> Completed:
    """The mesh with faces in its holes."""
    from pcfix.completion.holes.meshes import close_mesh  # SciPy's sparse matrices are slow to import

    if options.holes is None and not options.force:
        refuse_scene_mesh(mesh, options)
    triangles = mesh.triangles()
    assert triangles is not None
    patches = close_mesh(mesh.metric_frame().to_metric(mesh.points), triangles, options.holes or np.inf)
    return replace(
        _extended(mesh, patches.new, options),
        new_faces=patches.triangles,
        in_holes=patches.new.size,
        hole_rows=patches.hole_rows,
        left_open=patches.left_open > 0,
    )


def with_objects_completed(
    scan: PreparedScan, fillings: list[Filling], options: CompletionOptions, has_error: bool
) -> Completed:
    """The cloud with the `fillings` of its objects. `has_error` says whether the model gives an expected error."""
    cloud, parts, solids, numbers = scan.cloud, [], [], np.zeros(len(scan.cloud), np.uint16)
    for number, (one, filling) in enumerate(zip(scan.objects, fillings, strict=True), 1):
        new, pose = NewPoints.joined([filling.between, filling.holes, filling.unseen]), one.scan.pose
        parents = one.rows[one.scan.rows[new.parents]]
        parts.append(NewPoints(pose.leave(new.points), parents, new.error * np.float32(pose.radius)))
        solids.append(Solid(one, filling.guess))
        numbers[one.rows] = number
    new = NewPoints.joined(parts)
    result, added_inside = _extended(cloud, new, options), sum(one.holes.size + one.unseen.size for one in fillings)
    patches = [(one, patch) for one in scan.objects for patch in (*one.small_holes, *one.bases) if patch.size]
    return replace(
        result,
        expected_error=result.expected_error if has_error else None,
        objects=np.r_[numbers[: 0 if options.shape_only else None], numbers[new.parents]],
        solids=solids,
        between=sum(filling.between.size for filling in fillings),
        in_holes=sum(filling.holes.size for filling in fillings),
        hole_rows=np.array([one.rows[one.scan.rows[patch.parents[0]]] for one, patch in patches], int),
        left_open=not added_inside and any(one.has_boundary for one in scan.objects),
        unmeasured=scan.unmeasured,
        strays=sum(one.scan.strays for one in scan.objects),
        floor=scan.ground_points,
    )


def _extended(cloud: Cloud, new: NewPoints, options: CompletionOptions) -> Completed:
    """`new` is in the cloud's metric frame, and its parents are rows of the cloud."""
    old = 0 if options.shape_only else len(cloud)
    points = np.concatenate([cloud.points[:old], cloud.metric_frame().from_metric(new.points)])
    return Completed(points, new.parents, cloud, options, np.pad(new.error.astype(np.float32), (old, 0)))
