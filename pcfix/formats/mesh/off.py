"""OFF and its variants with normals, colours and texture coordinates (NOFF, COFF, STOFF)."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from pcfix.cloud import Cloud, Source, points_from
from pcfix.cloud.fields import COLOURS, NORMALS, is_scalar, take, unnamed
from pcfix.cloud.lists import Lists, ranges
from pcfix.formats.precision import text_axes
from pcfix.formats.schema import Schema
from pcfix.formats.streams import FormatError, Input, Output, cut_off, surplus, whole_number
from pcfix.formats.text.lines import LINE, Text, block, columns_of, joined, numbers, ragged, spliced, tidy, uncommented
from pcfix.formats.text.number_format import rewritten


@dataclass(frozen=True, eq=False, kw_only=True)
class OffSource(Source):
    text: Text
    names: list[str]  # of the values after x, y and z
    counts_line: int
    vertex_lines: pl.Series
    face_lines: pl.Series


def read(file: Input) -> Iterator[Cloud]:
    text = Text.of(file.stream.read())
    lines = uncommented(text.lines())
    # ModelNet runs the counts into the keyword's line, and the keyword is optional
    keyword = re.match(r"((ST)?C?N?C?OFF)?", "".join(lines["line"].head(1)).upper()).group()  # type: ignore[union-attr]
    lines = lines.slice(1) if keyword and len(lines["line"][0]) == len(keyword) else lines
    counts = "".join(lines["line"].head(1)).upper().removeprefix(keyword).split()
    if len(counts) not in (2, 3) or not counts[0].isdigit():
        raise FormatError("not a three-dimensional OFF file in text: the line with the counts is missing")
    vertex_count, face_count = (whole_number(word, f"line {lines['number'][0]}: a count") for word in counts[:2])
    vertices, faces = lines.slice(1, vertex_count), lines.slice(1 + vertex_count, face_count)
    for promised, what, held in ((vertex_count, "points", vertices), (face_count, "faces", faces)):
        if len(held) < promised:
            raise cut_off(promised, what, len(held))
    rest = lines.slice(1 + vertex_count + face_count).filter(LINE.str.contains(r"^[-+.\d]\S* \S+ \S"))
    if len(rest):  # edges, which may follow, have two numbers
        raise surplus(vertex_count, f"points and {face_count} faces", f"more from line {rest['number'][0]} on")
    width = max(vertices["line"][0].count(" ") + 1, 3) if vertex_count else 3
    names = names_after_axes(keyword, width)
    columns = columns_of(vertices, [np.float64] * width)
    fields = dict(zip(names, columns[3:], strict=True))
    channels = [name for name in (*COLOURS, "alpha") if name in fields]
    if channels and not any("." in word for word in vertices["line"][0].split()[3 + names.index("red") :][:3]):
        is_8_bit = all(np.array_equal(fields[name].astype(np.uint8), fields[name]) for name in channels)
        fields |= {name: fields[name].astype(np.uint8) for name in channels if is_8_bit}
    rows, words = ragged(faces)
    polygons, _ = corners_of(rows, words, vertex_count)
    source = OffSource(
        description=keyword or "OFF",
        extensions=(".off",),
        rows=vertex_count,
        extras=("face colours",) if (rows.counts > polygons.counts + 1).any() else (),
        text=text,
        names=names,
        counts_line=lines["number"][0],
        vertex_lines=vertices["number"],
        face_lines=faces["number"],
    )
    yield Cloud(points_from(columns[:3]), fields, polygons, source=source)


def names_after_axes(keyword: str, width: int) -> list[str]:
    normals, texture = NORMALS * ("N" in keyword), ("s", "t") * ("ST" in keyword)
    channels = width - 3 - len(normals) - len(texture)
    names = [*normals, *(*COLOURS, "alpha")[: channels if "C" in keyword and channels in (3, 4) else 0], *texture]
    return names if len(names) == width - 3 else [unnamed(index) for index in range(3, width)]


def corners_of(rows: Lists, words: pl.Series, vertex_count: int) -> tuple[Lists, np.ndarray]:
    """The polygons, and which of the words their corners are."""
    starts = rows.starts()
    counts = numbers(words.gather(starts), rows.values[starts], np.uint32).astype(np.int64)
    if (short := counts >= rows.counts).any():
        raise FormatError(f"line {rows.values[starts[short.argmax()]]}: too few values")
    places = ranges(starts + 1, counts)
    corners = numbers(words.gather(places), rows.values[places], np.uint32).astype(np.int64)
    if (wrong := corners >= vertex_count).any():
        line = rows.values[places[wrong.argmax()]]
        raise FormatError(f"line {line}: a face uses point {corners[wrong.argmax()]}, but there are {vertex_count}")
    return Lists(counts, corners), places


def write(file: Output, schema: Schema, chunks: Iterator[Cloud]) -> None:
    (cloud,) = chunks
    source = cloud.source
    if not isinstance(source, OffSource):
        write_new(file, cloud)
        return
    if all(name in cloud.fields and name not in source.names for name in NORMALS) and is_plain(source):
        write_new(file, cloud)  # normals come right after z, and change the keyword
        return
    fields = {3 + source.names.index(n): v for n, v in cloud.fields.items() if n in source.names and is_scalar(v)}
    file.lost += [name for name, values in cloud.fields.items() if name not in source.names or not is_scalar(values)]
    lines = source.text.lines()
    vertices = rewritten(lines[source.vertex_lines - 1], cloud, 0, fields)
    others = lines.filter(~pl.col("number").is_in(source.vertex_lines.implode()))
    if cloud.lineage is not None:
        faces = mended_faces(lines[source.face_lines - 1], cloud.renumbering())
        counts = LINE.str.replace(r"\d+\s+\d+", f"{len(cloud)} {len(faces)}")
        others = others.filter(~pl.col("number").is_in(source.face_lines.implode()))
        others = others.with_columns(line=pl.when(pl.col("number") == source.counts_line).then(counts).otherwise(LINE))
        others = pl.concat([others, faces])
    source.text.write(file.stream, spliced(others, cloud, (source.vertex_lines, vertices), end=source.vertex_lines[-1]))


def is_plain(source: OffSource) -> bool:
    """Whether a new file would hold all that this one does."""
    return not source.extras and not source.names and b"#" not in source.text.data


def mended_faces(faces: pl.DataFrame, renumbering: np.ndarray) -> pl.DataFrame:
    rows, words = ragged(tidy(faces.with_columns(LINE.str.replace("#", " #", literal=True))))
    polygons, places = corners_of(rows, words, len(renumbering))
    corners = renumbering[polygons.values]
    words = words.scatter(places, pl.Series(corners).cast(pl.String))
    return faces.with_columns(joined(rows.counts, words)).filter(polygons.count_where(corners < 0) == 0)


def write_new(file: Output, cloud: Cloud) -> None:
    fields, faces = dict(cloud.fields), cloud.polygons
    normals, colours = take(fields, NORMALS), take(fields, COLOURS)
    if colours:
        colours |= take(fields, ("alpha",)) or {"alpha": np.full(len(cloud), 255, np.uint8)}
    file.lost += fields
    header = ["C" * bool(colours) + "N" * bool(normals) + "OFF", f"{len(cloud)} {len(faces or ())} 0"]
    blocks = [block([header]), block([*text_axes(cloud), *normals.values(), *colours.values()])]
    if faces:
        words = np.insert(faces.values.astype(np.int64), faces.starts(), faces.counts)
        blocks.append(joined(faces.counts + 1, pl.Series(words)).to_frame())
    Text().write(file.stream, *blocks)
