"""About how many points a file holds, told without reading it."""

import re
from pathlib import Path

import numpy as np

from pcfix.formats.streams import Input, open_input

PROBES, PROBE_BYTES = 16, 1 << 14
STATED = {  # where a header gives the count
    ".ply": rb"(?im)^element\s+(?:vertex|vertices|point)\s+(\d+)",
    ".pcd": rb"(?im)^POINTS\s+(\d+)",
    ".off": rb"OFF\s+(\d+)",
    ".npy": rb"'shape': \((\d+), ?(?:\d{0,2})\)",
}
BYTES_A_POINT = {".bin": 16, ".e57": 24, ".stl": 100, ".npy": 24}  # typical


def estimated_points(path: Path) -> int:
    """For formats that cannot be read in chunks. A header's count is believed only as far as the size allows."""
    with open_input(path, path.suffix.lower()) as file:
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
