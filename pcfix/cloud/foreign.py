"""Clouds from whatever a caller holds: arrays, tensors, and the clouds and meshes of Open3D and trimesh."""

import os
from typing import Any, TypeAlias

import numpy as np

from pcfix.cloud.arrays import as_array, comes_from
from pcfix.cloud.cloud import Cloud
from pcfix.cloud.fields import COLOURS, NORMALS, Fields
from pcfix.errors import UsageError

CloudLike: TypeAlias = Any  # what `as_cloud` takes; naming the types would import their libraries


def as_cloud(given: CloudLike) -> Cloud:
    """A Cloud, (N, 3) points, (vertices, faces), or a cloud or mesh of Open3D or trimesh, as a Cloud."""
    if isinstance(given, Cloud):
        return given
    if isinstance(given, str | os.PathLike):
        raise UsageError(f"{os.fspath(given)} is a path, not a cloud; open it with pcfix.read")
    if is_geometry(given):
        return _from_open3d(given) if comes_from(given, "open3d") else _from_trimesh(given)
    if not (isinstance(given, tuple | list) and given and as_array(given[0]).ndim == 2):
        return Cloud(given)
    faces = as_array(given[-1])
    if len(given) != 2 or faces.ndim != 2 or faces.dtype.kind not in "iu":
        raise UsageError(
            "a mesh is (vertices, faces), where faces are whole numbers of shape (F, corners); "
            "a batch is one array of shape (B, N, 3)"
        )
    return Cloud(given[0], faces=faces)


def is_geometry(given: object) -> bool:
    """Whether it is an object of Open3D or trimesh that is more than an array."""
    is_array = hasattr(given, "dtype") or type(given).__name__.endswith("Vector")
    return not is_array and (comes_from(given, "open3d") or comes_from(given, "trimesh"))


def _from_open3d(geometry: Any) -> Cloud:
    kind = type(geometry).__name__
    if not any(base.__name__ in ("PointCloud", "TriangleMesh") for base in type(geometry).__mro__):
        raise UsageError(f"Open3D's {kind} is neither a PointCloud nor a TriangleMesh")
    if hasattr(geometry, "points"):
        return _cloud(geometry.points, None, {"normals": geometry.normals, "colors": geometry.colors})
    if hasattr(geometry, "vertices"):
        attributes = {"normals": geometry.vertex_normals, "colors": geometry.vertex_colors}
        return _cloud(geometry.vertices, geometry.triangles, attributes)
    attributes = dict((geometry.point if hasattr(geometry, "point") else geometry.vertex).items())  # open3d.t
    faces = dict(geometry.triangle.items()).get("indices") if hasattr(geometry, "triangle") else None
    return _cloud(attributes.pop("positions", np.zeros((0, 3))), faces, attributes)


def _from_trimesh(geometry: Any) -> Cloud:
    if not hasattr(geometry, "vertices"):
        raise UsageError(f"trimesh's {type(geometry).__name__} is neither a PointCloud nor a Trimesh; pass one of them")
    visual = getattr(geometry, "visual", None)
    colours = visual.vertex_colors[..., :3] if visual is not None and visual.kind == "vertex" else ()
    return _cloud(geometry.vertices, getattr(geometry, "faces", None), {"colors": colours})


def _cloud(points: Any, faces: Any, attributes: dict[str, Any]) -> Cloud:
    """Both libraries keep an absent attribute as an empty array."""
    points, fields = as_array(points), Fields()
    for name, values in ((name, as_array(values)) for name, values in attributes.items()):
        if len(values) and len(values) == len(points):
            columns = values.reshape(len(values), -1).T
            names = {"normals": NORMALS, "colors": COLOURS}.get(name, (name,))
            fields |= dict(zip(names, columns, strict=True)) if len(names) == len(columns) else {name: values}
    return Cloud(points, fields, faces=None if faces is None else as_array(faces))
