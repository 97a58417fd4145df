"""The rows of one element of a binary PLY file."""

import struct

import numpy as np

from pcfix.cloud.lists import Lists, ranges
from pcfix.formats.ply.header import TYPES, ByteOrder, Element
from pcfix.formats.streams import Input, Output, cut_off, native

Columns = list[np.ndarray | Lists]  # one for each property


def read_rows(file: Input, element: Element, order: ByteOrder) -> Columns:
    """Columns without lists are views of one block of records, in the file's byte order."""
    if not any(property.count_type for property in element.properties):
        record = np.dtype([("", property.dtype.newbyteorder(order)) for property in element.properties])
        records = file.records(record, element.count, f"{element.name} rows")
        return [records[name] for name in record.names or ()]
    start = file.stream.tell()
    data = file.stream.read()
    if element.count > len(data):
        raise cut_off(element.count, f"{element.name} rows", "fewer")
    if not element.count:
        starts = np.zeros(1, np.int64)
    else:  # most meshes have rows of one length, which need no walk through the file
        starts = np.arange(element.count + 1) * row_starts(data, element, order, 1)[1]
        if starts[-1] > len(data) or not is_uniform(data, element, order, starts):
            starts = row_starts(data, element, order, element.count)
    file.stream.seek(start + int(starts[-1]))
    cursor, columns = starts[:-1], Columns()
    for property in element.properties:
        values, size = at_any_byte(data, property.dtype, order), property.dtype.itemsize
        if property.count_type is None:
            columns.append(native(values[cursor]))
            cursor = cursor + size
            continue
        counts = at_any_byte(data, TYPES[property.count_type], order)[cursor].astype(np.int64)
        cursor = cursor + TYPES[property.count_type].itemsize
        columns.append(Lists(counts, native(values[ranges(cursor, counts, size)])))
        cursor = cursor + counts * size
    return columns


def is_uniform(data: bytes, element: Element, order: ByteOrder, starts: np.ndarray) -> bool:
    """Whether, with rows at `starts`, every list is as long as it is in the first row."""
    cursor = starts[:-1]
    for property in element.properties:
        if property.count_type is None:
            cursor = cursor + property.dtype.itemsize
            continue
        counts = at_any_byte(data, TYPES[property.count_type], order)[cursor]
        if (counts != counts[0]).any():
            return False
        cursor = cursor + counts.itemsize + int(counts[0]) * property.dtype.itemsize
    return True


def row_starts(data: bytes, element: Element, order: ByteOrder, count: int) -> np.ndarray:
    """Where the first `count` rows start, and where the last of them ends."""
    steps = [
        (struct.Struct(order + "xBHxIxxxQ"[TYPES[p.count_type].itemsize]) if p.count_type else None, p.dtype.itemsize)
        for p in element.properties
    ]
    starts, cursor = [0], 0
    for row in range(count):
        for counter, size in steps:
            if counter is None or cursor + counter.size > len(data):
                cursor += counter.size if counter else size
            else:
                cursor += counter.size + counter.unpack_from(data, cursor)[0] * size
        if cursor > len(data):
            raise cut_off(element.count, f"{element.name} rows", row)
        starts.append(cursor)
    return np.array(starts)


def write_rows(file: Output, element: Element, columns: Columns, order: ByteOrder) -> None:
    parts = flattened(element, columns)
    types = [dtype.newbyteorder(order) for _, dtype in parts]
    if not parts or not element.count:
        return
    if all(isinstance(part, np.ndarray) or np.ptp(part.counts) == 0 for part, _ in parts):
        tables = [part.values.reshape(len(part), -1) if isinstance(part, Lists) else part for part, _ in parts]
        file.write_records(tables, types)
        return
    total, placed = interleaved(parts, [dtype.itemsize for dtype in types])
    data = bytearray(total)
    for (places, values), dtype in zip(placed, types, strict=True):
        at_any_byte(data, dtype, order)[places] = values
    file.stream.write(data)


def flattened(element: Element, columns: Columns) -> list[tuple[np.ndarray | Lists, np.dtype]]:
    """The columns as they are stored, with their types: a list has its length before it."""
    parts: list[tuple[np.ndarray | Lists, np.dtype]] = []
    for property, column in zip(element.properties, columns, strict=True):
        if isinstance(column, Lists) and property.count_type:
            parts.append((column.counts, TYPES[property.count_type]))
        parts.append((column, property.dtype))
    return parts


def interleaved(
    parts: list[tuple[np.ndarray | Lists, np.dtype]], sizes: list[int]
) -> tuple[int, list[tuple[np.ndarray, np.ndarray]]]:
    """Lays the parts out row by row. Gives the whole length, and each part's places and values."""
    lists = [part if isinstance(part, Lists) else Lists.of(part[:, None]) for part, _ in parts]
    lengths = np.sum([part.counts * size for part, size in zip(lists, sizes, strict=True)], axis=0)
    cursor, placed = np.cumsum(lengths) - lengths, []
    for part, size in zip(lists, sizes, strict=True):
        placed.append((ranges(cursor, part.counts, size), part.values))
        cursor = cursor + part.counts * size
    return int(lengths.sum()), placed


def at_any_byte(data: bytes | bytearray, dtype: np.dtype, order: ByteOrder) -> np.ndarray:
    """A view whose item i is the number that starts at byte i."""
    return np.ndarray(max(len(data) - dtype.itemsize + 1, 0), dtype.newbyteorder(order), data, strides=(1,))
