"""STL, binary or text. Equal corners are welded into one point, so that each vertex moves once."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pcfix.cloud import Cloud, Source, points_from
from pcfix.formats.precision import FLOAT32, survives, text_axes
from pcfix.formats.schema import Schema
from pcfix.formats.streams import FormatError, Input, Output

TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])
NEW_HEADER = b"binary STL from pcfix".ljust(80)


@dataclass(frozen=True, eq=False, kw_only=True)
class StlSource(Source):
    triangles: np.ndarray
    header: bytes = b""  # of a binary file
    facets: np.ndarray | None = None  # its TRIANGLE records
    solids: tuple[tuple[int, str], ...] = ()  # of a text file: each one's first triangle, and its name


def read(file: Input) -> Iterator[Cloud]:
    from pcfix.geometry.distinct import distinct  # only STL pays for numba

    start, facets, solids = file.stream.read(512), None, tuple[tuple[int, str], ...]()
    # Binary files may begin with "solid" too, but their count of triangles has a zero byte.
    is_text = start.removeprefix(b"\xef\xbb\xbf").lstrip()[:5].lower() == b"solid" and b"\0" not in start
    if is_text:
        file.stream.seek(0)
        corners, solids = read_text(file)
    elif len(start) < 84:
        raise FormatError("not an STL file, or cut off within its header")
    else:
        file.stream.seek(84)
        facets = file.records(TRIANGLE, int.from_bytes(start[80:84], "little"), "triangles")
        file.check_ends(TRIANGLE.itemsize, len(facets), "triangles")
        corners = facets["corners"].reshape(-1, 3)
    first, vertex_of = distinct(corners)
    source = StlSource(
        description=f"STL, {'ascii' if is_text else 'binary'}",
        extensions=(".stl",),
        rows=len(first),
        extras=("face colours",) * bool(facets is not None and facets["attribute"].any()),
        triangles=vertex_of.reshape(-1, 3),
        header=b"" if is_text else start[:80],
        facets=facets,
        solids=solids,
    )
    yield Cloud(corners[first], faces=source.triangles.copy(), source=source)


def read_text(file: Input) -> tuple[np.ndarray, tuple[tuple[int, str], ...]]:
    from pcfix.formats.text.lines import LINE, Text, columns_of, filled, tidy

    lines = tidy(filled(Text.of(file.stream.read()).lines()))
    corners = lines.filter(LINE.str.contains("(?i)^vertex ")).with_columns(LINE.str.slice(len("vertex ")))
    if not lines["line"][-1].lower().replace(" ", "").startswith("endsolid"):
        raise FormatError(f"cut off: line {lines['number'][-1]} is the last, and is not endsolid")
    if len(corners) % 3:
        raise FormatError(f"its {len(corners)} corners do not make whole triangles")
    solids = lines.filter(LINE.str.contains("(?i)^solid"))
    starts = np.searchsorted(corners["number"].to_numpy(), solids["number"].to_numpy()) // 3
    names = solids["line"].str.slice(len("solid")).str.strip_chars()
    return points_from(columns_of(corners, [np.float64] * 3)), tuple(zip(starts.tolist(), names, strict=True))


def write(file: Output, schema: Schema, chunks: Iterator[Cloud]) -> None:
    (cloud,) = chunks
    if (triangles := cloud.triangles()) is None:
        raise FormatError("STL holds only triangles, and the cloud has no faces; choose PLY")
    if loose := np.count_nonzero(np.bincount(triangles.ravel(), minlength=len(cloud)) == 0):
        file.lost.append(f"{loose} points that are in no face")
    file.lost += cloud.fields
    corners, source = cloud.points[triangles], cloud.source if isinstance(cloud.source, StlSource) else None
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    normals = np.nan_to_num(normals / np.linalg.norm(normals, axis=1, keepdims=True))
    kept = np.flatnonzero((cloud.renumbering()[source.triangles] >= 0).all(axis=1)) if source else np.zeros(0, int)
    source = source if len(kept) == len(triangles) else None  # else the faces were replaced
    if source and source.solids:
        write_text(
            file,
            cloud,
            triangles,
            normals,
            [(int(np.searchsorted(kept, start)), name) for start, name in source.solids],
        )
    elif not survives(cloud, [FLOAT32] * 3):
        file.notes.append("written as text, because binary STL's float32 would round the coordinates too much")
        file.lost += source.extras if source else ()
        write_text(file, cloud, triangles, normals, [(0, "")])
    else:
        facets, is_changed = np.zeros(len(triangles), TRIANGLE), np.ones(len(triangles), bool)
        if source and source.facets is not None:
            facets = source.facets[kept]
            is_changed = (facets["corners"] != corners).any(axis=(1, 2))
        facets["corners"][is_changed], facets["normal"][is_changed] = corners[is_changed], normals[is_changed]
        file.stream.write((source.header if source else NEW_HEADER) + len(facets).to_bytes(4, "little"))
        file.stream.write(facets.view(np.uint8).data)


def write_text(
    file: Output, cloud: Cloud, triangles: np.ndarray, normals: np.ndarray, solids: list[tuple[int, str]]
) -> None:
    import polars as pl

    from pcfix.formats.text.lines import Text, block, join

    vertices = join(text_axes(cloud))
    parts = block([join(list(np.round(normals, 7).T + 0.0)), *[vertices.gather(corner) for corner in triangles.T]])
    facet = "facet normal {}\n outer loop\n" + "  vertex {}\n" * 3 + " endloop\nendfacet"
    facets = parts.select(pl.format(facet, *parts.columns))
    for (start, name), end in zip(solids, [*[start for start, _ in solids[1:]], len(facets)], strict=True):
        Text().write(file.stream, block([[f"solid {name}"]]), facets[start:end], block([[f"endsolid {name}"]]))
