"""PCL's PCD: ascii, binary and binary_compressed, organised or not."""

import struct
from dataclasses import dataclass, replace

import numpy as np

from pcfix.cloud import Cloud, Source
from pcfix.cloud.fields import AXES, COLOURS, NORMALS, Fields, take, unique_name
from pcfix.formats.pcd.header import (
    NEW_HEADER,
    NO_POSE,
    Header,
    is_padding,
    read_header,
    record_type,
    viewpoint,
    write_header,
)
from pcfix.formats.records import Typed, cloud_of, find_axes, typed_columns
from pcfix.formats.streams import FormatError, Input, Output, cut_off

PACKED = ("rgb", "rgba")
LZF_BEST_RATIO = 100  # 264 bytes from 3


@dataclass(frozen=True, eq=False, kw_only=True)
class PcdSource(Source):
    header: Header
    padding: Fields


def read(file: Input) -> Cloud:
    header = read_header(file.stream)
    count = header.height * header.width
    columns = {"ascii": read_ascii, "binary": read_binary}.get(header.encoding, read_compressed)(file, header, count)
    padding = {name: columns.pop(name).copy() for name in list(columns) if is_padding(name)}
    pose = viewpoint(header)
    source = PcdSource(
        description=f"PCD, {header.encoding.replace('_', ' ')}",
        extensions=(".pcd",),
        rows=count,
        extras=("the viewpoint",) * (pose is None or tuple(pose) != NO_POSE),
        header=header,
        padding=padding,
    )
    grid = (header.height, header.width) if min(header.height, header.width) > 1 else None
    sensors = pose[None, :3] if grid and pose is not None else None
    return replace(cloud_of(columns, header.types), grid=grid, sensors=sensors, source=source)


def read_binary(file: Input, header: Header, count: int) -> Fields:
    records = file.records(record_type(header), count)
    return {name: records[name] for name in header.types}


def read_compressed(file: Input, header: Header, count: int) -> Fields:
    """One LZF block, which holds one field after the other."""
    import lzf

    packed_size, size = file.records(np.dtype("<u4"), 2, "block sizes").tolist()
    record = record_type(header)
    record = record if record.itemsize * count == size else record_type(header, with_padding=False)
    packed = file.records(np.dtype(np.uint8), packed_size, "compressed bytes").tobytes()
    if record.itemsize * count != size or size > LZF_BEST_RATIO * packed_size:
        raise cut_off(count, "points", min(size, LZF_BEST_RATIO * packed_size) // max(record.itemsize, 1))
    try:
        data = lzf.decompress(packed, size) if size else b""
    except ValueError:
        data = None
    if data is None or len(data) != size:
        raise FormatError("the compressed points are damaged")
    return {
        name: np.frombuffer(data, kind, count, start * count)
        for name, (kind, start, *_) in (record.fields or {}).items()
    }


def read_ascii(file: Input, header: Header, count: int) -> Fields:
    from pcfix.formats.text.lines import Text, columns_of, filled

    lines = filled(Text.of(file.stream.read()).lines(len(header.lines) + 1))
    if len(lines) < count:
        raise cut_off(count, "points", len(lines))
    if len(lines) > count:
        raise FormatError(f"line {lines['number'][count]}: more rows than the header promises")
    if count and sum(header.counts.values()) > len(lines["line"][0]):
        raise FormatError(f"line {lines['number'][0]}: too few values")
    names = [name for name in header.types if not is_padding(name)]  # PCL leaves padding out of text
    types = {name: np.dtype(float) if name.lower() in (*AXES, *PACKED) else header.types[name] for name in names}
    values = iter(
        columns_of(lines, [types[name] for name in names for _ in range(header.counts[name])]) if names else ()
    )
    columns = {name: np.stack([next(values) for _ in range(header.counts[name])], axis=1) for name in names}
    columns = {name: column if header.counts[name] > 1 else column[:, 0] for name, column in columns.items()}
    for name in [name for name in names if name.lower() in PACKED]:
        # Some versions of PCL declare packed colours as floats, and print their bits as an integer.
        if (
            header.types[name].kind == "f"
            and columns[name].any()
            and (columns[name].astype("u4") == columns[name]).all()
        ):
            header.types[name] = np.dtype(np.uint32)
        columns[name] = columns[name].astype(header.types[name])
    return columns


def write(file: Output, cloud: Cloud) -> None:
    source = cloud.source
    if isinstance(source, PcdSource):
        header, padding = source.header, {name: cloud.source_column(rows) for name, rows in source.padding.items()}
        names = {name: f"normal_{name[1]}" for name in NORMALS if name not in header.types}
        cloud = replace(
            cloud, fields={names.get(name, name): values for name, values in cloud.fields.items()} | padding
        )
    else:
        header, cloud = Header(NEW_HEADER), replace(cloud, fields=pcl_fields(dict(cloud.fields)))
    columns = typed_columns(file, cloud, header.types, as_text=header.encoding == "ascii")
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


def as_text(header: Header, columns: Typed) -> tuple[Header, Typed]:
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
