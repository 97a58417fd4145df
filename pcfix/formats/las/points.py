"""The point records of a LAS file, plain or compressed."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import BinaryIO

import laspy
import lazrs
import numpy as np
from laspy.vlrs.known import ExtraBytesVlr

from pcfix.cloud.fields import unique_name
from pcfix.formats.las.header import COMPRESSED, EXTRA_BYTES, LASZIP, Header, Record, write_around
from pcfix.formats.streams import FormatError, Input, Output, cut_off

POINTS_PER_READ = 1 << 21  # memory follows the points that are there, not those that the header promises
UNDESCRIBED = "ExtraBytes"


def point_format_of(header: Header) -> laspy.PointFormat:
    fields, descriptors = header.fields(), ExtraBytesVlr()
    try:
        point_format = laspy.PointFormat(int(fields["point_format"]) & 0x3F)
        if fields["point_size"] > point_format.size:
            descriptors.parse_record_data(header.find(EXTRA_BYTES) or b"")
        for extra in descriptors.type_of_extra_dims():
            extra.name = unique_name(
                extra.name or "unnamed", [*point_format.dimension_names, *point_format.dtype().names]
            )
            point_format.add_extra_dimension(extra)
        if (left_over := int(fields["point_size"]) - point_format.size) > 0:
            kind = laspy.DimensionKind.UnsignedInteger
            point_format.dimensions.append(laspy.DimensionInfo(UNDESCRIBED, kind, 8 * left_over, left_over, False))
        if point_format.dtype().itemsize != fields["point_size"]:
            raise ValueError(f"{fields['point_size']} bytes a point are too few for its fields")
    except (laspy.LaspyException, ValueError, TypeError) as error:
        raise FormatError(f"unknown point format or extra bytes: {error}") from error
    return point_format


def read_points(file: Input, header: Header, dtype: np.dtype) -> np.ndarray:
    rows = POINTS_PER_READ if header.fields()["point_format"] & COMPRESSED else max(header.count, 1)
    blocks = [block.view(np.uint8) for block in point_blocks(file, header, dtype, rows)]
    return (blocks[0] if len(blocks) == 1 else np.concatenate([np.zeros(0, np.uint8), *blocks])).view(dtype)


def point_blocks(file: Input, header: Header, dtype: np.dtype, rows: int) -> Iterator[np.ndarray]:
    """The records, so many at a time. The stream must be at the first."""
    fields, sizes = header.fields(), (min(rows, header.count - start) for start in range(0, header.count, rows))
    if not fields["point_format"] & COMPRESSED or not header.count:
        room = int(fields["extended_start"]) - int(fields["points_start"])
        if header.extended and 0 < room < header.count * dtype.itemsize:
            raise cut_off(header.count, "points", room // dtype.itemsize)
        file.check_holds(dtype.itemsize, header.count, "points")
        yield from (file.records(dtype, size) for size in sizes)
        return
    settings = header.find(LASZIP) or b""
    try:
        is_chunked = check_chunks(file, header, lazrs.LazVlr(settings), dtype)
        decompressor = (lazrs.ParLasZipDecompressor if is_chunked else lazrs.LasZipDecompressor)(file.stream, settings)
        for size in sizes:
            decompressor.decompress_many(block := np.zeros(size * dtype.itemsize, np.uint8))
            yield block.view(dtype)
    except BaseException as error:
        if not isinstance(error, lazrs.LazrsError) and type(error).__name__ != "PanicException":
            raise
        raise FormatError(f"the compressed points are cut off or damaged ({error})") from error


def check_chunks(file: Input, header: Header, settings: lazrs.LazVlr, dtype: np.dtype) -> bool:
    """Refuses a table of chunks that lazrs would trust with its memory. Says whether there are several chunks."""
    if settings.item_size() != dtype.itemsize:
        raise FormatError("the header is damaged: its point size is not that of the compressed points")
    if settings.record_data()[0] == 1:  # the oldest compressor has no chunks
        return False
    start, size = file.stream.tell(), file.remaining()
    table = int.from_bytes(file.stream.read(8), "little", signed=True)
    if table == -1:  # written to a pipe, so the table's place comes last
        file.stream.seek(start + size - 8)
        table = int.from_bytes(file.stream.read(8), "little", signed=True)
    if not start < table <= start + size - 8:
        raise cut_off(header.count, "points", "fewer")
    file.stream.seek(table + 4)
    if int.from_bytes(file.stream.read(4), "little") > size:
        raise FormatError("the table of compressed chunks is damaged")
    file.stream.seek(start)
    chunks = lazrs.read_chunk_table(file.stream, settings)
    file.stream.seek(start)
    if sum(points for points, _ in chunks) < header.count or sum(length for _, length in chunks) > size:
        raise cut_off(header.count, "points", "fewer")
    return len(chunks) > 1 and max(points for points, _ in chunks) <= header.count


def write_points(file: Output, header: Header, fields: np.ndarray, blocks: Iterable[laspy.PackedPointRecord]) -> None:
    """Writes the whole file, from one block or more. COPC's index would not match the new chunks, so it is left out."""
    kept = [
        [r for r in records if r.key != LASZIP and r.key[0] != "copc"] for records in (header.records, header.extended)
    ]
    header, first, returns = replace(header, records=kept[0], extended=kept[1]), next(blocks := iter(blocks)), []
    fields["point_format"], fields["point_size"], settings = first.point_format.id, first.array.itemsize, None
    if file.extension == ".laz":
        settings = lazrs.LazVlr.new_for_compression(first.point_format.id, first.point_format.num_extra_bytes)
        header.records.append(Record(LASZIP[0].encode(), LASZIP[1], bytes(settings.record_data()), b"lazrs"))
        fields["point_format"] |= COMPRESSED

    def counted(points: laspy.PackedPointRecord) -> memoryview:
        returns.append(np.bincount(np.asarray(points["return_number"]), minlength=16))
        return points.array.view(np.uint8).data

    start = file.stream.write(write_around(header, fields, 0)[0])  # holds the place until the counts are known
    write_bodies(file.stream, map(counted, chain([first], blocks)), settings)
    count, by_return = np.sum(returns), np.sum(returns, axis=0)[1:]
    if fields["minor"] < 4 or fields["legacy_count"]:
        fields["legacy_count"], fields["legacy_by_return"] = count, by_return[:5]
    fields["count"], fields["by_return"] = count, by_return
    before, after = write_around(header, fields, file.stream.seek(0, os.SEEK_END) - start)
    file.stream.write(after)
    file.stream.seek(0)
    file.stream.write(before)


def write_bodies(stream: BinaryIO, bodies: Iterable[memoryview], settings: lazrs.LazVlr | None) -> None:
    if settings is None:
        stream.writelines(bodies)
        return
    try:
        compressor = lazrs.ParLasZipCompressor(stream, settings)
        for body in bodies:
            compressor.compress_many(body)
        compressor.done()
    except lazrs.LazrsError as error:  # which is what the stream's own errors become
        raise FormatError(f"the compressed points could not be stored; is the disk full? ({error})") from error
