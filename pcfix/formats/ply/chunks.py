"""Binary PLY in chunks. Faces and other elements are copied from the input, with their indices mended."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from pcfix.cloud import Cloud
from pcfix.formats import ply
from pcfix.formats.chunked import Chunked, NotChunkableError
from pcfix.formats.overview import Overview
from pcfix.formats.ply.binary import Columns, read_rows, write_rows
from pcfix.formats.ply.header import BYTE_ORDERS, Element, read_header, write_header
from pcfix.formats.ply.references import faces_of, viewport
from pcfix.formats.streams import CHUNKS_DIFFER, FormatError, Input, Output, cut_off

Piece = tuple[Element, Columns]  # some of an element's rows


class Chunks(Chunked):
    extensions = (".ply",)

    def __init__(self, file: Input, chunk_bytes: int) -> None:
        super().__init__(file, chunk_bytes)
        self.size, self.header = file.remaining(), read_header(file.stream)
        if self.header.encoding == "ascii":
            raise NotChunkableError("ASCII PLY input")
        if any(element.name.lower() == "tristrips" for element in self.header.elements):
            raise NotChunkableError("PLY input with triangle strips")
        self.vertex = ply.vertex_index(self.header)
        self.count = self.header.elements[self.vertex].count
        self.starts, self.extras = list[int](), list[str]()
        self.grid: tuple[int, int] | None = None
        for index, element in enumerate(self.header.elements):
            self.starts.append(file.stream.tell())
            if index == self.vertex and not any(property.count_type for property in element.properties):
                file.skip(sum(property.dtype.itemsize for property in element.properties), self.count, "vertex rows")
                continue
            for piece in self.pieces(file, index):
                if index != self.vertex:
                    self._inspect(piece)

    def _inspect(self, piece: Piece) -> None:
        if faces := faces_of(*piece):
            if len(wrong := faces.values[(faces.values < 0) | (faces.values >= self.count)]):
                raise FormatError(f"a face uses point {wrong[0]}, but there are {self.count} points")
            self.extras.append("faces")
        self.extras = list(dict.fromkeys([*self.extras, *ply.extras_in(*piece)]))
        self.grid = self.grid or ply.organised(viewport(*piece), self.count)

    def clouds(self, file: Input) -> Iterator[Cloud]:
        for vertex, columns in self.pieces(file, self.vertex):
            cloud = ply.cloud_from(replace(self.header, elements=[vertex]), [columns])
            assert cloud.source is not None
            source = replace(cloud.source, extras=(*self.extras, *cloud.source.extras))
            yield replace(cloud, grid=self.grid, source=source)

    def pieces(self, file: Input, index: int) -> Iterator[Piece]:
        element, size = self.header.elements[index], self.chunk_bytes
        row_size = sum(property.dtype.itemsize * (8 if property.count_type else 1) for property in element.properties)
        start, left, rows = self.starts[index], element.count if row_size else 0, size // max(row_size, 1)
        while left:
            file.stream.seek(start)
            window, piece = file.stream.read(size), replace(element, count=min(max(rows, 1), left))
            part = replace(file, stream=io.BytesIO(window))
            try:
                columns = read_rows(part, piece, BYTE_ORDERS[self.header.encoding])
            except FormatError:
                if len(window) < size:
                    raise cut_off(element.count, f"{element.name} rows", "fewer") from None
                rows, size = (rows // 2, size) if rows > 1 else (1, 2 * size)  # the lists are longer than guessed
                continue
            start, left = file.stream.seek(start + part.stream.tell()), left - piece.count
            yield piece, columns

    def carried_over(self, index: int, overview: Overview) -> Iterator[Piece]:
        renumbering = Dropping(self.count, overview.dropped)
        with self.reopened() as file:
            for piece in self.pieces(file, index):
                yield ply.carried_over(*piece, renumbering, overview.count) if len(overview.dropped) else piece


@dataclass(frozen=True)
class Dropping:
    """`Cloud.renumbering` without a number for every row."""

    rows: int
    dropped: np.ndarray

    def __len__(self) -> int:
        return self.rows

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        earlier = np.searchsorted(self.dropped, rows)
        return np.where(self.dropped.take(earlier, mode="clip") == rows, -1, rows - earlier)


def write(file: Output, clouds: Iterator[Cloud], overview: Overview, spare_rows: int, source: Chunked) -> None:
    def vertices(cloud: Cloud) -> Piece:
        own = cloud.source if isinstance(cloud.source, ply.PlySource) else ply.new_source(cloud)
        vertex, columns = ply.vertex_rows(file, cloud, own.header.elements[0], own.body[0], as_text=False)
        if spare_rows:  # only a converted cloud has any, and it has no lists
            columns = [np.asarray(column)[:-spare_rows] for column in columns]
        return replace(vertex, count=len(cloud) - spare_rows), columns

    pieces = map(vertices, clouds)
    first = next(pieces)
    header = source.header if isinstance(source, Chunks) else ply.new_source(overview.cloud).header
    elements: list[tuple[Element, Iterator[Piece]]] = []
    for index, element in enumerate(header.elements):
        if not isinstance(source, Chunks) or index == source.vertex:
            elements.append((replace(first[0], count=overview.count), chain([first], pieces)))
            continue
        if len(overview.dropped) and element.properties:
            element = replace(element, count=sum(piece.count for piece, _ in source.carried_over(index, overview)))
        elements.append((element, source.carried_over(index, overview)))
    write_header(file.stream, replace(header, elements=[element for element, _ in elements]))
    for element, parts in elements:
        for piece, columns in parts:
            if piece.properties != element.properties:
                raise FormatError(CHUNKS_DIFFER)
            write_rows(file, piece, columns, BYTE_ORDERS[header.encoding])
