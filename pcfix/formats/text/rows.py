"""The rows of a text table whose layout is known, as numbers or as they are spelled."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from pcfix.formats.streams import FormatError
from pcfix.formats.text.layout import COMMENT, COUNT, SPREADSHEET_ERROR, Layout, cell_pattern, cells_of
from pcfix.formats.text.lines import (
    LINE,
    Text,
    check_width,
    numbers,
    parse,
    regular_columns,
    split,
    tidy,
)
from pcfix.formats.text.number_format import NumberFormat, unquoted

SAMPLE_LINES = 200
WORD = r"[^\W\d][\w.-]*"  # such as a surveyor's code; it needs no quotes, and starts no comment


def first_lines(text: Text) -> list[str]:
    """Any comments and titles, and enough rows to tell the layout from."""
    first = re.search(rb'(?m)^[ \t"]*[-+.]?\d', text.data[: 1 << 20])
    limit = SAMPLE_LINES + text.data.count(b"\n", 0, first.start() if first else 0)
    return [
        line.rstrip("\r")[:20_000] for line in text.data[: 1 << 21].decode(errors="ignore").split("\n", limit)[:limit]
    ]


def read_regular(text: Text, layout: Layout, sample: list[str]) -> dict[int, np.ndarray] | None:
    """Three times faster than `read_any`, for rows of numbers and bare words. Gives None for any other file."""
    number_format = layout.number_format
    cells = cells_of(sample[layout.first_row - 1], number_format.separator)
    whole = [re.fullmatch(r"-?\d+", cell) and index not in layout.axes for index, cell in enumerate(cells)]
    if len(cells) != len(layout.names) or number_format.grouped:
        return None
    types = [np.int64 if is_whole else np.float64 for is_whole in whole]
    is_word = [bool(re.fullmatch(WORD, cell)) and bool(parse(pl.Series([cell])).null_count()) for cell in cells]
    if any(is_word[axis] for axis in layout.axes):
        return None
    kinds = [np.str_ if word else dtype for word, dtype in zip(is_word, types, strict=True)]
    columns = regular_columns(
        text.data, kinds, number_format.separator, number_format.decimal_comma, layout.first_row - 1
    )
    if not all(columns[index].str.contains(f"^{WORD}$").all() for index in np.flatnonzero(is_word) if columns):
        return None
    promised = count_in(sample[layout.count_line - 1]) if layout.count_line and not layout.is_part else None
    if not columns or promised not in (None, len(columns[0])):
        return None
    return {index: column.to_numpy(writable=index not in layout.axes) for index, column in enumerate(columns)}


def compacted(text: Text, layout: Layout) -> Text:
    """Without the blanks that align columns, and without empty lines at the end."""
    *preamble, body = text.data.split(b"\n", layout.first_row - 1)
    if layout.number_format.separator == " ":
        letters = np.frombuffer(body.replace(b"\t", b" "), np.uint8)
        keep = letters != ord(" ")
        keep[1:] |= letters[:-1] > ord(" ")
        body = letters[keep].tobytes().replace(b" \n", b"\n").replace(b" \r", b"\r")
    return replace(text, data=b"\n".join([*preamble, body.rstrip(b" \r\n")]))


def read_any(text: Text, layout: Layout) -> dict[int, np.ndarray]:
    rows, _, counts = sort_lines(text, layout)
    for (number, line), held in zip(counts.iter_rows(), rows_after(counts, rows["number"].to_numpy()), strict=True):
        if held < count_in(line) and not layout.is_part:
            raise FormatError(f"cut off: line {number} promises {count_in(line)} points, but {held} follow")
    words, number_format = words_of(text, rows, layout)
    columns = {axis: numbers(number_format.plain(words[axis]), rows["number"]) for axis in layout.axes}
    for index, column in enumerate(words):
        plain = number_format.plain(column.fill_null(""))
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
        is_count = (number >= layout.count_line) & LINE.str.contains(f"^{COUNT}$")
    is_row = lines.lazy().select(~(is_other | is_count)).collect(engine="streaming").to_series()
    others = lines.filter(~is_row)
    return lines.filter(is_row), others, others.filter(is_count)


def count_in(line: str) -> int:
    return int(re.sub(r"\D", "", line)[:30])


def rows_after(counts: pl.DataFrame, row_lines: np.ndarray) -> np.ndarray:
    return np.diff(np.searchsorted(row_lines, counts["number"].to_numpy()), append=len(row_lines))


def words_of(
    text: Text, rows: pl.DataFrame, layout: Layout, is_regular: bool = False
) -> tuple[list[pl.Series], NumberFormat]:
    """Each column's cells as they are spelled."""
    separator, has_quotes = layout.number_format.separator, b'"' in text.data
    has_blanks = separator != " " and (b" " in text.data or (separator != "\t" and b"\t" in text.data))
    number_format = replace(layout.number_format, padded=has_quotes or has_blanks)
    types = [np.str_] * len(layout.names)
    if is_regular and (words := regular_columns(text.data, types, separator, skip=layout.first_row - 1)):
        return words, number_format
    if separator == " ":
        rows = tidy(rows)
    if has_quotes and rows["line"].str.contains(rf'(^|[{separator}]) *"([^"]|"")*[{separator}]').any():
        cut = (LINE + separator).str.replace_all(cell_pattern(separator), "$1\x1f").str.strip_suffix("\x1f")
        rows, separator = rows.with_columns(cut), "\x1f"
    words = split(rows, len(layout.names), separator)
    check_width(rows, words, layout.least, separator)
    return words[:-1], number_format
