"""Works out from a sample of a text table where its rows start, how they are split and what the columns are."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from pcfix.cloud.fields import COLOURS, NORMALS, meaning_of, unique_name, unnamed
from pcfix.formats.coherence import Column, aliases_of, coordinate_start, degree_order
from pcfix.formats.columns import DEGREES, LETTERS, UNIT, Axes, named_axes, plain_name
from pcfix.formats.streams import FormatError
from pcfix.formats.text.cells import (
    COMMENT,
    COUNT,
    SEPARATORS,
    TOTAL,
    cells_of,
    is_comment,
    is_number,
    number_format_of,
    shape_of,
    value_of,
)
from pcfix.formats.text.encoding import readable
from pcfix.formats.text.number_format import NumberFormat
from pcfix.formats.text.sample import Sample

PLACEHOLDER = re.compile(r"(v|var|col|column|field|spalte)?[ _]?\d*", re.IGNORECASE)  # a name that says nothing
CUSTOMARY_COLUMNS: dict[str, dict[int, tuple[str, ...]]] = {  # after x, y and z, by extension and width
    ".pts": {4: ("intensity",), 6: COLOURS, 7: ("intensity", *COLOURS), 10: ("intensity", *COLOURS, *NORMALS)},
    ".xyzn": {6: NORMALS},
    ".xyzrgb": {6: COLOURS},
}
ESRI_GRID = re.compile(r"(?is)\s*n(cols|rows)\s+\d+\s+n(cols|rows)\s+\d+")


@dataclass(frozen=True)
class Layout:
    """How a table is laid out. Lines count from 1, and columns from 0."""

    number_format: NumberFormat
    first_row: int
    header_line: int | None
    header_width: int
    count_line: int | None
    names: list[str]  # of all columns
    axes: tuple[int, ...]  # the columns of x, y and z
    in_degrees: bool
    least: int  # the columns that every row must have
    has_tails: bool  # rows usually go on after the columns, each for as long as it likes
    totals: str | None  # a pattern for lines that sum up the rows
    aliases: dict[str, str]
    notes: tuple[str, ...]

    @property
    def tail(self) -> str:
        """The name of the field that holds what follows the columns."""
        return unique_name("tail", self.names)


class RowShape(NamedTuple):
    separator: str
    width: int  # the usual number of cells; the least if rows are uneven
    widths: int  # how many different ones are usual


class HeaderLine(NamedTuple):
    line: int | None
    names: list[str]
    axes: Axes | None


class Rows(NamedTuple):
    """The sample's rows, and what stands before them."""

    shape: RowShape
    first_row: int
    header: HeaderLine
    count_line: int | None
    cells: list[list[str]]
    texts: list[tuple[str, ...]]  # the same by column, as far as all rows go
    columns: list[Column | None]


def find_layout(sample: Sample, extension: str, given: tuple[str, ...] | None = None) -> Layout:
    """`given` are the user's names for the columns, which settle where x, y and z are."""
    if ESRI_GRID.match("\n".join(sample.head[:5])):
        raise FormatError("an ESRI grid, which is a raster; gdal_translate -of XYZ turns it into points")
    totals = TOTAL if re.match(TOTAL, sample.last) else None
    rows = find_rows(sample, totals, must_name_axes=not given)
    axes, note = (named_axes(given), None) if given else find_axes(rows)
    assert axes is not None
    names, has_tails = find_names(rows, axes, extension, given)
    nameless = {
        name: column.values if column else np.array(rows.texts[index])
        for index, (name, column) in enumerate(zip(names, rows.columns, strict=False))
        if index > max(axes.columns) and name == unnamed(index)
    }
    full = [index for index, column in enumerate(rows.columns) if column and all(rows.texts[index])]
    return Layout(
        number_format=number_format_of(rows.cells, axes.columns, rows.shape.separator),
        first_row=rows.first_row,
        header_line=rows.header.line,
        header_width=len(rows.header.names),
        count_line=rows.count_line,
        names=names,
        axes=axes.columns,
        in_degrees=axes.in_degrees,
        least=1 + max([*axes.columns, *(full if rows.shape.widths == 1 else [])]),
        has_tails=has_tails,
        totals=totals,
        aliases=aliases_of(nameless),
        notes=(*[f"{note}; --columns says otherwise"] * bool(note), *total_note(sample.last) * bool(totals)),
    )


def find_rows(sample: Sample, totals: str | None, must_name_axes: bool) -> Rows:
    lines = [*sample.head, *sample.further]
    content = {
        n: line for n, line in enumerate(lines, 1) if not is_comment(line) and not (totals and re.match(totals, line))
    }
    head = {number: line for number, line in content.items() if number <= len(sample.head)}
    separator, width, _ = shape = usual_shape(head, content, sample.last)
    cells = {number: cells_of(line, separator) for number, line in content.items()}
    starts = list(
        islice((n for n in cells if is_row(cells[n], shape) or is_damaged_row(content[n], cells[n], width)), 10)
    )
    is_pandas = separator != " " and is_pandas_header([cells[number] for number in starts])
    first_row = starts[1] if is_pandas else starts[0]
    rows = [
        row for number, row in cells.items() if number >= first_row and len(row) >= width and any(map(is_number, row))
    ]
    texts = list(zip(*rows, strict=False))[:width]
    columns = [column_of(text) for text in texts]
    header = find_header(lines[: starts[0] - 1], shape, is_counter(columns[0], texts[0]), must_name_axes)
    if is_pandas and not header.axes:
        header = HeaderLine(starts[0], ["" if name.isdigit() else name for name in cells[starts[0]]], None)
    count_line = max((n for n in cells if n < first_row and re.fullmatch(COUNT, content[n])), default=None)
    return Rows(shape, first_row, header, count_line, rows, texts, columns)


def find_axes(rows: Rows) -> tuple[Axes, str | None]:
    """By the header or else by the numbers, with a note if the reading was not obvious."""
    axes, note = rows.header.axes, None
    if axes is None:
        # A first cell that is no number, among coordinates, is damage and must be refused. It is no label.
        is_damaged = not rows.columns[0] and any(value_of(cell)[1] for cell in rows.texts[0])
        start, is_obvious = (0, True) if is_damaged else coordinate_start(rows.columns)
        axes = Axes((start, start + 1, start + 2))
        note = None if is_obvious else f"x, y and z were taken from columns {start + 1} to {start + 3}"
    triple = [column for axis in axes.columns if axis < rows.shape.width and (column := rows.columns[axis])]
    says_unit = any(re.search(r"[(\[_ ]([cm]?m|ft)\b", name) for name in rows.header.names[axes.columns[0] :][:1])
    if not (axes.in_degrees or says_unit) and len(triple) == 3 and (order := degree_order(triple)):
        axes = Axes((axes.columns[order[0]], axes.columns[order[1]], axes.columns[2]), in_degrees=True)
        note = "longitude, latitude and height were taken from columns {}, {} and {}".format(*np.add(axes.columns, 1))
    return axes, note


def find_names(rows: Rows, axes: Axes, extension: str, given: tuple[str, ...] | None) -> tuple[list[str], bool]:
    """A name for each column, and whether rows usually have tails after those."""
    names, (_, width, widths) = list(given or rows.header.names), rows.shape
    if widths > 2 and not given:  # the name of a list, such as TRACK[], is that of the tail
        names = names[: next((index for index, name in enumerate(names) if "[]" in name), len(names))]
    extra = [row[width:] for row in rows.cells]
    has_tails = widths > 2 and any(is_number(cell) for cells in extra for cell in cells)
    widest = max([width, *[width + len(cells) for cells in extra if widths > 1 or not any(map(is_number, cells))]])
    if given and len(given) > widest:
        raise FormatError(f"--columns names {len(given)} columns, but its rows have {widest}")
    if not names and max(axes.columns) == 2 and extension in CUSTOMARY_COLUMNS:
        names = [*"xyz", *CUSTOMARY_COLUMNS[extension].get(widest, ())]
    count = widest if not has_tails else len(names) if len(names) > 3 else width
    names += [""] * (max(count, max(axes.columns) + 1) - len(names))
    for index, name in enumerate(names):
        names[index] = unique_name(name or unnamed(index), names[:index])
    return names, has_tails


def with_total(layout: Layout, line: str) -> Layout:
    """For a last line that turned out to hold the sums of the columns."""
    return replace(
        layout, totals="^" + re.sub(r"([.+*?^$()\[\]{}|\\])", r"\\\1", line), notes=(*layout.notes, *total_note(line))
    )


def total_note(line: str) -> list[str]:
    return [f"the line {readable(line)[:40]!r} sums up the rows, and is no point"]


def usual_shape(head: dict[int, str], content: dict[int, str], last: str) -> RowShape:
    shapes = Counter(shape for line in reversed(head.values()) if (shape := shape_of(line)))
    if not shapes:
        for number, line in head.items():
            if re.search(r"\d", line):
                raise FormatError(f"no x, y and z: line {number} holds no three numbers: {readable(line)[:60]!r}")
        raise FormatError("the file holds no points")
    separator, width = shapes.most_common(1)[0][0]
    lines = [line for line in content.values() if line.strip()]
    rows = [
        cells_of(line, separator) for line in lines[: -1 if lines[-1].strip() == last.strip() else None]
    ]  # it may be cut off
    kinds = Counter(tuple(map(is_number, row[:3])) for row in rows if sum(map(is_number, row)) >= 3)
    kind = next(iter(kinds.most_common(1)), [()])[0]  # titles with numbers in them start differently
    widths = Counter(
        len(row) for row in rows if sum(map(is_number, row)) >= 3 and tuple(map(is_number, row[:3])) == kind
    )
    odd = widths.total() - widths[width]
    if odd < 2 or odd < widths.total() / 20:
        return RowShape(separator, width, 1)
    return RowShape(separator, min(widths), len(widths))


def column_of(cells: tuple[str, ...]) -> Column | None:
    """None for a column of text."""
    if 2 * sum(map(is_number, cells)) < max(sum(map(bool, cells)), 1):
        return None
    values, decimals = np.array([value_of(cell) for cell in cells]).T
    return Column(values, float(np.quantile(decimals, 0.75, method="higher")))


def is_counter(column: Column | None, cells: tuple[str, ...]) -> bool:
    """Tables that are saved with their index leave it out of the header."""
    return column is not None and all(map(str.isdigit, cells)) and len(set(cells)) == len(cells)


def is_row(cells: list[str], shape: RowShape) -> bool:
    numbers, is_longer = sum(map(is_number, cells[: shape.width])), any(map(is_number, cells[shape.width :]))
    return (
        len(cells) >= shape.width and numbers >= max(2, min(3, shape.width - 2)) and (shape.widths > 1 or not is_longer)
    )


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


def find_header(preamble: list[str], shape: RowShape, is_numbered: bool, must_name_axes: bool) -> HeaderLine:
    """The last line before the rows that names x, y and z, in a comment or not."""
    separator, width, widths = shape
    other = None
    for number, line in reversed(list(enumerate(map(readable, preamble), 1))):
        is_remark, line = is_comment(line), re.sub(rf"^{COMMENT}+\s*(\w+:\s)?", "", line)
        for mark in dict.fromkeys([separator, *SEPARATORS]):
            names = cells_of(re.sub(UNIT, lambda unit: unit[1].replace(" ", ""), line) if mark == " " else line, mark)
            lacks_index = is_numbered and len(names) == width - 1 and not is_remark and widths == 1
            names = ["", *names] if lacks_index else names
            # A sentence such as "# all x y z in metres" is no header, but names may have spaces in them.
            is_whole = len(names) == width or (mark != " " and (mark == separator or widths > 1))
            may_be_header = is_whole or not (is_remark and is_numbered)
            if may_be_header and (axes := named_axes(names)) and max(axes.columns) < (width if is_whole else 3):
                return HeaderLine(number, names if is_whole or len(names) < width else names[:3], axes)
            plain = [plain_name(name) for name in names]
            is_partly_known = any(re.fullmatch("|".join([*LETTERS, *DEGREES[:2]]), name) for name in plain)
            is_named = all(names[1:]) and not all(map(PLACEHOLDER.fullmatch, names))
            lacks_z = named_axes([*names, "z", "z1"]) is not None
            if mark == separator and len(names) == width and (lacks_z or not is_remark) and is_named:
                is_header = mark != " " or is_partly_known or "intensity" in map(meaning_of, names)
                other = HeaderLine(number, names, None) if is_header else other
    if other and other.line and must_name_axes:
        told = f"line {other.line}: {readable(preamble[other.line - 1])[:80]!r}"
        raise FormatError(f"no x, y and z among the column names ({told}); name them that way, or use --columns")
    return other or HeaderLine(None, [], None)
