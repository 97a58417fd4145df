"""Writing PCD: back with the source's header, or as a new binary file with PCL's names."""

import struct
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pcfix.cloud import Cloud
from pcfix.cloud.fields import COLOURS, NORMALS, Fields, take, unique_name
from pcfix.formats.pcd.header import NEW_HEADER, PcdHeader, is_padding, write_header
from pcfix.formats.pcd.reader import PACKED, PcdSource
from pcfix.formats.records import RecordType, Typed, find_axes
from pcfix.formats.schema import Schema
from pcfix.formats.streams import FormatError, Output


def write(file: Output, schema: Schema, chunks: Iterator[Cloud]) -> None:
    (cloud,) = chunks
    source = cloud.source
    if isinstance(source, PcdSource):
        header, padding = source.header, {name: cloud.source_column(rows) for name, rows in source.padding.items()}
        names = {name: f"normal_{name[1]}" for name in NORMALS if name not in header.types}
        cloud = replace(
            cloud, fields={names.get(name, name): values for name, values in cloud.fields.items()} | padding
        )
    else:
        header, cloud = PcdHeader(NEW_HEADER), replace(cloud, fields=pcl_fields(dict(cloud.fields)))
    columns = RecordType.settle(file, Schema.of(cloud), header.types, as_text=header.encoding == "ascii").columns(cloud)
    x = find_axes(columns)[0]
    was_float64 = x in header.types and header.types[x] == np.float64
    if columns[x][1] == np.float64 and not was_float64 and header.encoding != "ascii":
        header, columns = as_text(header, columns)
        file.notes.append("written as ascii, because Open3D reads the float64 coordinates of a binary PCD as zeros")
    is_as_read = cloud.lineage is None and header.height * header.width == len(cloud)
    write_header(
        file.stream, header, columns, cloud.grid or ((header.height, header.width) if is_as_read else (1, len(cloud)))
    )
    if header.encoding == "binary":
        file.write_records(
            [values for values, _ in columns.values()], [t.newbyteorder("<") for _, t in columns.values()]
        )
    elif header.encoding == "ascii":
        from pcfix.formats.text.lines import Text, block

        flat = [column for values, _ in columns.values() for column in (values.T if values.ndim > 1 else [values])]
        Text().write(file.stream, block(flat))
    else:
        import lzf

        data = b"".join(values.astype(dtype.newbyteorder("<")).tobytes() for values, dtype in columns.values())
        if len(data) >= 2**31:
            raise FormatError("binary_compressed PCD holds at most 2 GB; choose another format")
        packed = lzf.compress(data, len(data) + len(data) // 16 + 64) if data else b""
        file.stream.write(struct.pack("<II", len(packed), len(data)) + packed)


def as_text(header: PcdHeader, columns: Typed) -> tuple[PcdHeader, Typed]:
    columns = {name: column for name, column in columns.items() if not is_padding(name)}
    for name, (values, dtype) in columns.items():
        if name in PACKED and dtype == np.float32:  # as a float, many a colour is NaN
            columns[name] = (values.view(np.uint32), np.dtype(np.uint32))
    return replace(header, lines=[*header.lines[:-1], "DATA ascii"], encoding="ascii"), columns


def pcl_fields(fields: Fields) -> Fields:
    """Colours packed into one field, and normals and intensity as PCL's point types have them."""
    known: Fields = {}
    if colours := take(fields, COLOURS):
        alpha = take(fields, ("alpha",))
        channels = zip([*colours.values(), *alpha.values()], (16, 8, 0, 24), strict=False)
        packed = np.bitwise_or.reduce([channel.astype(np.uint32) << shift for channel, shift in channels])
        known = {"rgba": packed} if alpha else {"rgb": packed.view(np.float32)}
    known |= {f"normal_{name[1]}": values.astype(np.float32) for name, values in take(fields, NORMALS).items()}
    for name, values in take(fields, ("intensity",)).items():
        known[name] = values.astype(np.float32) if values.itemsize < 4 or values.dtype.kind != "f" else values
    return known | {unique_name(name, known): values for name, values in fields.items()}
