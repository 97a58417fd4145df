"""Works out from the first lines of a text table where its rows start, how they are split and what the columns are."""

import re
from collections import Counter
from dataclasses import dataclass

from pcfix.cloud.fields import COLOURS, NORMALS, meaning_of, unique_name, unnamed
from pcfix.formats.columns import named_axes
from pcfix.formats.streams import FormatError
from pcfix.formats.text.number_format import GROUP_MARKS, NumberFormat

SEPARATORS = (";", "\t", "|", ",", " ")
COMMENT = r'\s*"?(?:#|//|%)'
SPREADSHEET_ERROR = r'\s*"?#(?:N/A|NV|[A-Z/0]+[!?]|#+)"?[,;\t] *"?[-+]?\d'  # starts a row, not a comment
COUNT = r"\s*[0-9]+[\s,;]*"
NUMBER = re.compile(r"[+-]?((\d+([.,]\d+|\.)?|[.,]\d+)(e[+-]?\d+)?|nan|inf(inity)?)", re.IGNORECASE)
GROUPED = re.compile(rf"[+-]?\d{{1,3}}(([,{GROUP_MARKS}]\d{{3}})+\.|([.{GROUP_MARKS}]\d{{3}})+,)\d+")
UNIT = r"\s*(\(.*?\)|\[.*?\])"
LETTERS = [rf"(pos(ition)?|coord(inate)?|cartesian|point|p)?{axis}(coord(inate)?|pos|[cm]?m|ft)?" for axis in "xyz"]
HEIGHT = "z|h|el|elev|elevation|height|höhe|rl|level|alt|altitude|depth"
AXIS_NAMES = (  # in order of preference; the last kind is in degrees
    LETTERS,
    [*LETTERS[:2], HEIGHT],
    [f"points{index}" for index in range(3)],
    ["e|east|easting|rechtswert|ost", "n|north|northing|hochwert|nord", HEIGHT],
    ["lon|long|lng|longitude", "lat|latitude", HEIGHT],
)
PLACEHOLDER = re.compile(r"(v|var|col|column|field|spalte)?[ _]?\d*", re.IGNORECASE)  # a name that says nothing
PTS_COLUMNS = {4: ("intensity",), 6: COLOURS, 7: ("intensity", *COLOURS), 10: ("intensity", *COLOURS, *NORMALS)}


@dataclass(frozen=True)
class Layout:
    number_format: NumberFormat
    first_row: int  # line numbers count from 1
    header_line: int | None
    header_width: int
    count_line: int | None
    names: list[str]  # of all columns
    axes: tuple[int, ...]  # the columns of x, y and z
    least: int  # the columns that every row must have
    in_degrees: bool
    is_part: bool = False  # of a longer file, so a line that counts rows may count some that are not here


def find_layout(lines: list[str], extension: str, given: tuple[str, ...] | None = None) -> Layout:
    content = {number: line for number, line in enumerate(lines, 1) if not is_comment(line)}
    separator, width = usual_shape(content)
    cells = {number: cells_of(line, separator) for number, line in content.items()}
    starts = [
        number
        for number in cells
        if is_row(cells[number], width) or is_damaged_row(content[number], cells[number], width)
    ]
    is_pandas = separator != " " and is_pandas_header([cells[number] for number in starts])
    first_row = starts[1] if is_pandas else starts[0]
    rows = [row for number, row in cells.items() if number >= first_row and len(row) >= width]
    columns = list(zip(*rows, strict=False))[:width]
    numeric = [2 * sum(map(is_number, column)) >= max(sum(map(bool, column)), 1) for column in columns]
    is_numbered = starts_with_point_number(columns)

    if given and (found := named_axes(given)):
        if len(given) > width:
            raise FormatError(f"--columns names {len(given)} columns, but its rows have {width}")
        header_line, names, (axes, in_degrees) = None, list(given), found
    else:
        header_line, names, axes, in_degrees = find_header(lines[: starts[0] - 1], separator, width, is_numbered)
    if is_pandas and not axes:
        header_line, names = starts[0], ["" if name.isdigit() else name for name in cells[starts[0]]]
    header_width = len(names)
    if not axes:
        start = next((i for i in range(is_numbered, width - 2) if all(numeric[i : i + 3])), 0)
        if any(re.search(r"\d[.,]\d", cell) for cell in columns[0]):
            start = 0  # no label, but a coordinate; if it is no number it must be refused
        axes = (start, start + 1, start + 2)
        names = [*"xyz", *PTS_COLUMNS.get(width, ())] if extension == ".pts" and not start else names
    # A description at the end of a row is often left out.
    widest = max([width, *[len(row) for row in rows if not any(map(is_number, row[width:]))]])
    names += [""] * (widest - len(names))
    for index, name in enumerate(names):
        names[index] = unique_name(name or unnamed(index), names[:index])
    least = 1 + max([*axes, *[index for index, column in enumerate(columns) if numeric[index] and all(column)]])
    counts = [number for number in cells if number < first_row and re.fullmatch(COUNT, content[number])]
    count_line, number_format = max(counts, default=None), spelling_of(rows, axes, separator)
    return Layout(number_format, first_row, header_line, header_width, count_line, names, axes, least, in_degrees)


def usual_shape(content: dict[int, str]) -> tuple[str, int]:
    shapes = Counter(shape for line in reversed(content.values()) if (shape := shape_of(line)))
    if shapes:
        return shapes.most_common(1)[0][0]
    for number, line in content.items():
        if re.search(r"\d", line):
            raise FormatError(f"no x, y and z: line {number} holds no three numbers: {line[:60]!r}")
    raise FormatError("the file holds no points")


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


def spelling_of(rows: list[list[str]], axes: tuple[int, ...], separator: str) -> NumberFormat:
    coordinates = [row[axis] for row in rows for axis in axes if axis < len(row)]
    if grouped := next((cell for cell in coordinates if GROUPED.fullmatch(cell)), None):
        return NumberFormat(separator, decimal_comma=grouped.rstrip("0123456789").endswith(","), grouped=True)
    for cells in (coordinates, [cell for row in rows for cell in row]):
        if marks := {mark for cell in cells if is_number(cell) for mark in ".," if mark in cell}:
            return NumberFormat(separator, decimal_comma=marks == {","})
    return NumberFormat(separator)


def shape_of(line: str) -> tuple[str, int] | None:
    """The separator and the number of cells, if the line could be a row."""
    for separator in SEPARATORS:
        cells = cells_of(line, separator) if separator in line or separator == " " else []
        run_together = any(len(words := re.split("[ \t]+", cell)) > 1 and all(map(is_number, words)) for cell in cells)
        if sum(map(is_number, cells)) >= 3 and not run_together:
            return separator, len(cells)
    return None


def is_row(cells: list[str], width: int) -> bool:
    numbers = sum(map(is_number, cells[:width]))
    return len(cells) >= width and numbers >= max(2, min(3, width - 2)) and not any(map(is_number, cells[width:]))


def is_pandas_header(rows: list[list[str]]) -> bool:
    """pandas calls unnamed columns 0,1,2, and writes every coordinate after that with a decimal point."""
    axes = slice(1, 4) if rows[0][:1] == [""] else slice(3)
    has_points = all("." in cell for row in rows[1:10] for cell in row[axes])
    return len(rows) > 1 and rows[0][axes] == ["0", "1", "2"] and has_points


def is_damaged_row(line: str, cells: list[str], width: int) -> bool:
    """It must be refused, not skipped as if it were a title."""
    words = [word for word in re.split(r'[\s;|,"]+', line) if word]
    if len(cells) == width and sum(is_number(cell) and not cell.isdigit() for cell in cells) > 1:
        return True
    return len(words) > 1 and is_number(words[0]) and (sum(map(is_number, words)) > 1 or "." in words[0])


def starts_with_point_number(columns: list[tuple[str, ...]]) -> bool:
    """Surveyors' files, and tables saved with their index, count the rows before the coordinates."""
    if len(columns) < 4 or len(set(columns[0])) < max(len(columns[0]), 3) or not all(map(str.isdigit, columns[0])):
        return False
    return all(any(re.fullmatch(r"[+-]?\d*[.,]\d+", cell) for cell in column) for column in columns[1:4])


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
                # A sentence such as "# all x y z in metres" is no header, but names may have spaces in them.
                is_whole = len(names) == width or mark == separator != " "
                if len(axes) == 3 and max(axes) < (width if is_whole else 3):
                    return number, names if is_whole or len(names) < width else names[:3], axes, kind == len(kinds) - 1
            is_partly_known = any(column is not None for column in kinds[0]) or "intensity" in map(meaning_of, names)
            is_named = all(names[1:]) and not all(map(PLACEHOLDER.fullmatch, names))
            if mark == separator and len(names) == width and not is_remark and is_named:
                refusal = f"line {number}: {line[:80]!r}" if mark != " " or is_partly_known else refusal
    if refusal:
        raise FormatError(f"no x, y and z among the column names, so name them that way ({refusal})")
    return None, [], (), False


def find_column(pattern: str, names: list[str]) -> int | None:
    plain = [re.sub(r"[\W_]", "", re.sub(UNIT, "", name.lower())) for name in names]
    exact_first = sorted(range(len(names)), key=lambda index: len(plain[index]))
    return next((index for index in exact_first if re.fullmatch(pattern, plain[index])), None)
