"""E57, through the optional pye57: every scan, placed by its pose."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pcfix.cloud import Cloud, Source, points_from
from pcfix.cloud.crs import Crs
from pcfix.errors import MissingExtraError
from pcfix.formats.scans import merged
from pcfix.formats.streams import FormatError, Input, cut_off

CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ")
SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation")
NORMALS = ("nor:normalX", "nor:normalY", "nor:normalZ")
POINTS_PER_READ = 1 << 20


def read(file: Input) -> Iterator[Cloud]:
    try:
        from pye57 import libe57
    except ImportError as error:
        raise FormatError(str(MissingExtraError("reading E57", "pye57"))) from error

    size, start = file.remaining(), file.stream.read(24)
    if not start.startswith(b"ASTM-E57"):
        raise FormatError("not an E57 file: it does not start with ASTM-E57")
    if (promised := int.from_bytes(start[16:], "little")) > size:
        raise cut_off(promised, "bytes", size)
    with tempfile.TemporaryDirectory() as folder:
        path = file.path
        if not path.is_file():  # the library opens files by name
            path = Path(folder, "piped.e57")
            path.write_bytes(start + file.stream.read())
        try:
            image = libe57.ImageFile(str(path), "r")
            try:
                yield read_scans(libe57, image)
            finally:
                image.close()
        except libe57.E57Exception as error:
            raise FormatError(f"damaged E57 file: {str(error).strip().splitlines()[0]}") from error


def read_scans(libe57: Any, image: Any) -> Cloud:
    root = image.root()
    scans = [read_scan(libe57, image, root["data3D"][index]) for index in range(len(root["data3D"]))]
    if not scans:
        raise FormatError("the file holds no points")
    has_images = root.isDefined("images2D") and len(root["images2D"]) > 0
    source = Source(description=f"E57, {len(scans)} scan(s)", extras=("scanner positions", *["images"] * has_images))
    crs = root["coordinateMetadata"].value().strip() if root.isDefined("coordinateMetadata") else ""
    return replace(merged(scans, source), crs=Crs(crs.split('"')[1] if '"' in crs else crs) if crs else None)


def read_scan(libe57: Any, image: Any, scan: Any) -> Cloud:
    fields = read_columns(libe57, image, scan["points"])
    if all(name in fields for name in CARTESIAN):
        points, invalid = points_from([fields.pop(name) for name in CARTESIAN]), fields.get("cartesianInvalidState")
    elif all(name in fields for name in SPHERICAL):
        distance, azimuth, elevation = (fields.pop(name).astype(np.float64) for name in SPHERICAL)
        across = distance * np.cos(elevation)
        points = points_from([across * np.cos(azimuth), across * np.sin(azimuth), distance * np.sin(elevation)])
        invalid = fields.get("sphericalInvalidState")
    else:
        raise FormatError(f"no x, y and z among its fields ({' '.join(fields)})")
    if invalid is not None:
        points[invalid != 0] = np.nan
    if scan.isDefined("pose/rotation"):
        from scipy.spatial.transform import Rotation

        quaternion = [scan["pose"]["rotation"][part].value() for part in "xyzw"]
        rotation = Rotation.from_quat(quaternion).as_matrix() if any(quaternion) else np.eye(3)
        points = points @ rotation.T
        if all(name in fields for name in NORMALS):
            normals = rotation @ np.stack([fields[name] for name in NORMALS])
            fields |= dict(zip(NORMALS, normals.astype(np.float32), strict=True))
    position = np.zeros((1, 3))
    if scan.isDefined("pose/translation"):
        position += [scan["pose"]["translation"][axis].value() for axis in "xyz"]
    is_station = position.any() or "rowIndex" in fields or "sphericalInvalidState" in fields
    return Cloud(points + position, fields, sensors=position if is_station else None)


def read_columns(libe57: Any, image: Any, vector: Any) -> dict[str, np.ndarray]:
    """Every numeric field, read as float64 (pye57's own reader rounds some to float32) and then given its type."""
    prototype = libe57.StructureNode(vector.prototype())
    nodes = [prototype[index] for index in range(prototype.childCount())]
    nodes = [
        node for node in nodes if isinstance(node, (libe57.FloatNode, libe57.IntegerNode, libe57.ScaledIntegerNode))
    ]
    size, buffers = min(vector.childCount(), POINTS_PER_READ), libe57.VectorSourceDestBuffer()
    block, types = np.empty((len(nodes), size)), [type_of(libe57, node) for node in nodes]
    pieces = [[np.empty(0, dtype)] for dtype in types]
    if size and nodes:
        for node, row in zip(nodes, block, strict=True):
            buffers.append(libe57.SourceDestBuffer(image, node.elementName(), row, size, True, True))
        reader = vector.reader(buffers)
        while count := reader.read():
            for piece, row, dtype in zip(pieces, block, types, strict=True):
                piece.append(row[:count].astype(dtype))
        reader.close()
    return {node.elementName(): np.concatenate(piece) for node, piece in zip(nodes, pieces, strict=True)}


def type_of(libe57: Any, node: Any) -> np.dtype:
    if isinstance(node, libe57.IntegerNode):
        return np.promote_types(np.min_scalar_type(node.minimum()), np.min_scalar_type(node.maximum()))
    is_single = isinstance(node, libe57.FloatNode) and node.precision() == libe57.E57_SINGLE
    return np.dtype(np.float32 if is_single else np.float64)
