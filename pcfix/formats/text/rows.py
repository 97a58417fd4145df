"""The rows of a text table whose layout is known, as numbers or as they were typed."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from pcfix.formats.streams import FormatError
from pcfix.formats.text.cells import COMMENT, COUNT, SPREADSHEET_ERROR, cell_pattern, cells_of
from pcfix.formats.text.encoding import readable
from pcfix.formats.text.layout import Layout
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

WORD = r"[^\W\d][\w.-]*"  # such as a surveyor's code; it needs no quotes, and starts no comment


def read_regular(text: Text, layout: Layout, sample: list[str]) -> dict[int, np.ndarray] | None:
    """Three times faster than `read_any`, for rows of numbers and bare words. Gives None for any other file."""
    number_format = layout.number_format
    cells = cells_of(sample[layout.first_row - 1], number_format.separator)
    whole = [re.fullmatch(r"-?\d+", cell) and index not in layout.axes for index, cell in enumerate(cells)]
    if len(cells) != len(layout.names) or number_format.grouped or layout.totals:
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
    if not columns:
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


def read_any(text: Text, layout: Layout, rows: pl.DataFrame, notes: list[str]) -> dict[int, np.ndarray]:
    """The columns that are not empty, by their numbers. The rows' tails count as one more."""
    words, number_format = words_of(text, rows, layout)
    columns = {axis: numbers(number_format.plain(words[axis]), rows["number"]) for axis in layout.axes}
    if len(words) > len(layout.names):
        if not layout.has_tails:
            check_long_rows(rows, layout, words[-1], [columns[axis] for axis in layout.axes])
        columns[len(layout.names)] = unquoted(words.pop()).to_numpy(writable=True)
    for index, column in enumerate(words):
        plain = number_format.plain(column.fill_null(""))
        if index in layout.axes or (plain == "").all():
            continue
        values = plain.cast(pl.Int64, strict=False)
        values = parse(plain) if values.null_count() else values
        if 0 < values.null_count() <= (plain != "").sum() // 100 and index > max(layout.axes):  # damage, not labels
            row, count = int(values.is_null().arg_true()[0]), values.null_count()
            cell = f"{readable(column[row])[:40]!r}" + f", like {count - 1} more," * (count > 1)
            notes.append(f"line {rows['number'][row]}: {cell} is no number, so {layout.names[index]} is NaN there")
            values = values.fill_null(np.nan)
        columns[index] = (unquoted(column) if values.null_count() else values).to_numpy(writable=True)
    return dict(sorted(columns.items()))


def check_long_rows(rows: pl.DataFrame, layout: Layout, tails: pl.Series, axes: list[np.ndarray]) -> None:
    """In an even table, a longer row may be two rows, or have a number cut in two. It must lie among the others."""
    width, is_long, separator = len(layout.names), tails.is_not_null().to_numpy(), layout.number_format.separator
    extra = (tails.str.count_matches(separator, literal=True) + 1).fill_null(0).to_numpy()
    wrong = is_long & (extra >= width - 1) & tails.str.contains(r"^[^a-zA-Z]*$").fill_null(False).to_numpy()
    for values in axes:
        if len(usual := values[~is_long & np.isfinite(values)]):
            wrong |= is_long & (np.abs(values - (usual.min() + usual.max()) / 2) > np.ptp(usual))
    if wrong.any():
        row = int(wrong.argmax())
        raise FormatError(f"line {rows['number'][row]}: expected {width} values, found {width + extra[row]}")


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
    if layout.totals:
        is_other |= LINE.str.contains(layout.totals)
    is_count = pl.lit(False)
    if layout.count_line:
        is_count = (number >= layout.count_line) & LINE.str.contains(f"^{COUNT}$")
    is_row = lines.lazy().select(~(is_other | is_count)).collect(engine="streaming").to_series()
    others = lines.filter(~is_row)
    return lines.filter(is_row), others, others.filter(is_count)


def count_in(line: str) -> int:
    return int(re.sub(r"\D", "", line)[:30])


def words_of(
    text: Text, rows: pl.DataFrame, layout: Layout, is_regular: bool = False
) -> tuple[list[pl.Series], NumberFormat]:
    """Each column's cells as they were typed, and then the rows' tails, if any has one."""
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
    check_width(rows, words[:-1], layout.least, separator)
    tails = words.pop()
    if (has_tail := (tails.str.strip_chars(separator + " ") != "").fill_null(False)).any():
        words.append(tails.set(~has_tail, None).str.replace_all(separator, number_format.separator, literal=True))
    return words, number_format
