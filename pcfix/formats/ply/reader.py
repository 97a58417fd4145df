"""Reading PLY. The vertices of a binary file can come in chunks; its other elements then stay on disk."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pcfix.cloud import Cloud, Source
from pcfix.cloud.fields import unique_name
from pcfix.cloud.lists import Lists
from pcfix.formats.ply.binary import Columns, read_rows
from pcfix.formats.ply.header import BYTE_ORDERS, Element, PlyHeader, read_header
from pcfix.formats.ply.references import faces_of, is_index, viewport
from pcfix.formats.reader import stamp
from pcfix.formats.records import cloud_of
from pcfix.formats.streams import FormatError, Input, cut_off, open_input
from pcfix.formats.text.encoding import readable

Piece = tuple[Element, Columns]  # some of an element's rows


@dataclass(frozen=True)
class ElementOnDisk:
    """An element of a binary file. Iterating reads it a piece at a time."""

    path: Path
    stamp: tuple[int, int] | None
    start: int
    element: Element
    encoding: str
    piece_bytes: int

    def __iter__(self) -> Iterator[Piece]:
        with open_input(self.path, ".ply") as file:
            if stamp(self.path) != self.stamp:
                raise FormatError("the file changed while it was being worked on")
            yield from self.pieces(file)

    def pieces(self, file: Input) -> Iterator[Piece]:
        """Leaves the stream after the element."""
        element, size, start = self.element, self.piece_bytes, self.start
        row_size = sum(property.dtype.itemsize * (8 if property.count_type else 1) for property in element.properties)
        left, rows = element.count if row_size else 0, size // max(row_size, 1)
        while left:
            file.stream.seek(start)
            window, piece = file.stream.read(size), replace(element, count=min(max(rows, 1), left))
            part = replace(file, stream=io.BytesIO(window))
            try:
                columns = read_rows(part, piece, BYTE_ORDERS[self.encoding])
            except FormatError:
                if len(window) < size:
                    raise cut_off(element.count, f"{element.name} rows", "fewer") from None
                rows, size = (rows // 2, size) if rows > 1 else (1, 2 * size)  # the lists are longer than guessed
                continue
            start, left = file.stream.seek(start + part.stream.tell()), left - piece.count
            yield piece, columns


@dataclass(frozen=True, eq=False, kw_only=True)
class PlySource(Source):
    header: PlyHeader
    vertex: int  # which element holds the points
    vertex_lists: Columns  # the vertices' list properties, which are no fields
    others: dict[int, list[Piece] | ElementOnDisk]  # by their place in the header


def read(file: Input) -> Iterator[Cloud]:
    header = read_header(file.stream)
    vertex = vertex_index(header)
    if header.encoding == "ascii":
        from pcfix.formats.ply.ascii import read_body  # only text pays for polars

        body: list[list[Piece] | ElementOnDisk] = [
            [piece] for piece in zip(header.elements, read_body(file, header), strict=True)
        ]
    else:
        body = binary_body(file, header, None if why_whole(header) else file.chunk_bytes)
    others, count = dict(enumerate(body)), header.elements[vertex].count
    vertices, is_whole = others.pop(vertex), isinstance(body[vertex], list)
    faces, grid, extras = None, None, dict[str, None]()
    for piece in (piece for pieces in others.values() for piece in pieces if piece[0].count):
        if own := faces_of(*piece):
            if len(wrong := own.values[(own.values < 0) | (own.values >= count)]):
                raise FormatError(f"a face uses point {wrong[0]}, but there are {count} points")
            faces, extras = (faces or own, extras) if is_whole else (None, extras | {"faces": None})
        grid, extras = grid or organised(viewport(*piece), count), extras | dict.fromkeys(extras_in(*piece))
    first_row = 0
    for element, columns in vertices:
        named = dict(zip(names_in(element), columns, strict=True))
        cloud = cloud_of(
            {name: rows for name, rows in named.items() if isinstance(rows, np.ndarray)}, declared(element)
        )
        source = PlySource(
            description=f"PLY, {header.encoding.replace('_', ' ')}",
            extensions=(".ply",),
            rows=len(cloud),
            is_whole=is_whole,
            first_row=first_row,
            extras=(*[property.name for property in element.properties if property.count_type], *extras),
            header=header,
            vertex=vertex,
            vertex_lists=[column for column in columns if isinstance(column, Lists)],
            others=others,
        )
        first_row += len(cloud)
        yield replace(cloud, faces=faces, grid=grid, source=source)


def why_whole(header: PlyHeader) -> str | None:
    """What keeps a file from being read in chunks."""
    if any(element.name.lower() == "tristrips" for element in header.elements):
        return "PLY input with triangle strips"
    return "ASCII PLY input" if header.encoding == "ascii" else None


def binary_body(file: Input, header: PlyHeader, chunk_bytes: int | None) -> list[list[Piece] | ElementOnDisk]:
    """Each element, read or merely found, after checking that the file ends where they do."""
    body: list[list[Piece] | ElementOnDisk] = []
    check_line_ends(file, header)
    is_whole = chunk_bytes is None or file.remaining() <= chunk_bytes
    for element in header.elements:
        if chunk_bytes is None or is_whole:
            body.append([(element, read_rows(file, element, BYTE_ORDERS[header.encoding]))])
            continue
        found = ElementOnDisk(
            file.path.absolute(), stamp(file.path), file.stream.tell(), element, header.encoding, chunk_bytes
        )
        body.append(found)
        if any(property.count_type for property in element.properties):
            for _ in found.pieces(file):
                pass
        else:
            file.skip(element.smallest_row, element.count, f"{element.name} rows")
    last = next((element for element in reversed(header.elements) if element.count), header.elements[-1])
    file.check_ends(last.smallest_row, last.count, f"{last.name} rows")
    return body


def check_line_ends(file: Input, header: PlyHeader) -> None:
    """A transfer in text mode puts a carriage return before each byte that looks like a line feed."""
    start, size = file.stream.tell(), file.remaining()
    head = file.stream.read(1 << 20)
    file.stream.seek(start)
    is_longer = size > sum(element.count * element.smallest_row for element in header.elements)
    feeds = head.rstrip(b"\r\n").count(b"\n")
    if header.has_crlf and is_longer and feeds and feeds == head.rstrip(b"\r\n").count(b"\r\n"):
        raise FormatError("damaged by a transfer in text mode, which turned each LF byte into CR LF; copy it as binary")


def vertex_index(header: PlyHeader) -> int:
    for index, element in enumerate(header.elements):
        if element.name.lower() in ("vertex", "vertices", "point"):
            if any(property.name == "packed_position" for property in element.properties):
                raise FormatError("a compressed Gaussian splat; export it as an uncompressed PLY")
            return index
    raise FormatError("no vertex element, so no x, y and z")


def extras_in(element: Element, columns: Columns) -> list[str]:
    if faces_of(element, columns):
        return [f"face {property.name}" for property in element.properties if not is_index(property)]
    return [f"the {element.name} element"]


def organised(grid: tuple[int, int] | None, rows: int) -> tuple[int, int] | None:
    return grid if grid and min(grid) > 1 and grid[0] * grid[1] == rows else None


def names_in(element: Element) -> list[str]:
    """The properties' names, with a number after any that is used twice."""
    names: list[str] = []
    for property in element.properties:
        names.append(unique_name(readable(property.name), names))
    return names


def declared(vertex: Element) -> dict[str, np.dtype]:
    return {name: p.dtype for name, p in zip(names_in(vertex), vertex.properties, strict=True) if not p.count_type}
