"""Text tables: XYZ, TXT, CSV, TSV, ASC and PTS. A file is written back line for line."""

import re
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from pcfix.formats.cloud import Cloud, Source, points_from
from pcfix.formats.files import FormatError, Input, Output
from pcfix.formats.frame import Crs
from pcfix.formats.lines import (
    LINE,
    Text,
    block,
    check_width,
    join,
    numbers,
    parse,
    regular_columns,
    spliced,
    split,
    tidy,
)
from pcfix.formats.meanings import AXES, COLOURS, NORMALS, Fields, scalar_columns, take, unnamed
from pcfix.formats.precision import text_axes
from pcfix.formats.spelling import Spelling, unquoted
from pcfix.formats.table_layout import COMMENT, SPREADSHEET_ERROR, Layout, cell_pattern, cells_of, find_layout

SAMPLE_LINES = 200


@dataclass(frozen=True, eq=False, kw_only=True)
class TableSource(Source):
    text: Text
    layout: Layout
    is_regular: bool  # nothing but numbers from the first row on


def read(file: Input) -> Cloud:
    text = Text.of(file.stream.read())
    sample = first_lines(text)
    layout = find_layout(sample, file.extension)
    regular = read_regular(text, layout, sample)
    columns = regular or read_any(text, layout)
    fields = {layout.names[index]: values for index, values in columns.items() if index not in layout.axes}
    points = points_from([columns[axis] for axis in layout.axes])
    source = TableSource(
        description="text table",
        extensions=(file.extension,),
        rows=len(points),
        text=text,
        layout=layout,
        is_regular=bool(regular),
    )
    crs = Crs("longitude and latitude", in_degrees=True) if layout.in_degrees else None
    return Cloud(points, fields, crs=crs, source=source)


def first_lines(text: Text) -> list[str]:
    """Any comments and titles, and enough rows to tell the layout from."""
    first = re.search(rb'(?m)^[ \t"]*[-+.]?\d', text.data[: 1 << 20])
    limit = SAMPLE_LINES + text.data.count(b"\n", 0, first.start() if first else 0)
    return [
        line.rstrip("\r")[:20_000] for line in text.data[: 1 << 21].decode(errors="ignore").split("\n", limit)[:limit]
    ]


def read_regular(text: Text, layout: Layout, sample: list[str]) -> dict[int, np.ndarray] | None:
    """Three times faster than `read_any`, for rows of nothing but numbers. Gives None for any other file."""
    spelling = layout.spelling
    cells = cells_of(sample[layout.first_row - 1], spelling.separator)
    whole = [re.fullmatch(r"-?\d+", cell) and index not in layout.axes for index, cell in enumerate(cells)]
    if len(cells) != len(layout.names) or spelling.grouped:
        return None
    types = [np.int64 if is_whole else np.float64 for is_whole in whole]
    columns = regular_columns(text.data, types, spelling.separator, spelling.decimal_comma, layout.first_row - 1)
    if not columns or (layout.count_line and count_in(sample[layout.count_line - 1]) != len(columns[0])):
        return None
    return {index: column.to_numpy(writable=index not in layout.axes) for index, column in enumerate(columns)}


def read_any(text: Text, layout: Layout) -> dict[int, np.ndarray]:
    rows, _, counts = sort_lines(text, layout)
    for (number, line), held in zip(counts.iter_rows(), rows_after(counts, rows["number"].to_numpy()), strict=True):
        if held < count_in(line):
            raise FormatError(f"cut off: line {number} promises {count_in(line)} points, but {held} follow")
    words, spelling = words_of(text, rows, layout)
    columns = {axis: numbers(spelling.plain(words[axis]), rows["number"]) for axis in layout.axes}
    for index, column in enumerate(words):
        plain = spelling.plain(column.fill_null(""))
        if index in layout.axes or (plain == "").all():
            continue
        values = plain.cast(pl.Int64, strict=False)
        values = parse(plain) if values.null_count() else values
        columns[index] = (unquoted(column) if values.null_count() else values).to_numpy(writable=True)
    return columns


def sort_lines(text: Text, layout: Layout, is_regular: bool = False) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """The rows, all other lines, and those of the others that count the rows after them."""
    lines, number = text.lines(), pl.col("number")
    if is_regular:
        others = lines.head(layout.first_row - 1)
        return lines.slice(len(others)), others, others.filter(number == (layout.count_line or 0))
    is_other = LINE.str.contains(rf'^(?:{COMMENT}|[\s,;|"]*$)') & ~LINE.str.contains(f"^{SPREADSHEET_ERROR}")
    is_other |= number < layout.first_row
    if layout.header_line:  # files joined end to end repeat it
        is_other |= lines["line"][layout.header_line - 1] == LINE
    is_count = pl.lit(False)
    if layout.count_line:
        is_count = (number >= layout.count_line) & LINE.str.contains(r"^\s*[0-9]+[\s,;]*$")
    is_row = lines.lazy().select(~(is_other | is_count)).collect(engine="streaming").to_series()
    others = lines.filter(~is_row)
    return lines.filter(is_row), others, others.filter(is_count)


def count_in(line: str) -> int:
    return int(re.sub(r"\D", "", line)[:30])


def rows_after(counts: pl.DataFrame, row_lines: np.ndarray) -> np.ndarray:
    return np.diff(np.searchsorted(row_lines, counts["number"].to_numpy()), append=len(row_lines))


def words_of(
    text: Text, rows: pl.DataFrame, layout: Layout, is_regular: bool = False
) -> tuple[list[pl.Series], Spelling]:
    """Each column's cells as they are spelled."""
    separator, has_quotes = layout.spelling.separator, b'"' in text.data
    has_blanks = separator != " " and (b" " in text.data or (separator != "\t" and b"\t" in text.data))
    spelling = replace(layout.spelling, padded=has_quotes or has_blanks)
    types = [np.str_] * len(layout.names)
    if is_regular and (words := regular_columns(text.data, types, separator, skip=layout.first_row - 1)):
        return words, spelling
    if separator == " ":
        rows = tidy(rows)
    if has_quotes:  # a quoted cell may have the separator in it
        cut = (LINE + separator).str.replace_all(cell_pattern(separator), "$1\x1f").str.strip_suffix("\x1f")
        rows, separator = rows.with_columns(cut), "\x1f"
    words = split(rows, len(layout.names), separator)
    check_width(rows, words, layout.least, separator)
    return words[:-1], spelling


def write(file: Output, cloud: Cloud) -> None:
    source = cloud.source
    if not isinstance(source, TableSource):
        write_new(file, cloud)
        return
    layout = source.layout
    rows, others, counts = sort_lines(source.text, layout, source.is_regular)
    words, spelling = words_of(source.text, rows, layout, source.is_regular)
    if cloud.lineage is not None:
        words = block(words)[cloud.source_rows()].get_columns()
    spelling.respell_axes(words, cloud, layout.axes)
    added: Fields = {}
    for name, values in cloud.fields.items():
        if name in layout.names and layout.names.index(name) not in layout.axes and values.ndim == 1:
            words[layout.names.index(name)] = spelling.respell(words[layout.names.index(name)], values)
        else:
            added[name] = values
    if added and file.extension == ".pts":
        file.lost += added
    elif added := scalar_columns(added, layout.names, None):
        words = [column.fill_null('""' if spelling.separator == " " else "") for column in words]
        words += [spelling.spell(values) for values in added.values()]
        if layout.header_line:
            header, names = others["line"][layout.header_line - 1], [*layout.names[layout.header_width :], *added]
            longer = spelling.separator.join([header.rstrip(" "), *map(spelling.spell_text, names)])
            others = others.with_columns(LINE.replace(header, longer))
        else:
            file.notes.append(f"added from column {len(layout.names) + 1} on: {', '.join(added)}")
    if cloud.lineage is not None:
        row_lines = np.where(cloud.lineage < 0, 2**62, cloud.source_column(rows["number"].to_numpy()).astype(np.int64))
        for (number, line), count in zip(counts.iter_rows(), rows_after(counts, row_lines), strict=True):
            recounted = pl.lit(re.sub(r"\d+", str(count), line))
            others = others.with_columns(line=pl.when(pl.col("number") == number).then(recounted).otherwise(LINE))
    table = (rows["number"], join(words, spelling.separator))
    end = max(rows["number"][-1], *counts["number"], 0)
    source.text.write(file.stream, spliced(others, cloud, table, end=end))


def write_new(file: Output, cloud: Cloud) -> None:
    spelling = Spelling({".csv": ",", ".tsv": "\t"}.get(file.extension, " "))
    if file.extension == ".pts":
        header, columns = [str(len(cloud))], pts_columns(file, cloud)
    else:
        columns = scalar_columns(cloud.fields, AXES, None)
        in_degrees = cloud.metric_frame().in_degrees
        axes = ("longitude", "latitude", "z") if in_degrees else AXES
        header = [spelling.separator.join(map(spelling.spell_text, [*axes, *columns]))]
        if spelling.separator == " ":  # most readers of these expect no header, but skip a comment
            is_named = in_degrees or list(columns) != [unnamed(3 + index) for index in range(len(columns))]
            header = [f"# {header[0]}"] * is_named
    cells = [values if values.dtype.kind in "iuf" else spelling.spell(values) for values in columns.values()]
    Text().write(file.stream, block([header]), block([*text_axes(cloud), *cells]), separator=spelling.separator)


def pts_columns(file: Output, cloud: Cloud) -> Fields:
    """PTS has no names: a row is x y z, then intensity, then colours, then normals."""
    fields = dict(cloud.fields)
    intensity, colours = take(fields, ("intensity",)), take(fields, COLOURS)
    normals = take(fields, NORMALS) if colours else {}
    if colours and not intensity:
        intensity = {"intensity": np.zeros(len(cloud), np.uint8)}
    file.lost += fields
    return intensity | colours | normals
