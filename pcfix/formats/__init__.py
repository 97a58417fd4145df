"""Reading and writing point clouds. Nothing here imports torch, and a format's library loads when it is used."""

import os
from pathlib import Path

import numpy as np

from pcfix.atomic import atomic_write
from pcfix.errors import FileError, UsageError
from pcfix.formats.cloud import Cloud

__all__ = ["READABLE", "WRITABLE", "Cloud", "check_writable", "read", "write"]

READABLE = {".ply", ".off", ".xyz"}
WRITABLE = {".ply", ".off", ".xyz"}


def check_writable(path: str | os.PathLike[str], format: str | None = None) -> str:
    """The extension that `write` would use. Raises UsageError if it cannot be written."""
    extension = "." + format.lower().lstrip(".") if format else Path(path).suffix.lower()
    if extension not in WRITABLE:
        raise UsageError(f"{path}: cannot write {extension}")
    return extension


def read(path: str | os.PathLike[str], format: str | None = None) -> Cloud:
    from plyfile import PlyData

    extension = "." + format.lower().lstrip(".") if format else Path(path).suffix.lower()
    try:
        if extension == ".xyz":
            return Cloud(np.loadtxt(path, ndmin=2)[:, :3])
        if extension == ".off":
            lines = Path(path).read_text().splitlines()
            count = int(lines[1].split()[0])
            faces = np.loadtxt(lines[2 + count :], dtype=int, ndmin=2)[:, 1:] if lines[2 + count :] else None
            return Cloud(np.loadtxt(lines[2 : 2 + count], ndmin=2)[:, :3], faces=faces)
        ply = PlyData.read(path)
        vertex = ply["vertex"].data
        fields = {name: np.array(vertex[name]) for name in vertex.dtype.names if name not in ("x", "y", "z")}
        faces = np.stack(ply["face"].data[ply["face"].data.dtype.names[0]]) if "face" in ply and ply["face"].count else None
        return Cloud(np.stack([vertex[axis] for axis in "xyz"], axis=1), fields, faces)
    except (OSError, ValueError) as error:
        raise FileError(path, str(error)) from error


def write(path: str | os.PathLike[str], cloud: Cloud | np.ndarray, format: str | None = None) -> list[str]:
    from plyfile import PlyData, PlyElement

    extension = check_writable(path, format)
    cloud = cloud if isinstance(cloud, Cloud) else Cloud(cloud)
    faces = cloud.triangles()
    faces = np.zeros((0, 3), int) if faces is None else faces
    with atomic_write(path) as stream:
        if extension == ".ply":
            vertex = np.rec.fromarrays([*cloud.points.T, *cloud.fields.values()], names=[*"xyz", *cloud.fields])
            face = np.zeros(len(faces), [("vertex_indices", "i4", 3)])
            face["vertex_indices"] = faces
            PlyData([PlyElement.describe(vertex, "vertex"), PlyElement.describe(face, "face")]).write(stream)
            return []
        if extension == ".off":
            stream.write(f"OFF\n{len(cloud)} {len(faces)} 0\n".encode())
        np.savetxt(stream, cloud.points, fmt="%.17g")
        if extension == ".off":
            np.savetxt(stream, faces, fmt="3 %d %d %d")
    return []
