"""Wavefront OBJ. The points are its `v` lines; a file is written back line for line."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from pcfix.cloud import Cloud, Source, points_from
from pcfix.cloud.fields import COLOURS, NORMALS, Fields, take
from pcfix.cloud.lists import Lists
from pcfix.formats.mesh.materials import copy_materials
from pcfix.formats.mesh.obj_normals import refreshed_normals
from pcfix.formats.precision import text_axes
from pcfix.formats.schema import Schema
from pcfix.formats.streams import FormatError, Input, Output
from pcfix.formats.text.lines import (
    LINE,
    Text,
    block,
    join,
    joined,
    numbers,
    parse,
    ragged,
    spliced,
    split,
    tidy,
    uncommented,
)
from pcfix.formats.text.number_format import NumberFormat, rewritten

FEWEST_CORNERS = {"f": 3, "l": 2, "p": 1}
EXTRAS = {"vt": "texture coordinates", "mtllib": "materials", "l": "lines", "vn": "normals of faces"}


@dataclass(frozen=True, eq=False, kw_only=True)
class ObjSource(Source):
    text: Text
    folder: Path
    libraries: list[str]  # what follows each mtllib
    points: np.ndarray  # as read
    vertex_lines: pl.Series
    normal_lines: pl.Series  # each point's own; empty unless there is one for each
    shared_normal_lines: pl.Series  # otherwise, those that the faces' corners use
    element_lines: pl.Series  # f, l and p


def read(file: Input) -> Iterator[Cloud]:
    text = Text.of(file.stream.read())
    if b"\\" in text.data and re.search(rb"\\[\r\n]", text.data):  # a line goes on after a backslash
        text = replace(text, data=re.sub(rb"(?m)^([^#\n]*)\\\r?\n", rb"\1 ", text.data))
    lines = uncommented(text.lines())
    keywords = split(lines, 1)[0]
    vertices, normals = lines.filter(keywords == "v"), lines.filter(keywords == "vn")
    words = split(vertices, 7)
    points = points_from([numbers(column, vertices["number"]) for column in words[1:4]])
    fields, extras = Fields(), set(keywords.filter(keywords.is_in(list(EXTRAS))).unique())
    if words[6].null_count() < len(vertices):  # a point without a colour is white
        channels = [column.zip_with(words[6].is_not_null(), pl.Series(["1"])) for column in words[4:7]]
        fields |= {name: numbers(column, vertices["number"]) for name, column in zip(COLOURS, channels, strict=True)}
    elements = lines.filter(keywords.is_in(list(FEWEST_CORNERS)))
    corners, kinds, suffixes = corners_of(elements, vertices["number"])
    if len(normals) == len(vertices) and (order := normal_of_each_point(corners, suffixes, len(normals))) is not None:
        normals = normals[order]
        fields |= {n: numbers(c, normals["number"]) for n, c in zip(NORMALS, split(normals, 4)[1:], strict=False)}
        extras.discard("vn")
    source = ObjSource(
        description="OBJ",
        extensions=(".obj",),
        rows=len(points),
        extras=tuple(name for keyword, name in EXTRAS.items() if keyword in extras),
        text=text,
        folder=file.path.absolute().parent,
        libraries=lines.filter(keywords == "mtllib")["line"].str.slice(len("mtllib ")).to_list(),
        points=points,
        vertex_lines=vertices["number"],
        normal_lines=normals["number"] if "nx" in fields else normals["number"].clear(),
        shared_normal_lines=normals["number"].clear() if "nx" in fields else normals["number"],
        element_lines=elements["number"],
    )
    yield Cloud(points, fields, corners[(kinds == "f").to_numpy()], source=source)


def corners_of(elements: pl.DataFrame, vertex_lines: pl.Series) -> tuple[Lists, pl.Series, pl.Series]:
    """Each element's rows and keyword, and for each corner what follows its first slash."""
    rows, words = ragged(elements)
    is_corner = rows.places() > 0
    kinds, rows = words.filter(~is_corner), rows.where(is_corner)
    if (short := rows.counts < kinds.replace_strict(FEWEST_CORNERS, return_dtype=pl.Int64).to_numpy()).any():
        raise FormatError(f"line {elements['number'][int(short.argmax())]}: too few values")
    first, suffixes = split(words.filter(is_corner).to_frame("line"), 1, "/")
    indices = numbers(first, rows.values, np.int64)
    corners = np.where(indices < 0, np.searchsorted(vertex_lines.to_numpy(), rows.values) + indices, indices - 1)
    if (wrong := (corners < 0) | (corners >= len(vertex_lines))).any():
        line, index = rows.values[wrong.argmax()], indices[wrong.argmax()]
        raise FormatError(f"line {line}: point {index} is used, but there are {len(vertex_lines)} points")
    return Lists(rows.counts, corners), kinds, suffixes


def normal_numbers(suffixes: pl.Series) -> np.ndarray:
    """Each corner's vn as the file counts them, or 0."""
    return split(suffixes.to_frame("line"), 1, "/")[1].cast(pl.Int64, strict=False).fill_null(0).to_numpy()


def normal_of_each_point(corners: Lists, suffixes: pl.Series, count: int) -> np.ndarray | None:
    """Which vn line each point has, unless points share one, or have several as along a crease."""
    used = normal_numbers(suffixes)
    points, used, order = corners.values[used != 0], used[used != 0] - 1, np.arange(count)
    order[points] = used
    return order if (order[points] == used).all() and np.array_equal(np.sort(order), np.arange(count)) else None


def write(file: Output, schema: Schema, chunks: Iterator[Cloud]) -> None:
    (cloud,) = chunks
    source, fields = cloud.source, dict(cloud.fields)
    if not isinstance(source, ObjSource):
        write_new(file, cloud)
        return
    lines = source.text.lines()
    colours = dict(enumerate(take(fields, COLOURS).values(), 4))
    tables = [(source.vertex_lines, rewritten(lines[source.vertex_lines - 1], cloud, 1, colours))]
    if len(source.normal_lines):
        normals = dict(enumerate(take(fields, NORMALS).values(), 1))
        tables.append((source.normal_lines, rewritten(lines[source.normal_lines - 1], cloud, None, normals)))
    new_normals = {} if len(source.normal_lines) or len(source.shared_normal_lines) else take(fields, NORMALS)
    if new_normals:  # each follows its point
        tables.append((source.vertex_lines, "vn " + join(list(new_normals.values()))))
    file.lost += fields
    if len(source.shared_normal_lines) and cloud.moved and not cloud.keeps_face_normals:
        lines = with_shared_normals_refreshed(lines, source, cloud)
    others = lines.filter(~pl.col("number").is_in(pl.concat([source.vertex_lines, source.normal_lines]).implode()))
    if len(source.element_lines) and (new_normals or len(schema.dropped)):
        elements = uncommented(lines[source.element_lines - 1])
        elements = mended_elements(elements, source, cloud.renumbering(), adds_normals=bool(new_normals))
        others = pl.concat([others.filter(~pl.col("number").is_in(source.element_lines.implode())), elements])
    # Added points go last, where they upset no index that counts backwards.
    source.text.write(file.stream, spliced(others, cloud, *tables, end=len(lines) + 1))
    copy_materials(file, source.folder, source.libraries)


def with_shared_normals_refreshed(lines: pl.DataFrame, source: ObjSource, cloud: Cloud) -> pl.DataFrame:
    elements, places = uncommented(lines[source.element_lines - 1]), source.shared_normal_lines.to_numpy()
    corners, kinds, suffixes = corners_of(elements, source.vertex_lines)
    used, rows = normal_numbers(suffixes), cloud.renumbering()[corners.values]
    earlier = np.searchsorted(places, elements["number"].to_numpy()).repeat(corners.counts)
    used = np.where(used < 0, earlier + used, np.where(used <= len(places), used - 1, -1))
    is_face = (kinds == "f").to_numpy() & (corners.count_where(rows < 0) == 0)
    words = split(tidy(lines[places - 1].with_columns(LINE.str.replace("#", " #", literal=True))), 4)
    old = np.column_stack([parse(column).fill_null(np.nan) for column in words[1:4]])
    is_moved = (cloud.points != cloud.source_column(source.points)).any(axis=1)
    faces, used = Lists(corners.counts, rows)[is_face], Lists(corners.counts, used)[is_face].values
    new = refreshed_normals(old, faces, used, cloud.points, is_moved)
    if not (is_new := (new != old).any(axis=1) & np.isfinite(old).all(axis=1)).any():
        return lines
    words[1:4] = map(NumberFormat().reformat, words[1:4], new.T)
    return lines.with_columns(lines["line"].clone().scatter(places[is_new] - 1, join(words).filter(is_new)))


def mended_elements(
    elements: pl.DataFrame, source: ObjSource, renumbering: np.ndarray, adds_normals: bool
) -> pl.DataFrame:
    """A face goes when one of its points does; a line or a set of points only loses that point."""
    corners, kinds, suffixes = corners_of(elements, source.vertex_lines)
    rows = renumbering[corners.values]
    indices = pl.Series(rows + 1).cast(pl.String)
    texture, normals = split(suffixes.to_frame("line"), 1, "/")
    if len(source.normal_lines):
        places = source.normal_lines.filter(renumbering >= 0).rank("ordinal").to_numpy()
        normals = normals.zip_with(normals.is_null(), pl.Series(np.append(places, 0)[rows]).cast(pl.String))
    elif adds_normals:
        is_face = pl.Series(np.repeat((kinds == "f").to_numpy(), corners.counts))
        texture, normals = texture.fill_null("").zip_with(is_face, texture), indices.zip_with(is_face, normals)
    left = corners.count_where(rows >= 0)
    fewest = np.where((kinds == "f").to_numpy(), corners.counts, np.where((kinds == "l").to_numpy(), 2, 1))
    keep = left >= fewest
    words = join([indices, texture, normals], "/").filter((rows >= 0) & np.repeat(keep, corners.counts))
    return elements.filter(keep).with_columns(line=join([kinds.filter(keep), joined(left[keep], words)]))


def write_new(file: Output, cloud: Cloud) -> None:
    fields, faces = dict(cloud.fields), cloud.polygons
    colours, normals = take(fields, COLOURS), take(fields, NORMALS)
    file.lost += fields
    tables = {"v": block([*text_axes(cloud), *[np.round(channel / 255, 6) for channel in colours.values()]])}
    if normals:
        tables["vn"] = block(list(normals.values()))
    if faces:
        corners = pl.Series(faces.values.astype(np.int64) + 1).cast(pl.String)
        tables["f"] = joined(
            faces.counts[faces.counts > 0], corners + "//" + corners if normals else corners
        ).to_frame()
    Text().write(file.stream, *[table.select(pl.lit(keyword), pl.all()) for keyword, table in tables.items()])
