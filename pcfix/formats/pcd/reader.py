"""Reading PCD."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from pcfix.cloud import Cloud, Source
from pcfix.cloud.fields import AXES, Fields, holds
from pcfix.formats.pcd.header import (
    NO_POSE,
    PcdHeader,
    is_padding,
    read_header,
    record_type,
    viewpoint,
)
from pcfix.formats.records import cloud_of
from pcfix.formats.streams import FormatError, Input, cut_off, surplus

PACKED = ("rgb", "rgba")
LZF_BEST_RATIO = 100  # 264 bytes from 3


@dataclass(frozen=True, eq=False, kw_only=True)
class PcdSource(Source):
    header: PcdHeader
    padding: Fields


def read(file: Input) -> Iterator[Cloud]:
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
    yield replace(cloud_of(columns, header.types), grid=grid, sensors=sensors, source=source)


def read_binary(file: Input, header: PcdHeader, count: int) -> Fields:
    records = file.records(record_type(header), count)
    file.check_ends(records.itemsize, count)
    return {name: records[name] for name in header.types}


def read_compressed(file: Input, header: PcdHeader, count: int) -> Fields:
    """One LZF block, which holds one field after the other."""
    import lzf

    packed_size, size = file.records(np.dtype("<u4"), 2, "block sizes").tolist()
    record = record_type(header)
    record = record if record.itemsize * count == size else record_type(header, with_padding=False)
    packed = file.records(np.dtype(np.uint8), packed_size, "compressed bytes").tobytes()
    if size > record_type(header).itemsize * count:
        raise surplus(count, "points", "more")
    file.check_ends(record.itemsize, count)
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


def read_ascii(file: Input, header: PcdHeader, count: int) -> Fields:
    from pcfix.formats.text.lines import Text, columns_of, filled, split, tidy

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
        # Some versions of PCL declare packed colours as floats, and print their bits as an integer. One that is
        # printed as a float, such as 4.2108e+06, is a float to PCL and Open3D, and its bits are the colour.
        place = sum(header.counts[other] for other in names[: names.index(name)])
        if header.types[name].kind == "f" and columns[name].any() and holds(np.uint32, columns[name]):
            words = split(tidy(lines), place + 1)[place]
            header.types[name] = np.dtype(np.uint32 if words.str.contains(r"^\d+$").all() else header.types[name])
        columns[name] = columns[name].astype(header.types[name])
    return columns
