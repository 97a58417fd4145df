"""NumPy's NPY: a table whose first columns are x, y and z, an image of such rows, or a structured array."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from tokenize import TokenError

import numpy as np
from numpy.lib import format as npy

from pcfix.cloud import Cloud, Source
from pcfix.cloud.fields import AXES, holds, unnamed
from pcfix.formats.coherence import aliases_of
from pcfix.formats.records import RecordType, cloud_of
from pcfix.formats.schema import Schema
from pcfix.formats.streams import FormatError, Input, Output

MOST_COLUMNS = 1000


@dataclass(frozen=True, eq=False, kw_only=True)
class NpySource(Source):
    types: dict[str, np.dtype]
    shape: tuple[int, ...]  # of the rows
    is_structured: bool
    is_transposed: bool


def read(file: Input) -> Iterator[Cloud]:
    try:
        version = npy.read_magic(file.stream)
        shape, by_columns, dtype = (npy.read_array_header_1_0 if version[0] == 1 else npy.read_array_header_2_0)(
            file.stream
        )
    except (ValueError, TypeError, SyntaxError, TokenError) as error:
        raise FormatError("not a NumPy array file, or its header is damaged") from error
    if dtype.hasobject or not (dtype.names or dtype.kind in "iuf") or min(shape, default=0) < 0 or not dtype.itemsize:
        raise FormatError(f"holds {dtype.name} items, not numbers (pickled objects are never loaded)")
    array = file.records(dtype, math.prod(shape), "values").reshape(shape, order="F" if by_columns else "C")
    file.check_ends(dtype.itemsize, array.size, "values")
    is_transposed = not dtype.names and len(shape) == 2 and shape[0] == 3 and shape[1] > 16
    if dtype.names:
        columns = {name: array.reshape(-1)[name] for name in dtype.names}
    else:
        array = array.T if is_transposed else array
        if array.ndim not in (2, 3) or not 3 <= array.shape[-1] <= MOST_COLUMNS:
            raise FormatError(f"no x, y and z: the array has shape {shape}, not (N, 3) or (N, more)")
        shape, table = array.shape[:-1], array.reshape(-1, array.shape[-1])
        columns = {AXES[index] if index < 3 else unnamed(index): column for index, column in enumerate(table.T)}
    types = {name: column.dtype.newbyteorder("=") for name, column in columns.items()}
    cloud = cloud_of(columns, types)
    source = NpySource(
        description="NPY",
        extensions=(".npy",),
        rows=len(cloud),
        aliases={} if dtype.names else aliases_of(cloud.fields),
        types=types,
        shape=shape,
        is_structured=bool(dtype.names),
        is_transposed=is_transposed,
    )
    yield replace(cloud, grid=(shape[0], shape[1]) if len(shape) == 2 and min(shape) > 1 else None, source=source)


def write(file: Output, schema: Schema, chunks: Iterator[Cloud]) -> None:
    (cloud,) = chunks
    source = cloud.source if isinstance(cloud.source, NpySource) else None
    columns = RecordType.settle(file, schema, source.types if source else {}).columns(cloud)
    shape = source.shape if source and math.prod(source.shape) == len(cloud) else (len(cloud),)
    values, types = [column for column, _ in columns.values()], [dtype for _, dtype in columns.values()]
    if source and source.is_structured:
        dtype: np.dtype = np.dtype([(name, dtype, column.shape[1:]) for name, (column, dtype) in columns.items()])
    else:
        dtype = types[0] if all(holds(types[0], column) for column in values[3:]) else np.dtype(np.float64)
        shape, types = (*shape, len(columns)), [dtype] * len(columns)
        if list(columns)[3:] != [unnamed(index) for index in range(3, len(columns))]:
            file.notes.append(f"the array's columns are {', '.join(columns)}")
    is_transposed = bool(source and source.is_transposed)
    header = {
        "descr": npy.dtype_to_descr(dtype),
        "fortran_order": is_transposed,
        "shape": shape[:: -1 if is_transposed else 1],
    }
    npy.write_array_header_1_0(file.stream, header)
    file.write_records(values, types)
