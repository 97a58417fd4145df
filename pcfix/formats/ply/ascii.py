"""The rows of the elements of an ASCII PLY file."""

import numpy as np
import polars as pl

from pcfix.cloud.fields import AXES
from pcfix.cloud.lists import Lists, ranges
from pcfix.formats.ply.binary import Columns, flattened, interleaved
from pcfix.formats.ply.header import Element, PlyHeader, Property
from pcfix.formats.streams import FormatError, Input, Output, cut_off
from pcfix.formats.text.lines import Text, block, columns_of, filled, joined, numbers, parse, ragged, tidy


def read_body(file: Input, header: PlyHeader) -> list[Columns]:
    lines, body = filled(Text.of(file.stream.read()).lines(header.line_count + 1)), []
    for element in header.elements:
        count = element.count if element.properties else 0
        lines = unwrapped(lines, element)
        if count > len(lines):
            raise cut_off(count, f"{element.name} rows", len(lines))
        body.append(read_rows(lines.head(count), element))
        lines = lines.slice(count)
    if len(lines) and lines["line"].str.contains(r"^\s*[-+.\d]").any():
        raise FormatError(f"line {lines['number'][0]}: more rows than the header promises")
    return body


def unwrapped(lines: pl.DataFrame, element: Element) -> pl.DataFrame:
    """With each of the element's rows on one line. RealSense, for one, puts a vertex's colour on a line of its own."""
    if not element.count or not len(lines) or not (width := len(element.properties)):
        return lines
    has_lists, first = any(property.count_type for property in element.properties), lines["line"][0].split()
    if len(first) >= width + (int(first[0]) if element.properties[0].count_type and first[0].isdecimal() else 0):
        return lines
    rows, words = ragged(tidy(lines))
    line_ends = np.cumsum(rows.counts)
    if has_lists:
        ends, values = [0], parse(words).fill_null(0).fill_nan(0).clip(0, len(words)).cast(pl.Int64).to_numpy()
        while len(ends) <= element.count and (end := ends[-1]) < len(values):
            for property in element.properties:
                end += 1 + (values[end] if property.count_type and end < len(values) else 0)
            ends.append(end)
        row_ends = np.array(ends[1:])
    else:
        row_ends = width * np.arange(1, min(element.count, len(words) // width) + 1)
    if len(row_ends) < element.count or not np.isin(row_ends, line_ends).all():
        return lines  # not wrapped but damaged, and reading will name the line
    counts = np.diff(row_ends, prepend=0)
    starts = pl.Series(rows.values[row_ends - counts], dtype=lines["number"].dtype)
    whole = pl.DataFrame({"number": starts, "line": joined(counts, words.head(int(row_ends[-1])))})
    return pl.concat([whole, lines.slice(int(np.searchsorted(line_ends, row_ends[-1])) + 1)])


def read_rows(lines: pl.DataFrame, element: Element) -> Columns:
    if not element.properties:
        return []
    if not any(property.count_type for property in element.properties):
        return list(columns_of(lines, [parsed_type(property) for property in element.properties]))
    rows, words = ragged(tidy(lines))
    cursor, columns = rows.starts(), Columns()
    ends = cursor + rows.counts

    def next_words(counts: np.ndarray, dtype: np.dtype | type) -> np.ndarray:
        nonlocal cursor
        if (short := cursor + counts > ends).any():
            raise FormatError(f"line {lines['number'][int(short.argmax())]}: too few values")
        places, cursor = ranges(cursor, counts), cursor + counts
        return numbers(words.gather(places), rows.values[places], dtype)

    one = np.ones(len(rows), np.int64)
    for property in element.properties:
        if property.count_type:
            counts = next_words(one, np.uint32).astype(np.int64)
            columns.append(Lists(counts, next_words(counts, parsed_type(property))))
        else:
            columns.append(next_words(one, parsed_type(property)))
    return columns


def parsed_type(property: Property) -> np.dtype:
    """Coordinates are often spelled with more digits than the type they are declared as can hold."""
    return np.dtype(np.float64) if property.name.lower() in AXES else property.dtype


def write_rows(file: Output, element: Element, columns: Columns) -> None:
    if not columns or not element.count:
        return
    if all(isinstance(column, np.ndarray) for column in columns):
        Text().write(file.stream, block(columns))  # type: ignore[arg-type]
        return
    parts = flattened(element, columns)
    _, placed = interleaved(parts, [1] * len(parts))
    words = pl.concat([pl.Series(values).cast(pl.String) for _, values in placed])
    counts = sum(part.counts if isinstance(part, Lists) else np.ones(len(part), int) for part, _ in parts)
    in_order = words.gather(np.argsort(np.concatenate([places for places, _ in placed]), kind="stable"))
    Text().write(file.stream, joined(np.asarray(counts), in_order).to_frame())
