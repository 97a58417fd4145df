"""The point records of a LAS file, plain or compressed."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace

import laspy
import numpy as np
from laspy.vlrs.known import ExtraBytesVlr

from pcfix.cloud.fields import unique_name
from pcfix.formats.las import laz
from pcfix.formats.las.header import COMPRESSED, EXTRA_BYTES, LASZIP, LasHeader, Record, write_around
from pcfix.formats.streams import FormatError, Input, Output, cut_off

UNDESCRIBED = "ExtraBytes"


def point_format_of(header: LasHeader) -> laspy.PointFormat:
    fields, descriptors = header.fields(), ExtraBytesVlr()
    try:
        point_format = laspy.PointFormat(int(fields["point_format"]) & 0x3F)
        if fields["point_size"] > point_format.size:
            descriptors.parse_record_data(header.find(EXTRA_BYTES) or b"")
        for extra in descriptors.type_of_extra_dims():
            extra.name = unique_name(
                extra.name or "unnamed", [*point_format.dimension_names, *point_format.dtype().names]
            )
            if not extra.type.itemsize or (extra.scales is not None and not np.all(extra.scales)):
                raise ValueError(f"the record that describes {extra.name} is damaged")
            point_format.add_extra_dimension(extra)
        if (left_over := int(fields["point_size"]) - point_format.size) > 0:
            kind = laspy.DimensionKind.UnsignedInteger
            point_format.dimensions.append(laspy.DimensionInfo(UNDESCRIBED, kind, 8 * left_over, left_over, False))
        if point_format.dtype().itemsize != fields["point_size"]:
            raise ValueError(f"{fields['point_size']} bytes a point are too few for its fields")
    except (laspy.LaspyException, ValueError, TypeError, ArithmeticError) as error:
        raise FormatError(f"unknown point format or extra bytes: {error}") from error
    return point_format


def point_blocks(file: Input, header: LasHeader, dtype: np.dtype, rows: int) -> Iterator[np.ndarray]:
    """The records, `rows` at a time. The stream must be at the first. The header's count is checked before any."""
    fields, count = header.fields(), header.count
    sizes = (min(rows, count - start) for start in range(0, count, max(rows, 1)))
    if fields["point_format"] & COMPRESSED:
        yield from laz.decompressed(file, header, dtype, sizes)
        return
    start = int(fields["points_start"])
    later = [
        int(place)
        for place in (fields["extended_start"], fields["waveform_start"])
        if header.extended and place > start
    ]
    if later and min(later) - start < count * dtype.itemsize:
        raise cut_off(count, "points", (min(later) - start) // dtype.itemsize)
    file.skip(dtype.itemsize, count, "points")
    file.check_ends(dtype.itemsize, count, end=min(later, default=None))
    file.stream.seek(start)
    yield from (file.records(dtype, size) for size in sizes)


def write_points(
    file: Output,
    header: LasHeader,
    fields: np.ndarray,
    point_format: laspy.PointFormat,
    blocks: Iterable[laspy.PackedPointRecord],
) -> int:
    """Writes the whole file, and gives its count. COPC's index would not match the new chunks, so it is left out."""
    kept = [
        [r for r in records if r.key != LASZIP and r.key[0] != "copc"] for records in (header.records, header.extended)
    ]
    header, returns = replace(header, records=kept[0], extended=kept[1]), np.zeros(16, np.int64)
    fields["point_format"], fields["point_size"] = point_format.id, point_format.size
    if file.extension == ".laz":
        header.records.append(Record(LASZIP[0].encode(), LASZIP[1], laz.settings_for(point_format), b"lazrs"))
        fields["point_format"] |= COMPRESSED

    def counted(points: laspy.PackedPointRecord) -> laspy.PackedPointRecord:
        returns[:] += np.bincount(np.asarray(points["return_number"]), minlength=16)
        return points

    start = file.stream.write(write_around(header, fields, 0)[0])  # holds the place until the counts are known
    if file.extension == ".laz":
        laz.compress(file.stream, point_format, map(counted, blocks))
    else:
        file.stream.writelines(counted(points).array.view(np.uint8).data for points in blocks)
    count, by_return = int(returns.sum()), returns[1:]
    if fields["minor"] < 4 or fields["legacy_count"]:
        fields["legacy_count"], fields["legacy_by_return"] = count, by_return[:5]
    fields["count"], fields["by_return"] = count, by_return
    before, after = write_around(header, fields, file.stream.seek(0, os.SEEK_END) - start)
    file.stream.write(after)
    file.stream.seek(0)
    file.stream.write(before)
    return count
