"""Writing text tables: back line for line, or as a new file."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from pcfix.cloud import Cloud
from pcfix.cloud.fields import AXES, COLOURS, NORMALS, Fields, scalar_columns, take, unnamed
from pcfix.formats.precision import text_axes, text_decimals
from pcfix.formats.schema import Schema
from pcfix.formats.streams import FormatError, Output
from pcfix.formats.text.layout import CUSTOMARY_COLUMNS, Layout
from pcfix.formats.text.lines import LINE, Text, block, join, spliced
from pcfix.formats.text.number_format import NumberFormat
from pcfix.formats.text.reader import TableSource
from pcfix.formats.text.rows import sort_lines, words_of


def write(file: Output, schema: Schema, chunks: Iterator[Cloud]) -> None:
    if not isinstance(schema.source, TableSource):
        write_new(file, schema, chunks)
        return
    layout, decimals = schema.source.layout, text_decimals(schema.sample)
    own = {name for index, name in enumerate([*layout.names, layout.tail]) if index not in layout.axes}
    added = [name for name, span in schema.fields.items() if name not in own or span.ndim > 1]
    if file.extension in CUSTOMARY_COLUMNS or layout.has_tails:  # there is no place for another column
        file.lost, added = file.lost + added, []
    starts = np.array(schema.sections, int) - np.searchsorted(schema.dropped, schema.sections)
    is_recounted = len(schema.dropped) or schema.count != schema.source_rows or not schema.source.is_whole
    counts = iter(np.diff(starts, append=schema.count).tolist() if is_recounted else [])
    for number, chunk in enumerate(chunks):
        fields = {name: schema.conformed(chunk).fields[name] for name in added}
        write_back(file, chunk, scalar_columns(fields, layout.names, None), decimals, counts, starts_file=not number)


def write_back(
    file: Output, cloud: Cloud, added: Fields, decimals: list[int], counts: Iterator[int], starts_file: bool
) -> None:
    """One chunk, with the columns `added`. Each of its lines that count rows gets the next of `counts`, if any."""
    source = cloud.source
    assert isinstance(source, TableSource)
    layout = source.layout
    rows, others, count_lines = sort_lines(source.text, layout, source.is_regular)
    words, number_format = words_of(source.text, rows, layout, source.is_regular)
    if cloud.lineage is not None:
        words = block(words)[cloud.source_rows()].get_columns()
    number_format.reformat_axes(words, cloud, layout.axes, decimals, source.coordinates)
    for index, name in enumerate(layout.names):
        if index in layout.axes or (values := cloud.fields.get(name)) is None or values.ndim > 1:
            continue
        if name not in source.texts or not np.array_equal(cloud.source_column(source.texts[name]), values):
            words[index] = number_format.reformat(words[index], values)
    if added:
        empty, width = '""' if number_format.separator == " " else "", len(layout.names)
        words[:width] = [
            *(column.fill_null(empty) for column in words[:width]),
            *map(number_format.format, added.values()),
        ]
        others = with_names(file, others, layout, list(added))
    if not starts_file:
        others = others.clear() if source.is_repeat else others.filter(pl.col("number") >= layout.first_row)
    for (line_number, line), count in zip(
        count_lines.join(others, "number", "semi", maintain_order="left").iter_rows(), counts, strict=False
    ):
        others = with_line(others, line_number, re.sub(r"\d+", str(count), line))
    if source.is_regular:  # all other lines come first, so the rows need not be joined and sorted in among them
        blocks = [others.select("line"), block(words)]
    else:
        end = max(rows["number"][-1], *count_lines["number"], 0)
        blocks = [spliced(others, cloud, (rows["number"], join(words, number_format.separator)), end=end)]
    source.text.write(file.stream, *blocks, separator=number_format.separator, starts_file=starts_file)


def with_line(lines: pl.DataFrame, number: int, line: str) -> pl.DataFrame:
    return lines.with_columns(line=pl.when(pl.col("number") == number).then(pl.lit(line)).otherwise(LINE))


def with_names(file: Output, others: pl.DataFrame, layout: Layout, added: list[str]) -> pl.DataFrame:
    """With the added columns named in the header, or in a note if there is none."""
    if not layout.header_line:
        file.notes.append(f"added from column {len(layout.names) + 1} on: {', '.join(added)}")
        return others
    header, names = others["line"][layout.header_line - 1], [*layout.names[layout.header_width :], *added]
    longer = layout.number_format.separator.join([header.rstrip(" "), *map(layout.number_format.format_text, names)])
    return others.with_columns(LINE.replace(header, longer))


def write_new(file: Output, schema: Schema, chunks: Iterator[Cloud]) -> None:
    number_format = NumberFormat({".csv": ",", ".tsv": "\t"}.get(file.extension, " "))
    names, in_degrees = list(new_columns(file, dict(schema.fields), 0)), schema.sample.metric_frame().in_degrees
    axes = ("longitude", "latitude", "z") if in_degrees else AXES
    header = [number_format.separator.join(map(number_format.format_text, [*axes, *names]))]
    if file.extension in CUSTOMARY_COLUMNS:
        header = [str(schema.count)] * (file.extension == ".pts")
    elif number_format.separator == " ":  # most readers of these expect no header, but skip a comment
        header = [f"# {header[0]}"] * (in_degrees or names != [unnamed(3 + index) for index in range(len(names))])
    Text().write(file.stream, block([header]))
    for chunk in chunks:
        columns = new_columns(file, dict(chunk.fields), len(chunk)).values()
        cells = [values if values.dtype.kind in "iuf" else number_format.format(values) for values in columns]
        Text().write(file.stream, block([*text_axes(chunk, schema.sample), *cells]), separator=number_format.separator)


def new_columns(file: Output, fields: Fields, rows: int) -> Fields:
    """What follows x, y and z. PTS, XYZN and XYZRGB have no names, and so hold only their customary columns."""
    if file.extension not in CUSTOMARY_COLUMNS:
        return scalar_columns(fields, AXES, None)
    if file.extension == ".pts":
        intensity, colours = take(fields, ("intensity",)), take(fields, COLOURS)
        columns = (intensity or ({"intensity": np.zeros(rows, np.uint8)} if colours else {})) | colours
    elif not (columns := take(fields, NORMALS if file.extension == ".xyzn" else COLOURS)):
        raise FormatError(f"the cloud has no {'normals' if file.extension == '.xyzn' else 'colours'}; use .xyz")
    elif file.extension == ".xyzrgb":  # Open3D's, from 0 to 1
        columns = {name: np.round(channel / 255, 6) for name, channel in columns.items()}
    file.lost += fields
    return columns
