"""Writing E57: back into the source's scans, with all else as it was, or as a new file."""

import hashlib
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from pcfix.cloud import Cloud
from pcfix.cloud import fields as common
from pcfix.cloud.fields import Fields, holds, scalar_columns, take, unique_name
from pcfix.formats.e57.reader import E57Source
from pcfix.formats.e57.scan import CARTESIAN, COLOURS, NORMALS, OWN_PREFIX, SPHERICAL, Scan
from pcfix.formats.e57.tree import CompressedVector, Document, Number, Structure, Vector, save
from pcfix.formats.precision import FLOAT32, survives
from pcfix.formats.schema import Schema
from pcfix.formats.streams import FormatError, Output, is_standard_stream

EXTENSIONS = {"nor": "http://www.libe57.org/E57_NOR_surface_normals.txt", "pcfix": "urn:pcfix:fields"}
NO_POSITION = 2  # an invalid state
GRID = ("rowIndex", "columnIndex")
STANDARD_FIELDS = ("intensity", "timeStamp", *GRID, "returnIndex", "returnCount", *COLOURS, *NORMALS)


def write(file: Output, schema: Schema, chunks: Iterator[Cloud]) -> None:
    (cloud,) = chunks
    if cloud.metric_frame().in_degrees:
        raise FormatError("E57 holds metres, and the points are in degrees; project them first, or choose LAS")
    if isinstance(source := cloud.source, E57Source):
        document, scans = source.document, scans_written_back(file, cloud, source)
    else:
        document, scans = new_document(cloud), new_scans(file, cloud)
        if cloud.sensors is not None:  # they become poses
            file.lost[:] = [extra for extra in file.lost if extra != "scanner positions"]
    used = {name.partition(":")[0] for scan in scans for name in scan["points"].types}
    extensions = {prefix: uri for prefix, uri in EXTENSIONS.items() if prefix in used} | document.extensions
    beside = None if is_standard_stream(file.path) else Path(os.path.realpath(file.path)).parent
    with tempfile.TemporaryDirectory(prefix=".pcfix-", dir=beside) as folder:  # the library writes files by name
        save(path := Path(folder, "draft.part"), Document(document.root | {"data3D": Vector(scans)}, extensions))
        with path.open("rb") as draft:
            shutil.copyfileobj(draft, file.stream, 1 << 22)


def scans_written_back(file: Output, cloud: Cloud, source: E57Source) -> list[Structure]:
    """Added points have no place in a scan's grid, and become one more scan."""
    lineage = np.arange(len(cloud)) if cloud.lineage is None else cloud.lineage
    own = {name.removeprefix(OWN_PREFIX) for scan in source.scans for name in scan.table.columns}
    own |= {"scan"} if len(source.scans) > 1 else set()
    scans, start = [], 0
    for scan in source.scans:
        rows = np.flatnonzero((lineage >= start) & (lineage < start + len(scan.table)))
        part = rows_of(cloud, rows)
        elements = scan_written_back(file, scan, part, lineage[rows] - start, source.white)
        table = elements["points"]
        types, columns = e57_columns(file, {name: values for name, values in part.fields.items() if name not in own})
        scans.append(elements | {"points": CompressedVector(table.types | types, table.columns | columns)})
        start += len(scan.table)
    if len(added := np.flatnonzero(lineage < 0)):
        part = rows_of(cloud, added)
        fields = {
            name: values
            for name, values in part.fields.items()
            if name not in (*GRID, "scan") and "Invalid" not in name
        }
        scans.append(new_scan(file, replace(part, fields=fields), None, source.white) | {"name": "generated"})
    return scans


def rows_of(cloud: Cloud, rows: np.ndarray) -> Cloud:
    fields = {name: values[rows] for name, values in cloud.fields.items()}
    return replace(cloud, points=cloud.points[rows], fields=fields, faces=None, grid=None, source=None, lineage=None)


def scan_written_back(file: Output, scan: Scan, cloud: Cloud, rows: np.ndarray, white: int) -> Structure:
    """`cloud` is what became of the scan's `rows`. Whatever did not change keeps its stored value to the bit."""
    elements, before = dict(scan.elements), rows_of(scan.cloud(white), rows)
    types, columns = dict(scan.table.types), {name: values[rows] for name, values in scan.table.columns.items()}
    file.lost += scan.table.unread
    if len(rows) < len(scan.table) and elements.pop("pointGroupingSchemes", None):
        file.lost.append("the index of scan lines, now that points are dropped")

    def store(name: str, values: np.ndarray, changed: np.ndarray) -> None:
        if changed.any():
            columns[name] = np.where(changed, values, columns[name])
            if types[name].kind == "integer" and not holds(np.int64, columns[name]):
                types[name] = Number("double")

    fields = {name: cloud.fields.get(name.removeprefix(OWN_PREFIX)) for name in columns}
    for name, values in fields.items():
        if values is not None and values.ndim == 1 and name not in (*CARTESIAN, *SPHERICAL, *NORMALS):
            changed = values != before.fields[name.removeprefix(OWN_PREFIX)]
            if name in COLOURS:
                low, high = scan.colour_limits[name]
                values = low + values / white * (high - low)
                values = np.rint(values) if types[name].kind == "integer" else values
            store(name, values, changed)
    if scan.has(NORMALS) and (normals := cloud.normals) is not None:
        changed = (normals != before.normals).any(axis=1)
        for name, values in zip(NORMALS, (normals @ scan.rotation).T, strict=True):
            store(name, values, changed)

    is_placed = np.isfinite(cloud.points).all(axis=1)
    moved = is_placed & (cloud.points != before.points).any(axis=1)
    local = (cloud.points - scan.translation) @ scan.rotation
    for kind, names in ("cartesian", CARTESIAN), ("spherical", SPHERICAL):
        if not scan.has(names):
            continue
        if moved.any():
            for name, values in zip(names, local.T if names is CARTESIAN else spherical(local), strict=True):
                store(name, values, moved)
                types[name] = (
                    fine_enough(types[name], replace(cloud, points=local)) if names is CARTESIAN else Number("double")
                )
        if (gone := ~is_placed & np.isfinite(before.points).all(axis=1)).any():
            state = f"{kind}InvalidState"
            types.setdefault(state, Number("integer", limits=(0, NO_POSITION)))
            columns[state] = np.where(gone, NO_POSITION, columns.get(state, 0))
    if moved.any():
        reach = float(np.nan_to_num(np.linalg.norm(cloud.points[moved] - before.points[moved], axis=1)).max())
        elements |= widened_bounds(elements, reach, columns, is_placed)
    return elements | {"points": CompressedVector(types, columns)}


def spherical(local: np.ndarray) -> list[np.ndarray]:
    x, y, z = local.T
    return [np.linalg.norm(local, axis=1), np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))]


def fine_enough(number: Number, local: Cloud) -> Number:
    """A coordinate's type, refined where it would round the correction away. Unmoved points stay on a finer grid."""
    if number.kind != "scaled" or number.limits is None:
        return number if number.kind == "single" and survives(local, [FLOAT32] * 3) else Number("double")
    coarsest = min((local.correction or np.inf) / 3, local.tolerance)
    factor = 10 ** int(max(np.ceil(np.log10(abs(number.scale) / coarsest)), 0))
    if max(map(abs, number.limits)) * factor > 2**52:
        return Number("double")
    return Number(
        "scaled", 0, (number.limits[0] * factor, number.limits[1] * factor), number.scale / factor, number.offset
    )


def widened_bounds(elements: Structure, reach: float, columns: Fields, is_placed: np.ndarray) -> Structure:
    """Writers differ on whether bounds are before or after the pose, so they grow by the longest move."""
    bounds = {}
    for name in {"cartesianBounds", "sphericalBounds"} & elements.keys():
        bounds[name] = dict(elements[name])
        for key, limit in elements[name].items():
            if re.fullmatch("([xyz]|range)M(in|ax)imum", key):
                value = limit.value + (reach if key.endswith("Maximum") else -reach)
                bounds[name][key] = Number("double", max(value, 0) if key == "rangeMinimum" else value)
    if "sphericalBounds" in bounds and SPHERICAL[2] in columns:
        elevations = columns[SPHERICAL[2]][is_placed]
        bounds["sphericalBounds"] |= limits_of("elevation", Number("double"), elevations.min(), elevations.max())
    return bounds


def new_document(cloud: Cloud) -> Document:
    root = {
        "formatName": "ASTM E57 3D Imaging Data File",
        "guid": guid_for("file", cloud),
        "versionMajor": Number("integer", 1),
        "versionMinor": Number("integer", 0),
        "coordinateMetadata": (cloud.crs and cloud.crs.wkt) or "",
        "data3D": Vector([]),
        "images2D": Vector([]),
    }
    return Document(root)


def guid_for(kind: str, cloud: Cloud) -> str:
    """From the points, so that the same input gives the same output."""
    digest = hashlib.sha256(kind.encode() + cloud.points[:: len(cloud) // 100_000 + 1].tobytes()).digest()
    return f"{{{uuid.UUID(bytes=digest[:16], version=4)}}}"


def new_scans(file: Output, cloud: Cloud) -> list[Structure]:
    """One for each place where the sensor stood."""
    fields = dict(cloud.fields)
    if cloud.grid:
        indices = np.divmod(np.arange(len(cloud), dtype=np.uint32), cloud.grid[1])
        fields |= dict(zip(GRID, indices[::-1] if cloud.grid_by_columns else indices, strict=True))
    if colours := take(fields, common.COLOURS):
        is_8_bit = not any((channel % 257).any() for channel in colours.values())
        fields |= {
            name: (deep >> 8).astype(np.uint8) if is_8_bit else deep
            for name, deep in zip(COLOURS, colours.values(), strict=True)
        }
    white, sensors = 255 if colours and is_8_bit else 65535, cloud.sensors
    if sensors is None or len(sensors) == 1 or "scan" not in fields or (np.diff(fields["scan"].astype(int)) < 0).any():
        return [
            new_scan(
                file,
                replace(cloud, fields=fields),
                sensors[0] if sensors is not None and len(sensors) == 1 else None,
                white,
            )
        ]
    scan, cloud = fields.pop("scan"), replace(cloud, fields=fields)
    return [
        new_scan(file, rows_of(cloud, np.flatnonzero(scan == number)), sensor, white)
        for number, sensor in enumerate(sensors)
    ]


def new_scan(file: Output, cloud: Cloud, sensor: np.ndarray | None, white: int) -> Structure:
    elements: Structure = {"guid": guid_for("scan", cloud)}
    is_placed, local = np.isfinite(cloud.points).all(axis=1), cloud.points - (0 if sensor is None else sensor)
    is_single = cloud.single_precision and survives(replace(cloud, points=local), [FLOAT32] * 3)
    types = dict.fromkeys(CARTESIAN, Number("single" if is_single else "double"))
    columns = dict(zip(CARTESIAN, np.where(is_placed[:, None], local, 0).T, strict=True))
    if not is_placed.all():
        types["cartesianInvalidState"] = Number("integer", limits=(0, NO_POSITION))
        columns["cartesianInvalidState"] = np.where(is_placed, 0, NO_POSITION)
    if sensor is not None:
        rotation = {part: Number("double", part == "w") for part in "wxyz"}
        elements["pose"] = {
            "rotation": rotation,
            "translation": {axis: Number("double", at) for axis, at in zip("xyz", sensor, strict=True)},
        }
    own_types, own = e57_columns(file, dict(cloud.fields))
    if is_placed.any():
        ends = zip("xyz", local[is_placed].min(axis=0), local[is_placed].max(axis=0), strict=True)
        elements["cartesianBounds"] = {
            key: limit for axis, *limits in ends for key, limit in limits_of(axis, Number("double"), *limits).items()
        }
    if "intensity" in own and len(known := own["intensity"][np.isfinite(own["intensity"])]):
        low, high = min(float(known.min()), 0), max(float(known.max()), 1)
        elements["intensityLimits"] = limits_of("intensity", replace(own_types["intensity"], limits=None), low, high)
    if all(name in own for name in COLOURS):
        elements["colorLimits"] = {
            key: limit for name in COLOURS for key, limit in limits_of(name, Number("integer"), 0, white).items()
        }
    if all(name in own for name in GRID) and len(cloud):
        rows, across = (
            limits_of(name.removesuffix("Index"), Number("integer"), own[name].min(), own[name].max()) for name in GRID
        )
        elements["indexBounds"] = rows | across
    return elements | {"points": CompressedVector(types | own_types, columns | own)}


def limits_of(name: str, like: Number, low: float, high: float) -> Structure:
    return {f"{name}Minimum": replace(like, raw=low), f"{name}Maximum": replace(like, raw=high)}


def e57_columns(file: Output, fields: Fields) -> tuple[dict[str, Number], Fields]:
    """Fields under E57's names, or under names of pcfix's extension, with a type for each."""
    fields = dict(fields)
    normals = dict(zip(NORMALS, take(fields, common.NORMALS).values(), strict=False))
    types, columns = dict[str, Number](), Fields()
    for name, values in scalar_columns(fields | normals, (), file.lost).items():
        if name not in STANDARD_FIELDS:
            word = re.sub(r"[^A-Za-z0-9_.-]", "_", name)
            name = unique_name(OWN_PREFIX + (word if re.match("[A-Za-z_]", word) else f"_{word}"), columns)
        if values.dtype.kind == "f" or np.abs(values.astype(np.float64)).max(initial=0) > 2**53:
            types[name] = Number("single" if values.dtype == FLOAT32 else "double")
        else:
            whole = np.iinfo(values.dtype if values.itemsize <= 2 else np.uint8)
            types[name] = Number("integer", limits=(whole.min, whole.max))
        columns[name] = values
    return types, columns
