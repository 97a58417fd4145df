"""Text files as columns: lines, their words and their numbers, all at once with polars.

A frame of lines has the columns `number`, counted from 1 in the file, and `line`.
"""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import BinaryIO, Self

import numpy as np
import polars as pl

from pcfix.cloud import Cloud
from pcfix.cloud.lists import Lists
from pcfix.formats.streams import FormatError
from pcfix.formats.text.encoding import byte_order_mark, decode, encode, readable

LINE = pl.col("line")
NOT_A_NUMBER = r"(?i)^(|na|#?n/a|null|none|[+-]?nan\(\w*\)|[+-]?1\.#(qnan|ind)0*)$"
LINES_PER_WRITE = 1 << 19


@dataclass(frozen=True)
class Text:
    """A file's text as UTF-8, with what is needed to write it as it was."""

    data: bytes = b""
    mark: bytes = b""  # its byte-order mark, if any
    newline: str = "\n"

    @classmethod
    def of(cls, data: bytes) -> Self:
        mark = byte_order_mark(data)
        data = decode(data.removeprefix(mark), mark).encode()
        if b"\0" in data:
            line = data.count(b"\n", 0, data.index(b"\0")) + 1
            raise FormatError(f"line {line}: binary data where text should be")
        newline = found.group().decode() if (found := re.search(rb"\r*\n|\r", data)) else "\n"
        if newline not in ("\n", "\r\n"):
            data = data.replace(newline.encode(), b"\n")
        return cls(data.removesuffix(b"\x1a"), mark, newline)

    def lines(self, first_number: int = 1, limit: int | None = None) -> pl.DataFrame:
        lines = pl.read_csv(
            self.data or b"\n",
            separator="\0",
            has_header=False,
            quote_char=None,
            schema={"line": pl.String},
            n_rows=limit,
        )
        return lines.fill_null("").with_row_index("number", first_number)

    def write(self, stream: BinaryIO, *blocks: pl.DataFrame, separator: str = " ", starts_file: bool = True) -> None:
        """Writes each row of the blocks as a line."""
        if self.mark and starts_file:
            stream.write(self.mark)
        for block in blocks:
            for piece in block.iter_slices(LINES_PER_WRITE):
                buffer = io.BytesIO()
                options = {"separator": separator, "line_terminator": self.newline, "quote_style": "never"}
                piece.write_csv(buffer, include_header=False, **options)  # type: ignore[call-overload]
                data = buffer.getvalue()
                stream.write(data if data.isascii() and not self.mark else encode(data.decode(), self.mark))


def block(columns: Sequence[np.ndarray | pl.Series | list[str]]) -> pl.DataFrame:
    return pl.DataFrame([pl.Series(str(index), column) for index, column in enumerate(columns)])


def tidy(lines: pl.DataFrame) -> pl.DataFrame:
    """With single spaces between words and none around them."""
    stripped = lines.lazy().with_columns(LINE.str.strip_chars()).collect(engine="streaming")
    if not stripped["line"].str.contains("  |\t").any():
        return stripped
    return stripped.lazy().with_columns(LINE.str.replace_all(r"[ \t]{2,}|\t", " ")).collect(engine="streaming")


def filled(lines: pl.DataFrame) -> pl.DataFrame:
    return lines.filter(LINE.str.contains(r"^\s*$").not_())


def uncommented(lines: pl.DataFrame) -> pl.DataFrame:
    return tidy(filled(lines.lazy().with_columns(LINE.str.replace("#.*", "")).collect(engine="streaming")))


def split(lines: pl.DataFrame, width: int, separator: str = " ") -> list[pl.Series]:
    """The first `width` words of each line, null where it has fewer, and then the rest of the line."""
    words = lines.lazy().select(LINE.str.splitn(separator, width + 1).struct.unnest())
    return words.collect(engine="streaming").get_columns()


def check_width(lines: pl.DataFrame, words: list[pl.Series], least: int, separator: str = " ") -> None:
    """Refuses lines with fewer than `least` words."""
    _refuse_width(lines.filter(words[least - 1].is_null()), least, separator)


def _refuse_width(wrong: pl.DataFrame, expected: int, separator: str = " ") -> None:
    for number, line in wrong.head(1).iter_rows():
        raise FormatError(f"line {number}: expected {expected} values, found {line.count(separator) + 1}")


def parse(words: pl.Series, dtype: np.dtype | type = np.float64) -> pl.Series:
    """The numbers, with null for words that are none."""
    values = words.cast(polars_type(dtype), strict=False)
    if values.null_count() == words.null_count():
        return values
    floats = words.cast(pl.Float64, strict=False)
    if values.dtype.is_float():
        return floats.set(words.str.contains(NOT_A_NUMBER).fill_null(False), np.nan).cast(values.dtype)
    return values.zip_with(
        values.is_not_null(), floats.set(floats != floats.round(), None).cast(values.dtype, strict=False)
    )


def numbers(words: pl.Series, line_numbers: pl.Series | np.ndarray, dtype: np.dtype | type = np.float64) -> np.ndarray:
    values = parse(words, dtype)
    if values.null_count():
        row = int(values.is_null().arg_true()[0])
        wanted = "a number" if values.dtype.is_float() else f"a whole number that fits {np.dtype(dtype).name}"
        cause = "too few values" if words[row] is None else f"{readable(words[row])[:40]!r} is not {wanted}"
        raise FormatError(f"line {line_numbers[row]}: {cause}")
    return values.to_numpy(writable=True)


def regular_columns(
    data: bytes, types: Sequence[np.dtype | type], separator: str = " ", decimal_comma: bool = False, skip: int = 0
) -> list[pl.Series] | None:
    """The fast way, for lines of nothing but values with one separator between them. None for any other text."""
    try:
        columns = pl.read_csv(
            data,
            has_header=False,
            separator=separator,
            decimal_comma=decimal_comma,
            quote_char=None,
            skip_lines=skip,
            schema={str(index): polars_type(dtype) for index, dtype in enumerate(types)},
        ).get_columns()
    except pl.exceptions.PolarsError:
        return None
    return None if any(column.null_count() for column in columns) else columns


def polars_type(dtype: np.dtype | type) -> pl.DataType:
    return pl.Series(np.empty(0, dtype)).dtype


def columns_of(lines: pl.DataFrame, types: Sequence[np.dtype | type]) -> list[np.ndarray]:
    """Lines that each hold exactly one number of each type."""
    buffer = io.BytesIO()
    is_padded = lines["line"].head(1).str.ends_with(" ").any()  # as many writers end each line
    lines.select(LINE.str.strip_chars_end(" ") if is_padded else LINE).write_csv(
        buffer, include_header=False, quote_style="never"
    )
    columns = regular_columns(buffer.getvalue(), types)
    if columns is not None:
        return [column.to_numpy(writable=True) for column in columns]
    lines = tidy(lines)
    words = split(lines, len(types))
    _refuse_width(lines.filter(words[-2].is_null() | words[-1].is_not_null()), len(types))
    return [numbers(column, lines["number"], dtype) for column, dtype in zip(words, types, strict=False)]


def ragged(lines: pl.DataFrame) -> tuple[Lists, pl.Series]:
    """All words of tidy lines, end to end, and as Lists the number of the line that each is on."""
    words = lines["line"].str.split(" ")
    counts = words.list.len().to_numpy().astype(np.int64)
    return Lists(counts, np.repeat(lines["number"].to_numpy(), counts)), words.explode().head(int(counts.sum()))


def joined(counts: np.ndarray, words: pl.Series) -> pl.Series:
    """The reverse of `ragged`, for lines of at least one word."""
    rows = pl.DataFrame({"row": np.repeat(np.arange(len(counts)), counts), "line": words.cast(pl.String)})
    return rows.set_sorted("row").group_by("row", maintain_order=True).agg(LINE).select(LINE.list.join(" "))["line"]


def join(words: Sequence[pl.Series | np.ndarray], separator: str = " ") -> pl.Series:
    """The reverse of `split`."""
    line = pl.concat_str(pl.all(), separator=separator, ignore_nulls=True).alias("line")
    return block(words).lazy().select(line).collect(engine="streaming")["line"]


def spliced(others: pl.DataFrame, cloud: Cloud, *tables: tuple[pl.Series, pl.Series], end: int) -> pl.DataFrame:
    """The lines of a file whose rows were rewritten, with added rows after line `end`.

    Each table is the line numbers of the source's rows, and a new line for each of the cloud's rows.
    """
    for line_numbers, lines in tables:
        if cloud.lineage is not None:
            line_numbers = pl.Series(np.where(cloud.lineage < 0, end, cloud.source_column(line_numbers.to_numpy())))
        others = pl.concat([others, pl.DataFrame({"number": line_numbers.cast(others["number"].dtype), "line": lines})])
    return (others if others["number"].is_sorted() else others.sort("number", maintain_order=True)).select("line")
