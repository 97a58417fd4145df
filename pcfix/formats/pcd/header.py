"""The header of a PCD file."""

from dataclasses import dataclass, field, replace
from typing import BinaryIO

import numpy as np

from pcfix.cloud.fields import unique_name
from pcfix.formats.records import Typed
from pcfix.formats.streams import FormatError, whole_number
from pcfix.formats.text.encoding import decode, encode, readable

TYPES = {(code[0].upper(), code[1]): np.dtype(code) for code in "f4 f8 i1 i2 i4 i8 u1 u2 u4 u8".split()}  # noqa: SIM905
NO_POSE = (0, 0, 0, 1, 0, 0, 0)
NEW_HEADER = ["# .PCD v0.7 - Point Cloud Data file format", "VERSION 0.7", "FIELDS", "SIZE", "TYPE", "COUNT"]
NEW_HEADER += ["WIDTH", "HEIGHT", "VIEWPOINT 0 0 0 1 0 0 0", "POINTS", "DATA binary"]


@dataclass
class PcdHeader:
    lines: list[str]
    encoding: str = "binary"
    types: dict[str, np.dtype] = field(default_factory=dict)  # padding is called _, __2, __3
    counts: dict[str, int] = field(default_factory=dict)
    height: int = 1
    width: int = 0


def read_header(stream: BinaryIO) -> PcdHeader:
    lines, entries = list[str](), dict[str, list[str]]()
    while "DATA" not in entries:
        if not (raw := stream.readline(1 << 20)) or b"\0" in raw or len(lines) > 10_000:
            raise FormatError("not a PCD file, or cut off: the header has no DATA line")
        lines.append(decode(raw).removeprefix("\ufeff").rstrip("\r\n"))
        key, *values = lines[-1].split() or [""]
        entries[key.upper()] = values
    header = PcdHeader(lines, " ".join(entries["DATA"]).lower())
    if header.encoding not in ("ascii", "binary", "binary_compressed"):
        raise FormatError(f"line {len(lines)}: unknown kind of DATA, {header.encoding[:40]!r}")
    names = entries.get("FIELDS") or entries.get("COLUMNS", [])
    defaults = {"TYPE": "F", "SIZE": "4", "COUNT": "1"}
    kinds, sizes, counts = (entries.get(key, [default] * len(names)) for key, default in defaults.items())
    if not names or not len(names) == len(kinds) == len(sizes) == len(counts):
        raise FormatError("FIELDS, SIZE, TYPE and COUNT must each have one entry a field")
    for name, kind, size, count in zip(names, kinds, sizes, counts, strict=True):
        if (kind.upper(), size) not in TYPES or whole_number(count, f"the COUNT of {name}") > 1 << 16:
            raise FormatError(f"field {name} has an unknown TYPE, SIZE or COUNT: {kind} {size} {count}")
        if not int(count):  # PCL writes padding of no length
            continue
        name = unique_name(readable(name), header.types)
        header.types[name], header.counts[name] = TYPES[kind.upper(), size], int(count)
    sides = {key: whole_number(" ".join(entries[key]), key) for key in ("WIDTH", "HEIGHT", "POINTS") if key in entries}
    header.height, header.width = sides.get("HEIGHT", 1), sides.get("WIDTH", 0)
    if header.height * header.width != sides.get("POINTS", header.height * header.width):
        if header.height * header.width:
            raise FormatError(f"the header promises {sides['POINTS']} points, but {header.width} x {header.height}")
        header.height, header.width = 1, sides["POINTS"]
    return header


def viewpoint(header: PcdHeader) -> np.ndarray | None:
    """The sensor's position and its rotation as w, x, y, z. None if the line cannot be read."""
    poses = [line.split()[1:] for line in header.lines if line.upper().startswith("VIEWPOINT")]
    try:
        return np.array(poses[0] if poses else NO_POSE, np.float64).reshape(7)
    except ValueError:
        return None


def is_padding(name: str) -> bool:
    return name.rstrip("0123456789") in ("_", "__")


def record_type(header: PcdHeader, with_padding: bool = True) -> np.dtype:
    names = [name for name in header.types if with_padding or not is_padding(name)]
    if sum(header.counts.values()) > 1 << 20:
        raise FormatError("the header promises more than a million values a point")
    shapes = {name: (count,) if count > 1 else () for name, count in header.counts.items()}
    return np.dtype([(name, header.types[name].newbyteorder("<"), shapes[name]) for name in names])


def write_header(stream: BinaryIO, header: PcdHeader, columns: Typed, grid: tuple[int, int]) -> None:
    entries = {
        "FIELDS": ["_" if is_padding(name) else name for name in columns],
        "SIZE": [dtype.itemsize for _, dtype in columns.values()],
        "TYPE": [dtype.kind.upper() for _, dtype in columns.values()],
        "COUNT": [values.shape[1] if values.ndim > 1 else 1 for values, _ in columns.values()],
        "WIDTH": [grid[1]],
        "HEIGHT": [grid[0]],
        "POINTS": [grid[0] * grid[1]],
    }
    new = {key: " ".join([key, *map(str, values)]) for key, values in entries.items()}  # type: ignore[call-overload]
    keys = ["".join(line.upper().replace("COLUMNS", "FIELDS").split()[:1]) for line in header.lines]
    if any(key not in keys for key in new):  # PCL wants them in order
        own = dict(zip(keys, header.lines, strict=True))
        comments = [line for line in header.lines if line.startswith("#")] or NEW_HEADER[:1]
        entries_in_order = [own.get("VIEWPOINT", line) if line.startswith("VIEWPOINT") else line for line in NEW_HEADER]
        write_header(
            stream, replace(header, lines=[*comments, *entries_in_order[1:-1], header.lines[-1]]), columns, grid
        )
        return
    stream.write(encode("".join(new.get(key, line) + "\n" for key, line in zip(keys, header.lines, strict=True))))
