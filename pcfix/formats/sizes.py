"""How large a file's cloud is, and whether it can be read in chunks, told without reading it."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pcfix.formats.registry import FORMATS, LAS, TABLE
from pcfix.formats.streams import Input, open_input

PROBES, PROBE_BYTES = 16, 1 << 14
STATED = {  # where a header gives the count
    ".pcd": rb"(?im)^POINTS\s+(\d+)",
    ".off": rb"OFF\s+(\d+)",
    ".npy": rb"'shape': \((\d+), ?(?:\d{0,2})\)",
}
BYTES_A_POINT = {".bin": 16, ".e57": 24, ".stl": 100, ".npy": 24}  # typical


class Size(NamedTuple):
    points: int  # for text an estimate
    bytes: int  # uncompressed
    why_whole: str | None  # what keeps the file from being read in chunks


def size_of(path: Path) -> Size:
    with open_input(path, path.suffix.lower()) as file:
        size, format = file.remaining(), FORMATS[file.extension]
        why_whole: str | None = f"{file.extension} input"
        if format is LAS:
            from pcfix.formats.las.header import read_header
            from pcfix.formats.las.points import point_blocks, point_format_of

            dtype = point_format_of(header := read_header(file)).dtype()
            next(point_blocks(file, header, dtype, 1), None)  # refuses a count that the file does not hold
            return Size(header.count, header.count * dtype.itemsize, None)
        if file.extension == ".ply":
            from pcfix.formats.ply import header as ply_header
            from pcfix.formats.ply import reader as ply

            found = ply_header.read_header(file.stream)
            return Size(min(found.elements[ply.vertex_index(found)].count, size), size, ply.why_whole(found))
        if format.reader == TABLE.reader:
            from pcfix.formats.text import reader as table

            why_whole = table.why_whole(file)
        return Size(estimated_points(file), size, why_whole)


def estimated_points(file: Input) -> int:
    """A header's count is believed only as far as the size allows."""
    size = file.remaining()
    if file.extension in STATED and (stated := re.search(STATED[file.extension], file.stream.read(PROBE_BYTES))):
        return min(int(stated[1][:19]), size)
    file.stream.seek(0)
    if file.extension in BYTES_A_POINT:
        return size // BYTES_A_POINT[file.extension]
    return lines_in(file, b"\nv " if file.extension == ".obj" else None)


def lines_in(file: Input, start: bytes | None = None) -> int:
    """From probes spread over the file, which is left at its first byte."""
    size, probes = file.remaining(), []
    for place in np.linspace(0, size, PROBES, endpoint=False, dtype=np.int64):
        file.stream.seek(int(place))
        probes.append(file.stream.read(PROBE_BYTES))
    file.stream.seek(0)
    text = b"".join(probes)
    return size * (text.count(start) if start else max(text.count(b"\n"), text.count(b"\r"))) // len(text)
