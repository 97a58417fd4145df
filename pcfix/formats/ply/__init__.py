"""PLY, ASCII or binary in either byte order, with any elements beside the vertices."""

from dataclasses import dataclass, replace

import numpy as np

from pcfix.cloud import Cloud, Source
from pcfix.cloud.fields import unique_name
from pcfix.cloud.lists import Lists
from pcfix.formats.ply import binary
from pcfix.formats.ply.binary import Columns
from pcfix.formats.ply.header import BYTE_ORDERS, Element, Header, Property, read_header, type_name, write_header
from pcfix.formats.ply.references import Renumbering, faces_of, is_index, mended, viewport, with_one_row_viewport
from pcfix.formats.records import cloud_of, typed_columns
from pcfix.formats.streams import FormatError, Input, Output


@dataclass(frozen=True, eq=False, kw_only=True)
class PlySource(Source):
    header: Header
    vertex: int  # which element holds the points
    body: list[Columns]  # for the vertices, only their lists


def read(file: Input) -> Cloud:
    header = read_header(file.stream)
    vertex_index(header)
    if header.encoding == "ascii":
        from pcfix.formats.ply.ascii import read_body

        body = read_body(file, header)
    else:
        body = [binary.read_rows(file, element, BYTE_ORDERS[header.encoding]) for element in header.elements]
    return cloud_from(header, body)


def vertex_index(header: Header) -> int:
    for index, element in enumerate(header.elements):
        if element.name.lower() in ("vertex", "vertices", "point"):
            return index
    raise FormatError("no vertex element, so no x, y and z")


def cloud_from(header: Header, body: list[Columns]) -> Cloud:
    vertex = header.elements[index := vertex_index(header)]
    named = dict(zip(names_in(vertex), body[index], strict=True))
    cloud = cloud_of({name: rows for name, rows in named.items() if isinstance(rows, np.ndarray)}, declared(vertex))
    body[index] = [column for column in body[index] if isinstance(column, Lists)]
    others = [pair for pair in zip(header.elements, body, strict=True) if pair[0] is not vertex and pair[0].count]
    faces = next((faces for pair in others if (faces := faces_of(*pair))), None)
    grid = next((grid for pair in others if (grid := viewport(*pair))), None)
    extras = [property.name for property in vertex.properties if property.count_type]
    extras += [extra for pair in others for extra in extras_in(*pair)]
    source = PlySource(
        description=f"PLY, {header.encoding.replace('_', ' ')}",
        extensions=(".ply",),
        rows=len(cloud),
        extras=tuple(extras),
        header=header,
        vertex=index,
        body=body,
    )
    return replace(cloud, faces=faces, grid=organised(grid, len(cloud)), source=source)


def extras_in(element: Element, columns: Columns) -> list[str]:
    if faces_of(element, columns):
        return [f"face {property.name}" for property in element.properties if not is_index(property)]
    return [f"the {element.name} element"]


def organised(grid: tuple[int, int] | None, rows: int) -> tuple[int, int] | None:
    return grid if grid and min(grid) > 1 and grid[0] * grid[1] == rows else None


def write(file: Output, cloud: Cloud) -> None:
    source = cloud.source if isinstance(cloud.source, PlySource) else new_source(cloud)
    header, elements = source.header, []
    for index, (element, columns) in enumerate(zip(header.elements, source.body, strict=True)):
        if index == source.vertex:
            element, columns = vertex_rows(file, cloud, element, columns, header.encoding == "ascii")
        elif cloud.lineage is not None:
            element, columns = carried_over(element, columns, cloud.renumbering(), len(cloud))
        elements.append((element, columns))
    write_header(file.stream, replace(header, elements=[element for element, _ in elements]))
    for element, columns in elements:
        if header.encoding == "ascii":
            from pcfix.formats.ply.ascii import write_rows

            write_rows(file, element, columns)
        else:
            binary.write_rows(file, element, columns, BYTE_ORDERS[header.encoding])


def carried_over(element: Element, columns: Columns, renumbering: Renumbering, rows: int) -> tuple[Element, Columns]:
    """An element beside the vertices, now that there are so many `rows` of those."""
    element, columns = mended(element, columns, renumbering)
    if (sides := viewport(element, columns)) and sides[0] * sides[1] == len(renumbering):
        columns = with_one_row_viewport(element, columns, rows)
    return element, columns


def vertex_rows(file: Output, cloud: Cloud, vertex: Element, lists: Columns, as_text: bool) -> tuple[Element, Columns]:
    typed = typed_columns(file, cloud, declared(vertex), as_text)
    known = dict(zip(names_in(vertex), vertex.properties, strict=True))
    rows: dict[str, tuple[Property, np.ndarray | Lists]] = {}
    for name, column in zip([name for name in known if known[name].count_type], lists, strict=True):
        rows[name] = (known[name], cloud.source_column(column))
    for name, (values, dtype) in typed.items():
        is_unchanged = name in known and not known[name].count_type and known[name].dtype == dtype
        word = known[name].name if name in known else name.encode("ascii", "replace").decode()
        rows[name] = (known[name] if is_unchanged else Property(word, type_name(dtype)), values)
    ordered = [rows[name] for name in known | rows if name in rows]
    return replace(vertex, count=len(cloud), properties=[pair[0] for pair in ordered]), [pair[1] for pair in ordered]


def new_source(cloud: Cloud) -> PlySource:
    header, body = Header(elements=[Element("vertex", 0)]), [Columns()]
    if faces := cloud.polygons:
        corners = Property("vertex_indices", "int", "uchar" if faces.counts.max() < 256 else "int")
        header.elements.append(Element("face", len(faces), [corners]))
        body.append([faces])
    return PlySource(description="PLY", header=header, vertex=0, body=body)


def names_in(element: Element) -> list[str]:
    """The properties' names, with a number after any that is used twice."""
    names: list[str] = []
    for property in element.properties:
        names.append(unique_name(property.name.encode(errors="replace").decode(), names))
    return names


def declared(vertex: Element) -> dict[str, np.dtype]:
    return {name: p.dtype for name, p in zip(names_in(vertex), vertex.properties, strict=True) if not p.count_type}
