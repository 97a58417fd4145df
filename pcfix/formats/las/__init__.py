"""LAS and LAZ, 1.0 to 1.4. COPC is read like any LAZ, and written as plain LAZ."""

import io
from copy import deepcopy
from dataclasses import dataclass, replace

import laspy
import numpy as np

from pcfix.cloud import Cloud, Source, points_from
from pcfix.cloud.fields import (
    ABOVE_SURFACE,
    COLOURS,
    NORMALS,
    Fields,
    find_field,
    is_scalar,
    scalar_columns,
    take,
    unique_name,
)
from pcfix.formats.las.crs import crs_of
from pcfix.formats.las.header import COMPRESSED, EXTRA_BYTES, LASZIP, Header, Record, read_header
from pcfix.formats.las.points import UNDESCRIBED, point_format_of, read_points, write_points
from pcfix.formats.las.scale import quantised
from pcfix.formats.streams import Input, Output

EXTENSIONS = (".las", ".laz")
UNCLASSIFIED, LOW_NOISE, HIGH_NOISE = (0, 1), 7, 18  # ASPRS classes
MOST_EXTRA_FIELDS = 341  # their descriptors fill one VLR
EXTRA_TYPES = [np.dtype(code) for code in ("u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8")]  # from 1 on


@dataclass(frozen=True, eq=False, kw_only=True)
class LasSource(Source):
    header: Header
    records: np.ndarray


def read(file: Input) -> Cloud:
    header = read_header(file)
    return cloud_from(header, read_points(file, header, point_format_of(header).dtype()))


def cloud_from(header: Header, records: np.ndarray) -> Cloud:
    fields, point_format = header.fields(), point_format_of(header)
    points = points_from([records[axis] for axis in "XYZ"])
    points *= fields["scales"]
    points += fields["offsets"]
    packed = laspy.PackedPointRecord(records, point_format)
    columns = {name: np.asarray(packed[name]) for name in list(point_format.dimension_names)[3:]}
    keys = [record.key for record in header.records + header.extended]
    kind = "COPC" if ("copc", 1) in keys else "LAZ" if fields["point_format"] & COMPRESSED else "LAS"
    has_others = any(key not in (LASZIP, EXTRA_BYTES) and key[0] not in ("copc", "LASF_Projection") for key in keys)
    source = LasSource(
        description=f"{kind} 1.{fields['minor']}, point format {point_format.id}",
        extensions=EXTENSIONS,
        rows=len(points),
        extras=("VLRs",) * has_others,
        header=header,
        records=records,
    )
    return Cloud(points, columns, crs=crs_of(header), source=source)


def write(file: Output, cloud: Cloud) -> None:
    placed = located(cloud)
    note_missing(file, len(cloud) - len(placed))
    header, points = encoded(file, placed)
    fields = header.fields()
    for axis, steps in zip("XYZ", quantised(file, placed, fields, is_new=cloud.source is None), strict=True):
        points.array[axis] = steps
    write_points(file, header, fields, [points])


def located(cloud: Cloud) -> Cloud:
    if np.isfinite(cloud.points).all():
        return cloud
    return replace(cloud, grid=None).without_rows(~np.isfinite(cloud.points).all(axis=1))


def note_missing(file: Output, rows: int) -> None:
    if rows:
        file.lost.append(f"{rows} rows without coordinates")


def encoded(file: Output, cloud: Cloud) -> tuple[Header, laspy.PackedPointRecord]:
    """The records with everything but X, Y and Z."""
    source, columns = cloud.source, dict(cloud.fields)
    if isinstance(source, LasSource):
        header = source.header
        rows = source.records.take(cloud.source_rows())
        points = laspy.PackedPointRecord(rows, point_format_of(header))
    else:
        header, points = new_file(len(cloud), columns)
        columns = las_fields(file, columns, points.point_format)
    extras = {name: values for name, values in columns.items() if not store(points, name, values)}
    set_flags(points, extras)
    extras = {f"Normal{name[1].upper()}" if name in NORMALS else name: values for name, values in extras.items()}
    return with_extra_bytes(file, header, points, extras)


def set_flags(points: laspy.PackedPointRecord, fields: Fields) -> None:
    """Takes `generated`, `outlier` and `above_surface` out of the fields, and stores them as LAS has them.

    An outlier that someone has given a class keeps it, and is withheld instead.
    """
    above = fields.pop(ABOVE_SURFACE, np.False_).astype(bool) & (points.point_format.id >= 6)
    for generated in take(fields, ("generated",)).values():
        points["synthetic"] = np.where(generated, 1, points["synthetic"]).astype(np.uint8)
    for outlier in take(fields, ("outlier",)).values():
        classes, flagged = np.asarray(points["classification"]), outlier != 0
        is_free = np.isin(classes, UNCLASSIFIED)
        is_withheld = flagged & ~is_free & ~np.isin(classes, (LOW_NOISE, HIGH_NOISE))
        points["withheld"] = np.where(is_withheld, 1, points["withheld"]).astype(np.uint8)
        noise = np.where(above, HIGH_NOISE, LOW_NOISE)
        points["classification"] = np.where(flagged & is_free, noise, classes).astype(np.uint8)


def store(points: laspy.PackedPointRecord, name: str, values: np.ndarray) -> bool:
    """Puts the values in the dimension of that name, if there is one that can hold them."""
    if name not in list(points.point_format.dimension_names)[3:] or values.dtype.kind not in "biuf":
        return False
    old, dimension = np.asarray(points[name]), points.point_format.dimension_by_name(name)
    if np.array_equal(old, values):
        return True
    if old.shape != values.shape or (
        old.dtype.kind != "f" and not is_whole_within(values, dimension.min, dimension.max)
    ):
        return False
    try:
        points[name] = values.astype(old.dtype)
    except OverflowError:  # beyond the range of scaled extra bytes
        return False
    return True


def is_whole_within(values: np.ndarray, low: float, high: float) -> bool:
    return bool(((values >= low) & (values <= high)).all() and (values.dtype.kind != "f" or (values % 1 == 0).all()))


def with_extra_bytes(
    file: Output, header: Header, points: laspy.PackedPointRecord, fields: Fields
) -> tuple[Header, laspy.PackedPointRecord]:
    """Appends the fields to each point, and their descriptors to those that are there."""
    point_format = deepcopy(points.point_format)
    columns = scalar_columns(fields, [*point_format.dimension_names, *"xyz"], file.lost)
    if not columns:
        return header, points
    descriptors = (header.find(EXTRA_BYTES) or b"") if point_format.num_extra_bytes else b""
    if list(point_format.dimension_names)[-1] == UNDESCRIBED and UNDESCRIBED.encode() not in descriptors:
        size = point_format.dimensions[-1].num_bits // 8
        descriptors += b"".join(descriptor(f"{UNDESCRIBED}_{index}", np.dtype("u1")) for index in range(size))
    room = max(MOST_EXTRA_FIELDS - len(descriptors) // 192, 0)
    file.lost += list(columns)[room:]
    for name, values in list(columns.items())[:room]:
        name = unique_name(
            name.encode("ascii", "replace").decode()[: 32 if len(name) <= 32 else 28], point_format.dimension_names
        )
        point_format.add_extra_dimension(laspy.ExtraBytesParams(name, values.dtype))
        descriptors += descriptor(name, values.dtype)
    wider = np.empty(len(points), point_format.dtype())
    wider.view(np.uint8).reshape(-1, wider.itemsize)[:, : points.array.itemsize] = points.array[:, None].view(np.uint8)
    for name, values in zip(wider.dtype.names[len(points.array.dtype) :], columns.values(), strict=False):
        wider[name] = values
    records, extended = ([r for r in each if r.key != EXTRA_BYTES] for each in (header.records, header.extended))
    records.append(Record(EXTRA_BYTES[0].encode(), EXTRA_BYTES[1], descriptors, b"Extra Bytes Record"))
    return replace(header, records=records, extended=extended), laspy.PackedPointRecord(wider, point_format)


def descriptor(name: str, dtype: np.dtype) -> bytes:
    return (bytes([0, 0, EXTRA_TYPES.index(dtype.newbyteorder("=")) + 1, 0]) + name.encode()).ljust(192, b"\0")


def new_file(count: int, fields: Fields) -> tuple[Header, laspy.PackedPointRecord]:
    has_colours = all(name in fields for name in COLOURS)
    header = laspy.LasHeader(version="1.4", point_format=8 if find_field(fields, "nir") else 7 if has_colours else 6)
    header.scales, header.generating_software, header.global_encoding.wkt = np.full(3, 0.001), "pcfix", True
    block = io.BytesIO()
    header.write_to(block)
    points = laspy.PackedPointRecord.zeros(count, header.point_format)
    points["return_number"] = points["number_of_returns"] = np.ones(count, np.uint8)
    return Header(block.getvalue(), [], b"", []), points


def las_fields(file: Output, fields: Fields, point_format: laspy.PointFormat) -> Fields:
    """The fields under the names of the LAS dimensions that mean the same, and normals as PDAL calls them."""
    names = {find_field(fields, name): name for name in list(point_format.dimension_names)[3:]}
    names |= {name: f"Normal{name[1].upper()}" for name in NORMALS}
    fields = {names.get(name, name): values for name, values in fields.items()}
    intensity = fields.get("intensity")
    if intensity is not None and is_scalar(intensity) and not is_whole_within(intensity, 0, 65535):
        values = np.nan_to_num(intensity.astype(np.float64), posinf=0, neginf=0)
        low, high = min(values.min(), 0), max(values.max(), 1)
        scaled = values if low == 0 and 2 < high <= 65535 else (values - low) * (65535 / (high - low))
        fields |= {"intensity": np.rint(scaled), unique_name("original_intensity", fields): intensity}
        file.notes.append("intensity is fitted to LAS's 0 to 65535; the extra bytes original_intensity keep its values")
    return fields
