"""Number formatting in a text file that is written back: numbers that did not change stay as they were typed."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import polars as pl

from pcfix.cloud import Cloud
from pcfix.formats.precision import rounded, text_decimals
from pcfix.formats.text.encoding import LINE_BREAK, decode, readable
from pcfix.formats.text.lines import LINE, join, parse, split, tidy

# Beside commas and points: apostrophes and unbreakable spaces, also as the bytes of Windows-1252.
GROUP_MARKS = "'\u2019\u00a0\u202f" + decode(b"\x92") + decode(b"\xa0")


@dataclass(frozen=True)
class NumberFormat:
    """How a file writes its cells."""

    separator: str = " "  # a space stands for any run of blanks
    decimal_comma: bool = False
    grouped: bool = False  # thousands are set apart
    padded: bool = False  # words may have quotes or blanks around them

    def plain(self, words: pl.Series) -> pl.Series:
        words = words.str.strip_chars(' \t"') if self.padded else words
        if self.grouped:
            words = words.str.replace_all(f"[{'.' if self.decimal_comma else ','}{GROUP_MARKS}]", "")
        return words.str.replace(",", ".", literal=True) if self.decimal_comma else words

    def format(self, values: np.ndarray) -> pl.Series:
        if values.dtype.kind not in "iuf":
            return pl.Series(values.astype(str)).map_elements(self.format_text, return_dtype=pl.String)
        words = pl.Series(values).cast(pl.String)
        if not self.decimal_comma:
            return words
        words = words.str.replace(".", ",", literal=True)
        return '"' + words + '"' if self.separator == "," else words

    def format_text(self, text: str) -> str:
        """As one cell that a spreadsheet does not take for a formula."""
        text = text.replace("\n", LINE_BREAK) if self.separator != " " else " ".join(text.splitlines())
        text = "'" + text if text.startswith(("=", "+", "-", "@", "\t")) else text
        return (
            '"' + text.replace('"', '""') + '"' if not text or set(text) & {self.separator, '"', LINE_BREAK} else text
        )

    def reformat(
        self, words: pl.Series, values: np.ndarray, decimals: int | None = None, old: np.ndarray | None = None
    ) -> pl.Series:
        """New words only for the `values` that differ from what the old ones say, which is `old` if that is known."""
        values = np.ascontiguousarray(values, np.uint8 if values.dtype == bool else None)
        if old is not None:  # to polars, NaN equals NaN
            same = pl.Series(old) == pl.Series(values)
        elif values.dtype.kind == "f":
            same = parse(self.plain(words), values.dtype).fill_null(np.nan) == pl.Series(values)
        elif values.dtype.kind in "iu":
            same = parse(self.plain(words), np.int64).eq_missing(pl.Series(values))
        else:
            same = unquoted(words) == pl.Series(values.astype(str))
        if same.all():
            return words
        new = self.format(values if decimals is None else rounded(values, decimals))
        return words.zip_with(same, new) if same.any() else new

    def reformat_axes(
        self,
        words: list[pl.Series],
        cloud: Cloud,
        columns: tuple[int, ...],
        decimals: list[int],
        old: list[np.ndarray] | None = None,
    ) -> None:
        known = [cloud.source_column(values) for values in old] if old else [None] * 3
        with ThreadPoolExecutor() as pool:
            new = pool.map(self.reformat, [words[i] for i in columns], cloud.points.T, decimals, known)
        for column, formatted in zip(columns, new, strict=True):
            words[column] = formatted


def unquoted(words: pl.Series) -> pl.Series:
    """Cells as the text that they stand for."""
    words = words.fill_null("").str.strip_chars()
    inside = words.str.strip_prefix('"').str.strip_suffix('"').str.replace_all('""', '"', literal=True)
    words = inside.zip_with(words.str.starts_with('"'), words)
    has_escapes = words.str.contains(f"[{LINE_BREAK}-\U0010ffff]").any()
    return words.map_elements(readable, return_dtype=pl.String) if has_escapes else words


def rewritten(lines: pl.DataFrame, cloud: Cloud, first_axis: int | None, fields: Mapping[int, np.ndarray]) -> pl.Series:
    """A line for each of the cloud's rows, from the source's lines in an OBJ or OFF. `fields` go by word number."""
    lines = lines if cloud.lineage is None else lines[cloud.source_rows()]
    lines = tidy(lines.with_columns(LINE.str.replace("#", " #", literal=True)))
    words = split(lines, max([(first_axis or 0) + 2, *fields]) + 1)
    if first_axis is not None:
        NumberFormat().reformat_axes(words, cloud, tuple(range(first_axis, first_axis + 3)), text_decimals(cloud))
    for column, values in fields.items():
        words[column] = NumberFormat().reformat(words[column], values)
    return join(words)
