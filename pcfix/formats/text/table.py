"""Text tables: XYZ, TXT, CSV, TSV, ASC and PTS. A file is written back line for line."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from pcfix.cloud import Cloud, Source, points_from
from pcfix.cloud.crs import Crs
from pcfix.cloud.fields import AXES, COLOURS, Fields, scalar_columns, take, unnamed
from pcfix.formats.precision import text_axes
from pcfix.formats.streams import Input, Output
from pcfix.formats.text.layout import Layout, find_layout
from pcfix.formats.text.lines import LINE, Text, block, join, spliced
from pcfix.formats.text.number_format import NumberFormat
from pcfix.formats.text.rows import compacted, first_lines, read_any, read_regular, rows_after, sort_lines, words_of


@dataclass(frozen=True, eq=False, kw_only=True)
class TableSource(Source):
    text: Text
    layout: Layout
    coordinates: list[np.ndarray]  # as they were read
    texts: Fields  # copies of the fields that hold text
    is_regular: bool  # nothing but numbers and bare words from the first row on


def read(file: Input) -> Cloud:
    text = Text.of(file.stream.read())
    sample = first_lines(text)
    return cloud_from(text, find_layout(sample, file.extension, file.columns), sample, file.extension)


def cloud_from(text: Text, layout: Layout, sample: list[str], extension: str) -> Cloud:
    regular = read_regular(text, layout, sample)
    if not regular and (regular := read_regular(shorter := compacted(text, layout), layout, sample)):
        text = shorter
    columns = regular or read_any(text, layout)
    fields = {layout.names[index]: values for index, values in columns.items() if index not in layout.axes}
    coordinates = [columns[axis] for axis in layout.axes]
    points = points_from(coordinates)
    source = TableSource(
        description="text table",
        extensions=(extension,),
        rows=len(points),
        text=text,
        layout=layout,
        coordinates=coordinates,
        texts={name: values.copy() for name, values in fields.items() if values.dtype == object},
        is_regular=bool(regular),
    )
    crs = Crs("longitude and latitude", in_degrees=True) if layout.in_degrees else None
    return Cloud(points, fields, crs=crs, source=source)


def write(file: Output, cloud: Cloud) -> None:
    source = cloud.source
    if not isinstance(source, TableSource):
        write_new(file, cloud)
        return
    layout = source.layout
    rows, others, counts = sort_lines(source.text, layout, source.is_regular)
    words, number_format = words_of(source.text, rows, layout, source.is_regular)
    if cloud.lineage is not None:
        words = block(words)[cloud.source_rows()].get_columns()
    number_format.respell_axes(words, cloud, layout.axes, source.coordinates)
    added: Fields = {}
    for name, values in cloud.fields.items():
        if name in layout.names and layout.names.index(name) not in layout.axes and values.ndim == 1:
            if name not in source.texts or not np.array_equal(cloud.source_column(source.texts[name]), values):
                words[layout.names.index(name)] = number_format.respell(words[layout.names.index(name)], values)
        else:
            added[name] = values
    if added and file.extension == ".pts":
        file.lost += added
    elif added := scalar_columns(added, layout.names, None):
        words = [column.fill_null('""' if number_format.separator == " " else "") for column in words]
        words += [number_format.spell(values) for values in added.values()]
        if layout.header_line:
            header, names = others["line"][layout.header_line - 1], [*layout.names[layout.header_width :], *added]
            longer = number_format.separator.join([header.rstrip(" "), *map(number_format.spell_text, names)])
            others = others.with_columns(LINE.replace(header, longer))
        else:
            file.notes.append(f"added from column {len(layout.names) + 1} on: {', '.join(added)}")
    if cloud.lineage is not None:
        row_lines = np.where(cloud.lineage < 0, 2**62, cloud.source_column(rows["number"].to_numpy()).astype(np.int64))
        for (number, line), count in zip(counts.iter_rows(), rows_after(counts, row_lines), strict=True):
            recounted = pl.lit(re.sub(r"\d+", str(count), line))
            others = others.with_columns(line=pl.when(pl.col("number") == number).then(recounted).otherwise(LINE))
    if source.is_regular:  # all other lines come first, so the rows need not be joined and sorted in among them
        source.text.write(file.stream, others.select("line"), block(words), separator=number_format.separator)
        return
    table = (rows["number"], join(words, number_format.separator))
    end = max(rows["number"][-1], *counts["number"], 0)
    source.text.write(file.stream, spliced(others, cloud, table, end=end))


def write_new(file: Output, cloud: Cloud) -> None:
    number_format = NumberFormat({".csv": ",", ".tsv": "\t"}.get(file.extension, " "))
    if file.extension == ".pts":
        header, columns = [str(len(cloud))], pts_columns(file, cloud)
    else:
        columns = scalar_columns(cloud.fields, AXES, None)
        in_degrees = cloud.metric_frame().in_degrees
        axes = ("longitude", "latitude", "z") if in_degrees else AXES
        header = [number_format.separator.join(map(number_format.spell_text, [*axes, *columns]))]
        if number_format.separator == " ":  # most readers of these expect no header, but skip a comment
            is_named = in_degrees or list(columns) != [unnamed(3 + index) for index in range(len(columns))]
            header = [f"# {header[0]}"] * is_named
    cells = [values if values.dtype.kind in "iuf" else number_format.spell(values) for values in columns.values()]
    Text().write(file.stream, block([header]), block([*text_axes(cloud), *cells]), separator=number_format.separator)


def pts_columns(file: Output, cloud: Cloud) -> Fields:
    """PTS has no names: a row is x y z, then intensity, then colours."""
    fields = dict(cloud.fields)
    intensity, colours = take(fields, ("intensity",)), take(fields, COLOURS)
    if colours and not intensity:
        intensity = {"intensity": np.zeros(len(cloud), np.uint8)}
    file.lost += fields
    return intensity | colours
