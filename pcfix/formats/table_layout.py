"""Works out from the first lines of a text table where its rows start, how they are split and what the columns are."""

import re
from collections import Counter
from dataclasses import dataclass

from pcfix.formats.files import FormatError
from pcfix.formats.meanings import COLOURS, NORMALS, meaning_of, unique_name, unnamed
from pcfix.formats.spelling import GROUP_MARKS, Spelling

SEPARATORS = (";", "\t", "|", ",", " ")
COMMENT = r'\s*"?(?:#|//|%)'
SPREADSHEET_ERROR = r'\s*"?#(?:N/A|NV|[A-Z/0]+[!?]|#+)"?[,;\t] *"?[-+]?\d'  # starts a row, not a comment
NUMBER = re.compile(r"[+-]?((\d+([.,]\d+|\.)?|[.,]\d+)(e[+-]?\d+)?|nan|inf(inity)?)", re.IGNORECASE)
GROUPED = re.compile(rf"[+-]?\d{{1,3}}(([,{GROUP_MARKS}]\d{{3}})+\.|([.{GROUP_MARKS}]\d{{3}})+,)\d+")
UNIT = r"\s*(\(.*?\)|\[.*?\])"
AXIS_NAMES = (  # in order of preference; the last kind is in degrees
    [rf"(pos(ition)?|coord(inate)?|cartesian|point|p)?{axis}(coord(inate)?|pos|[cm]?m|ft)?" for axis in "xyz"],
    [f"points{axis}" for axis in range(3)],
    ["e|east|easting|rechtswert|ost", "n|north|northing|hochwert|nord", "z|h|el|elev|elevation|height|höhe|rl|level"],
    ["lon|long|lng|longitude", "lat|latitude", "z|h|elev|elevation|height|alt|altitude"],
)
PTS_COLUMNS = {4: ("intensity",), 6: COLOURS, 7: ("intensity", *COLOURS), 10: ("intensity", *COLOURS, *NORMALS)}


@dataclass(frozen=True)
class Layout:
    spelling: Spelling
    first_row: int  # line numbers count from 1
    header_line: int | None
    header_width: int
    count_line: int | None
    names: list[str]  # of all columns
    axes: tuple[int, ...]  # the columns of x, y and z
    least: int  # the columns that every row must have
    in_degrees: bool


def find_layout(lines: list[str], extension: str) -> Layout:
    content = {number: line for number, line in enumerate(lines, 1) if not is_comment(line)}
    shapes = Counter(shape for line in reversed(content.values()) if (shape := shape_of(line)))
    if not shapes:
        for number, line in content.items():
            if re.search(r"\d", line):
                raise FormatError(f"no x, y and z: line {number} holds no three numbers: {line[:60]!r}")
        raise FormatError("the file holds no points")
    separator, width = shapes.most_common(1)[0][0]
    cells = {number: cells_of(line, separator) for number, line in content.items()}
    first_row = next(number for number in cells if is_row(cells[number], width) or is_damaged_row(content[number]))
    rows = [row for number, row in cells.items() if number >= first_row and len(row) >= width]
    numeric = [
        2 * sum(is_number(row[i]) for row in rows) >= max(sum(row[i] != "" for row in rows), 1) for i in range(width)
    ]
    is_numbered = starts_with_point_number(rows)

    header_line, names, axes, in_degrees = find_header(lines[: first_row - 1], separator, width, is_numbered)
    header_width = len(names)
    if not axes:
        start = next((i for i in range(is_numbered, width - 2) if all(numeric[i : i + 3])), 0)
        if not all(numeric[:start][is_numbered:]) and any(re.search(r"\d[.,]\d", row[0]) for row in rows):
            start = 0  # those are coordinates in a spelling that is refused further on
        axes = (start, start + 1, start + 2)
        names = [*"xyz", *PTS_COLUMNS.get(width, ())] if extension == ".pts" and not start else []
    # A description at the end of a row is often left out.
    described = [
        len(row) for number, row in cells.items() if number >= first_row and not any(map(is_number, row[width:]))
    ]
    names += [""] * (max([width, *described]) - len(names))
    for index, name in enumerate(names):
        names[index] = unique_name(name or unnamed(index), names[:index])
    counts = [
        number for number, row in cells.items() if number < first_row and re.fullmatch(r"\d+", " ".join(row).strip())
    ]
    return Layout(
        spelling_of(rows, axes, separator),
        first_row,
        header_line,
        header_width,
        counts[-1] if counts else None,
        names,
        axes,
        least=max([*axes, *[index for index in range(width) if numeric[index] and all(row[index] for row in rows)]])
        + 1,
        in_degrees=in_degrees,
    )


def cells_of(line: str, separator: str) -> list[str]:
    if separator == " ":
        return [cell.strip('"') for cell in re.findall(r'"[^"]*"|\S+', line)]
    cells = re.findall(cell_pattern(separator), line + separator)
    return [cell.strip(' \t"') for cell in cells]


def cell_pattern(separator: str) -> str:
    """One cell, which may be quoted, and the separator after it."""
    blanks = "" if separator == " " else " *"
    return rf'({blanks}"(?:[^"]|"")*"{blanks}|[^{separator}]*)[{separator}]'


def is_comment(line: str) -> bool:
    return bool(re.match(COMMENT, line) and not re.match(SPREADSHEET_ERROR, line))


def is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or GROUPED.fullmatch(cell))


def spelling_of(rows: list[list[str]], axes: tuple[int, ...], separator: str) -> Spelling:
    coordinates = [row[axis] for row in rows for axis in axes if axis < len(row)]
    if grouped := next((cell for cell in coordinates if GROUPED.fullmatch(cell)), None):
        return Spelling(separator, decimal_comma=grouped.rstrip("0123456789").endswith(","), grouped=True)
    for cells in (coordinates, [cell for row in rows for cell in row]):
        if marks := {mark for cell in cells if is_number(cell) for mark in ".," if mark in cell}:
            return Spelling(separator, decimal_comma=marks == {","})
    return Spelling(separator)


def shape_of(line: str) -> tuple[str, int] | None:
    """The separator and the number of cells, if the line could be a row."""
    for separator in SEPARATORS:
        cells = cells_of(line, separator) if separator in line or separator == " " else []
        run_together = any(len(words := re.split("[ \t]+", cell)) > 1 and all(map(is_number, words)) for cell in cells)
        if sum(map(is_number, cells)) >= 3 and not run_together:
            return separator, len(cells)
    return None


def is_row(cells: list[str], width: int) -> bool:
    return len(cells) >= width and sum(map(is_number, cells)) >= max(2, min(3, len(cells) - 2))


def is_damaged_row(line: str) -> bool:
    """It must be refused, not skipped as if it were a title."""
    words = [word for word in re.split(r'[\s;|,"]+', line) if word]
    return len(words) > 1 and is_number(words[0]) and (sum(map(is_number, words)) > 1 or "." in words[0])


def starts_with_point_number(rows: list[list[str]]) -> bool:
    """Surveyors' files, and tables saved with their index, count the rows before the coordinates."""
    if len(rows) < 3 or len(rows[0]) < 4 or not all(re.fullmatch(r"\d{1,18}", row[0]) for row in rows):
        return False
    are_distinct = len({row[0] for row in rows}) == len(rows)
    return are_distinct and all(any(re.fullmatch(r"[+-]?\d*[.,]\d+", row[i]) for row in rows) for i in (1, 2, 3))


def find_header(
    preamble: list[str], separator: str, width: int, is_numbered: bool
) -> tuple[int | None, list[str], tuple[int, ...], bool]:
    """Its line number, its names, the columns of x, y and z, and whether they are in degrees."""
    refusal = None
    for number, line in reversed(list(enumerate(preamble, 1))):
        is_remark, line = is_comment(line), re.sub(rf"^{COMMENT}+\s*(\w+:\s)?", "", line)
        for mark in dict.fromkeys([separator, *SEPARATORS]):
            names = cells_of(re.sub(UNIT, lambda unit: unit[1].replace(" ", ""), line) if mark == " " else line, mark)
            names = ["", *names] if is_numbered and len(names) == width - 1 else names
            kinds = [[find_column(pattern, names) for pattern in patterns] for patterns in AXIS_NAMES]
            for kind, found in enumerate(kinds):
                axes = tuple(column for column in found if column is not None)
                # A sentence such as "# the x y z of site 4" is no header.
                if len(axes) == 3 and max(axes) < width and (len(names) <= width or mark == separator != " "):
                    return number, names, axes, kind == len(kinds) - 1
            is_partly_known = any(column is not None for column in kinds[0]) or "intensity" in map(meaning_of, names)
            if mark == separator and len(names) == width and not is_remark and all(names[1:]):
                refusal = f"line {number}: {line[:80]!r}" if mark != " " or is_partly_known else refusal
    if refusal:
        raise FormatError(f"no x, y and z among the column names, so name them that way ({refusal})")
    return None, [], (), False


def find_column(pattern: str, names: list[str]) -> int | None:
    plain = [re.sub(r"[\W_]", "", re.sub(UNIT, "", name.lower())) for name in names]
    exact_first = sorted(range(len(names)), key=lambda index: len(plain[index]))
    return next((index for index in exact_first if re.fullmatch(pattern, plain[index])), None)
