"""Where each field of a cloud goes in a LAS point record: a standard dimension, a flag, or extra bytes."""

from copy import deepcopy
from dataclasses import replace

import laspy
import numpy as np

from pcfix.cloud.fields import (
    ABOVE_SURFACE,
    NORMALS,
    Fields,
    find_field,
    is_scalar,
    is_whole_within,
    scalar_columns,
    take,
    unique_name,
)
from pcfix.formats.las.header import EXTRA_BYTES, LasHeader, Record
from pcfix.formats.las.points import UNDESCRIBED, point_format_of
from pcfix.formats.streams import Output

UNCLASSIFIED, LOW_NOISE, HIGH_NOISE = (0, 1), 7, 18  # ASPRS classes
FLAGS = ("generated", "outlier", ABOVE_SURFACE)  # fields that LAS has its own way to say
MOST_EXTRA_FIELDS = 341  # their descriptors fill one VLR
EXTRA_TYPES = [np.dtype(code) for code in ("u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8")]  # from 1 on


class Dimensions:
    """The point format of a file that is being written. It is settled once, from values that span each field."""

    def __init__(self, file: Output, header: LasHeader, span: Fields, is_new: bool) -> None:
        self.old_format = point_format_of(header)
        known = list(self.old_format.dimension_names)[3:]
        self.names = {name: f"Normal{name[1].upper()}" for name in NORMALS if name not in known}  # as PDAL calls them
        self.intensity_range: tuple[float, float] | None = None
        if is_new:
            self.names |= {own: name for name in known if (own := find_field(span, name))}
            if "scan" in span and "point_source_id" not in self.names.values():
                self.names["scan"] = "point_source_id"
            self.intensity_range = intensity_range(file, span.get("intensity"))
        span = self._renamed(span)
        self.stored = [name for name in span if name in known and fits(self.old_format, name, span[name])]
        self.flags = [name for name in FLAGS if name in span and name not in self.stored and is_scalar(span[name])]
        self.header, self.point_format = with_extra_bytes(file, header, self.old_format, self._extras(span, file.lost))

    def records(self, old: np.ndarray | None, fields: Fields, count: int) -> laspy.PackedPointRecord:
        """Everything but X, Y and Z, on top of a copy of the source's records `old`, if there are any."""
        points, fields = laspy.PackedPointRecord.zeros(count, self.point_format), self._renamed(fields)
        if old is None:
            points["return_number"] = points["number_of_returns"] = np.ones(count, np.uint8)
        else:
            raw = points.array.view(np.uint8).reshape(count, points.array.itemsize)
            raw[:, : old.itemsize] = old[:, None].view(np.uint8)
        for name in self.stored:
            if not np.array_equal(present := np.asarray(points[name]), fields[name]):
                points[name] = fields[name].astype(present.dtype)
        set_flags(points, {name: fields[name] for name in self.flags})
        added = points.array.dtype.names[len(self.old_format.dtype()) :]
        for name, values in zip(added, self._extras(fields, []).values(), strict=False):
            points.array[name] = values
        return points

    def _renamed(self, fields: Fields) -> Fields:
        fields = {self.names.get(name, name): values for name, values in fields.items()}
        if self.intensity_range:
            (low, high), original = self.intensity_range, fields["intensity"]
            values = np.nan_to_num(original.astype(np.float64), posinf=0, neginf=0)
            fields["intensity"] = np.rint((values - low) * (65535 / (high - low)))
            fields[unique_name("original_intensity", fields)] = original
        return fields

    def _extras(self, fields: Fields, lost: list[str]) -> Fields:
        extras = {name: values for name, values in fields.items() if name not in (*self.stored, *self.flags)}
        return scalar_columns(extras, [*self.old_format.dimension_names, *"xyz"], lost)


def intensity_range(file: Output, intensity: np.ndarray | None) -> tuple[float, float] | None:
    """The intensities that become 0 and 65535, if they cannot be stored as they are."""
    if intensity is None or not is_scalar(intensity) or is_whole_within(intensity, 0, 65535):
        return None
    values = np.nan_to_num(intensity.astype(np.float64), posinf=0, neginf=0)
    low, high = min(values.min(), 0), max(values.max(), 1)
    file.notes.append("intensity is fitted to LAS's 0 to 65535; the extra bytes original_intensity keep its values")
    return (0, 65535) if low == 0 and 2 < high <= 65535 else (low, high)


def fits(point_format: laspy.PointFormat, name: str, values: np.ndarray) -> bool:
    """Whether the dimension of that name can hold the values."""
    dimension = point_format.dimension_by_name(name)
    if (
        values.dtype.kind not in "biuf"
        or values.shape[1:] not in [(dimension.num_elements,), ()][: 1 + (dimension.num_elements == 1)]
    ):
        return False
    if dimension.kind == laspy.DimensionKind.FloatingPoint or (
        dimension.dtype and values.dtype == dimension.dtype.base
    ):
        return True
    if dimension.is_scaled:
        offsets, scales = (
            default if own is None else own for own, default in ((dimension.offsets, 0), (dimension.scales, 1))
        )
        values = np.rint((values - offsets) / scales)
    return is_whole_within(values, dimension.min, dimension.max)


def set_flags(points: laspy.PackedPointRecord, fields: Fields) -> None:
    """Stores the fields `generated`, `outlier` and `above_surface` as LAS has them.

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


def with_extra_bytes(
    file: Output, header: LasHeader, point_format: laspy.PointFormat, columns: Fields
) -> tuple[LasHeader, laspy.PointFormat]:
    """With the columns appended to each point, and their descriptors to those that are there."""
    if not columns:
        return header, point_format
    point_format = deepcopy(point_format)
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
    records, extended = ([r for r in each if r.key != EXTRA_BYTES] for each in (header.records, header.extended))
    records.append(Record(EXTRA_BYTES[0].encode(), EXTRA_BYTES[1], descriptors, b"Extra Bytes Record"))
    return replace(header, records=records, extended=extended), point_format


def descriptor(name: str, dtype: np.dtype) -> bytes:
    return (bytes([0, 0, EXTRA_TYPES.index(dtype.newbyteorder("=")) + 1, 0]) + name.encode()).ljust(192, b"\0")
