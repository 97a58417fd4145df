"""Column names, from a table's header or from `--columns`, and which of them are the coordinates."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pcfix.errors import UsageError

UNIT = r"\s*(\(.*?\)|\[.*?\])"
PREFIX, SUFFIX = "pos(ition)?|coord(inate)?s?|cartesian|points?|p", r"coord(inate)?|pos|[cm]?m|ft"
HEIGHT = "z|h|el|elev|elevation|height|höhe|hoehe|rl|level|alt|altitude|depth"
LETTERS = [rf"({PREFIX})?{axis}({SUFFIX})?" for axis in "xyz"]
DEGREES = ["(lon|long|lng|longitude)(deg|dd)?", "(lat|latitude)(deg|dd)?", f"({HEIGHT})(m|ft)?"]
AXIS_NAMES = (  # in order of preference
    LETTERS,
    [*LETTERS[:2], DEGREES[2]],
    [rf"(points|({PREFIX})?([cm]?m)?xyz|{PREFIX})([cm]?m)?{index}" for index in range(3)],  # ParaView's Points:0
    ["(e|east|easting|rechtswert|ost)(m|ft)?", "(n|north|northing|hochwert|nord)(m|ft)?", DEGREES[2]],
    DEGREES,
    [rf"({PREFIX})?{axis}\d({SUFFIX})?" for axis in "xyz"],  # the first of several returns
)
NOT_COORDINATES = re.compile(r"n|nor|norm|normals?|[vd]|.*(vel|acc|gyro|rot|std|sigma|err|scale|dir|normal).*")


class Axes(NamedTuple):
    """Where a table keeps its coordinates."""

    columns: tuple[int, ...]  # of x, y and z, counted from 0
    in_degrees: bool = False


def column_names(columns: str | Sequence[str] | None) -> tuple[str, ...] | None:
    """Checks and splits the value of `--columns`. A column called _ gets the empty name, and stays unnamed."""
    if columns is None:
        return None
    words = [word.strip() for word in (columns.split(",") if isinstance(columns, str) else columns)]
    names = tuple("" if word == "_" else word for word in words)
    if named_axes(names) is None:
        raise UsageError(f"--columns {','.join(words)}: name x, y and z, or lon, lat and z, as in id,x,y,z,intensity")
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise UsageError(f"--columns {','.join(words)}: {twice[0]} is named twice; call a column _ to leave it unnamed")
    return names


def named_axes(names: Sequence[str]) -> Axes | None:
    """The columns whose names say that they are x, y and z, or None."""
    plain = [plain_name(name) for name in names]
    for patterns in AXIS_NAMES:
        found = [column for pattern in patterns if (column := find_column(pattern, plain)) is not None]
        if len(found) == 3:
            return Axes(tuple(found), patterns is DEGREES)
    # Any other three names that differ only in x, y and z, such as "Scan X", unless there are several such.
    triples = [
        tuple(plain.index(name) for name in triple)
        for first in plain
        for place in re.finditer("x", first)
        for triple in [[first[: place.start()] + axis + first[place.end() :] for axis in "xyz"]]
        if set(triple) <= set(plain) and not NOT_COORDINATES.fullmatch(first[: place.start()] + first[place.end() :])
    ]
    return Axes(triples[0]) if len(triples) == 1 else None


def plain_name(name: str) -> str:
    """In lower case, without punctuation, and without a unit in brackets."""
    return re.sub(r"[\W_]", "", re.sub(UNIT, "", re.sub(r"\[(\d)\]", r"\1", name.lower())))


def find_column(pattern: str, plain: Sequence[str]) -> int | None:
    shortest_first = sorted(range(len(plain)), key=lambda index: len(plain[index]))
    return next((index for index in shortest_first if re.fullmatch(pattern, plain[index])), None)
