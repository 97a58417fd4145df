"""Writing PLY: back with the source's header and elements, or as a new binary file."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from pcfix.cloud import Cloud
from pcfix.cloud.lists import Lists
from pcfix.formats.ply import binary
from pcfix.formats.ply.header import BYTE_ORDERS, Element, PlyHeader, Property, type_name, write_header
from pcfix.formats.ply.reader import Piece, PlySource, declared, names_in
from pcfix.formats.ply.references import mended, viewport, with_one_row_viewport
from pcfix.formats.records import RecordType
from pcfix.formats.schema import Schema
from pcfix.formats.streams import FormatError, Output


def write(file: Output, schema: Schema, chunks: Iterator[Cloud]) -> None:
    source = schema.source if isinstance(schema.source, PlySource) else new_source(schema.sample)
    header, elements = source.header, list[tuple[Element, Iterable[Piece]]]()
    for index, element in enumerate(header.elements):
        if index == source.vertex:
            elements.append(vertices(file, schema, chunks, element, as_text=header.encoding == "ascii"))
        elif schema.source is None or (schema.count == schema.source_rows and not len(schema.dropped)):
            elements.append((element, source.others[index]))
        else:
            pieces = Renumbered(source.others[index], schema)
            count = sum(piece.count for piece, _ in pieces) if element.properties else element.count
            elements.append((replace(element, count=count), pieces))
    if schema.source and source.others and schema.source_rows != header.elements[source.vertex].count:
        raise FormatError("the chunks hold only some of the vertices that the file's other elements refer to")
    write_header(file.stream, replace(header, elements=[element for element, _ in elements]))
    for piece, columns in (piece for _, pieces in elements for piece in pieces):
        if header.encoding == "ascii":
            from pcfix.formats.ply.ascii import write_rows  # only text pays for polars

            write_rows(file, piece, columns)
        else:
            binary.write_rows(file, piece, columns, BYTE_ORDERS[header.encoding])


def vertices(
    file: Output, schema: Schema, chunks: Iterator[Cloud], old: Element, as_text: bool
) -> tuple[Element, Iterator[Piece]]:
    """The vertex element as the header declares it, and its rows."""
    record, known = (
        RecordType.settle(file, schema, declared(old), as_text),
        dict(zip(names_in(old), old.properties, strict=True)),
    )
    lists = {name: property for name, property in known.items() if property.count_type}
    properties = dict(lists)
    for name, dtype in record.types.items():
        is_unchanged = name in known and name not in lists and known[name].dtype == dtype
        word = known[name].name if name in known else name.encode("ascii", "replace").decode()
        properties[name] = known[name] if is_unchanged else Property(word, type_name(dtype))
    order = [name for name in known | properties if name in properties]
    element = replace(old, count=schema.count, properties=[properties[name] for name in order])

    def piece(chunk: Cloud) -> Piece:
        own = chunk.source.vertex_lists if isinstance(chunk.source, PlySource) else []
        columns: dict[str, np.ndarray | Lists] = dict(zip(lists, map(chunk.source_column, own), strict=True))
        columns |= {name: values for name, (values, _) in record.columns(chunk).items()}
        return replace(element, count=len(chunk)), [columns[name] for name in order]

    return element, map(piece, chunks)


@dataclass(frozen=True)
class Renumbered:
    """An element beside the vertices, with its references to them mended after rows were dropped or added."""

    pieces: Iterable[Piece]
    schema: Schema

    def __iter__(self) -> Iterator[Piece]:
        for piece in self.pieces:
            element, columns = mended(*piece, self.schema.source_rows, self.schema.dropped)
            if (sides := viewport(element, columns)) and sides[0] * sides[1] == self.schema.source_rows:
                columns = with_one_row_viewport(element, columns, self.schema.count)
            yield element, columns


def new_source(cloud: Cloud) -> PlySource:
    source = PlySource(
        description="PLY", header=PlyHeader(elements=[Element("vertex", 0)]), vertex=0, vertex_lists=[], others={}
    )
    if faces := cloud.polygons:
        corners = Property("vertex_indices", "int", "uchar" if faces.counts.max() < 256 else "int")
        source.header.elements.append(element := Element("face", len(faces), [corners]))
        source.others[1] = [(element, [faces])]
    return source
