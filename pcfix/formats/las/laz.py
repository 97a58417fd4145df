"""LAZ compression, through lazrs."""

import struct
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, BinaryIO

import laspy
import lazrs
import numpy as np

from pcfix.formats.las.header import LASZIP, LasHeader
from pcfix.formats.streams import FormatError, Input, cut_off, surplus

POINTS_PER_CALL = 1 << 21  # memory follows the points that are there, and Ctrl-C waits for no more than these
POINTWISE, CHUNKED, LAYERED = 1, 2, 3  # LASzip's compressors
ONE_ENDLESS_CHUNK = struct.pack("<I", 2**32 - 2)
READ_AHEAD = 8  # bytes; the arithmetic decoder needs a chunk's last few for its last point


@contextmanager
def lazrs_calls(failure: str) -> Iterator[Callable[..., Any]]:
    """Calls lazrs on a thread of its own. On the main one it would catch Ctrl-C, and report it as a failed write."""
    try:
        with ThreadPoolExecutor(1) as thread:
            yield lambda function, *arguments: thread.submit(function, *arguments).result()
    except BaseException as error:
        is_panic = type(error).__name__ == "PanicException"
        if not is_panic and not isinstance(error, lazrs.LazrsError):
            raise
        if is_panic or "not supported" in str(error) or "unknown" in str(error):
            failure = "lazrs cannot decode this kind of LAZ; decompress it with laszip or PDAL first"
        raise FormatError(f"{failure} ({error})") from error


def decompressed(file: Input, header: LasHeader, dtype: np.dtype, sizes: Iterable[int]) -> Iterator[np.ndarray]:
    """Blocks of records of the given sizes. The stream must be at the first point."""
    record = header.find(LASZIP) or b""
    if record[:1] == bytes([POINTWISE]):  # LASzip 1.2 has no chunks, and lazrs panics on the chunk size that it states
        record = record[:12] + ONE_ENDLESS_CHUNK + record[16:]
    with lazrs_calls("the compressed points are cut off or damaged") as call:
        if (settings := lazrs.LazVlr(record)).item_size() != dtype.itemsize:
            raise FormatError("the header is damaged: its point size is not that of the compressed points")
        is_parallel = record[0] != POINTWISE and call(check_chunks, file, header.count, settings)
        decompressor = call(
            lazrs.ParLasZipDecompressor if is_parallel else lazrs.LasZipDecompressor, file.stream, record
        )
        for size in sizes:
            blocks = []
            for start in range(0, size, POINTS_PER_CALL):
                blocks.append(np.zeros(min(POINTS_PER_CALL, size - start) * dtype.itemsize, np.uint8))
                call(decompressor.decompress_many, blocks[-1])
            whole, blocks = blocks[0] if len(blocks) == 1 else np.concatenate(blocks), []
            yield whole.view(dtype)


def check_chunks(file: Input, count: int, settings: lazrs.LazVlr) -> bool:
    """Refuses a table of chunks that does not hold `count` points. Says whether they can be decoded in parallel."""
    start, size = file.stream.tell(), file.remaining()
    table = int.from_bytes(file.stream.read(8), "little", signed=True)
    if table == -1:  # written to a pipe, so the table's place comes last
        file.stream.seek(start + size - 8)
        table = int.from_bytes(file.stream.read(8), "little", signed=True)
    if not start < table <= start + size - 8:
        raise cut_off(count, "points", "fewer")
    file.stream.seek(table + 4)
    if int.from_bytes(file.stream.read(4), "little") > size:
        raise FormatError("the table of compressed chunks is damaged")
    file.stream.seek(start)
    chunks = lazrs.read_chunk_table(file.stream, settings)
    if sum(points for points, _ in chunks) < count or sum(length for _, length in chunks) > size:
        raise cut_off(count, "points", "fewer")
    if holds_more(file, count, settings, chunks, start + 8):
        raise surplus(count, "points", "more")
    file.stream.seek(start)
    return len(chunks) > 1 and max(points for points, _ in chunks) <= count


def holds_more(file: Input, count: int, settings: lazrs.LazVlr, chunks: list[tuple[int, int]], start: int) -> bool:
    """Whether the chunks, each a number of points and of bytes, hold more than `count` points."""
    if settings.uses_variable_size_chunks():
        return sum(points for points, _ in chunks) > count
    size = settings.item_size()
    while chunks and chunks[-1][1] < size:  # some writers end with an empty chunk
        chunks = chunks[:-1]
    if not chunks or (in_last := count - sum(points for points, _ in chunks[:-1])) <= 0:
        return bool(chunks)
    file.stream.seek(start + sum(length for _, length in chunks[:-1]))
    if settings.record_data()[0] == LAYERED:  # such a chunk states its count, after its first point
        return int.from_bytes(file.stream.read(size + 4)[size:], "little") > in_last
    if in_last >= chunks[-1][0] or chunks[-1][1] <= size + READ_AHEAD or in_last > POINTS_PER_CALL:
        return False
    shortened, points = file.stream.read(chunks[-1][1] - READ_AHEAD), bytearray(in_last * size)
    try:  # if the counted points can be decoded without the chunk's end, others follow them
        lazrs.decompress_points_with_chunk_table(
            shortened, bytes(settings.record_data()), points, [(in_last, len(shortened))]
        )
    except lazrs.LazrsError:
        return False
    return True


def settings_for(point_format: laspy.PointFormat) -> bytes:
    """The data of the VLR that tells readers how the points are compressed."""
    return bytes(lazrs.LazVlr.new_for_compression(point_format.id, point_format.num_extra_bytes).record_data())


def compress(stream: BinaryIO, point_format: laspy.PointFormat, blocks: Iterable[laspy.PackedPointRecord]) -> None:
    channels: set[int] = set()
    with lazrs_calls("the compressed points could not be stored; is the disk full?") as call:
        compressor = call(lazrs.ParLasZipCompressor, stream, lazrs.LazVlr(settings_for(point_format)))
        for points in blocks:
            if point_format.id >= 9:
                channels.update(np.unique(np.asarray(points["scanner_channel"])).tolist())
            if len(channels) > 1:
                raise FormatError("lazrs corrupts the waveform fields of several scanner channels; write .las instead")
            for start in range(0, len(points), POINTS_PER_CALL):
                call(compressor.compress_many, points.array[start : start + POINTS_PER_CALL].view(np.uint8).data)
        call(compressor.done)
