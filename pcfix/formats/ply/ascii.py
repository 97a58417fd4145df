"""The rows of the elements of an ASCII PLY file."""

import numpy as np
import polars as pl

from pcfix.cloud.fields import AXES
from pcfix.cloud.lists import Lists, ranges
from pcfix.formats.ply.binary import Columns, flattened, interleaved
from pcfix.formats.ply.header import Element, Header, Property
from pcfix.formats.streams import FormatError, Input, Output, cut_off
from pcfix.formats.text.lines import Text, block, columns_of, filled, joined, numbers, ragged, tidy


def read_body(file: Input, header: Header) -> list[Columns]:
    lines, body = filled(Text.of(file.stream.read()).lines(header.line_count + 1)), []
    for element in header.elements:
        count = element.count if element.properties else 0
        if count > len(lines):
            raise cut_off(count, f"{element.name} rows", len(lines))
        body.append(read_rows(lines.head(count), element))
        lines = lines.slice(count)
    if len(lines) and lines["line"].str.contains(r"^\s*[-+.\d]").any():
        raise FormatError(f"line {lines['number'][0]}: more rows than the header promises")
    return body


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
