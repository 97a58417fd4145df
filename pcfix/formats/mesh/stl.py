"""STL, binary or text. Each corner of each triangle is a point, as in the file."""

from collections.abc import Iterator

import numpy as np

from pcfix.cloud import Cloud, Source, points_from
from pcfix.formats.streams import FormatError, Input

TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])


def read(file: Input) -> Iterator[Cloud]:
    start = file.stream.read(512)
    # Binary files may begin with "solid" too, but their count of triangles has a zero byte.
    is_text = start.removeprefix(b"\xef\xbb\xbf").lstrip()[:5].lower() == b"solid" and b"\0" not in start
    if is_text:
        file.stream.seek(0)
        points = read_text(file)
    elif len(start) < 84:
        raise FormatError("not an STL file, or cut off within its header")
    else:
        file.stream.seek(84)
        points = file.records(TRIANGLE, int.from_bytes(start[80:84], "little"), "triangles")["corners"].reshape(-1, 3)
    source = Source(description=f"STL, {'ascii' if is_text else 'binary'}")
    yield Cloud(points, faces=np.arange(len(points)).reshape(-1, 3), source=source)


def read_text(file: Input) -> np.ndarray:
    from pcfix.formats.text.lines import LINE, Text, columns_of, filled, tidy

    lines = tidy(filled(Text.of(file.stream.read()).lines()))
    corners = lines.filter(LINE.str.contains("(?i)^vertex ")).with_columns(LINE.str.slice(len("vertex ")))
    if not lines["line"][-1].lower().replace(" ", "").startswith("endsolid"):
        raise FormatError(f"cut off: line {lines['number'][-1]} is the last, and is not endsolid")
    if len(corners) % 3:
        raise FormatError(f"its {len(corners)} corners do not make whole triangles")
    return points_from(columns_of(corners, [np.float64] * 3))
