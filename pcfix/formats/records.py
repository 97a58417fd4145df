"""Between a cloud and a table of named columns with declared types, as PLY, PCD and NPY keep their points."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pcfix.cloud import Cloud, points_from
from pcfix.cloud.fields import AXES, find_field, holds, is_scalar, scalar_columns
from pcfix.formats.precision import FLOAT32, axis_types, survives
from pcfix.formats.schema import Schema
from pcfix.formats.streams import FormatError, Output, native

Typed = dict[str, tuple[np.ndarray, np.dtype]]  # name: values, and the type to store them as


def find_axes(names: Iterable[str]) -> list[str]:
    """The names of x, y and z."""
    names = list(names)
    axes = [name for axis in AXES if (name := find_field(names, axis))]
    if len(axes) < 3:
        raise FormatError(f"no x, y and z among its fields ({' '.join(names)[:200] or 'it has none'})")
    return axes


def cloud_of(columns: Mapping[str, np.ndarray], declared: Mapping[str, np.dtype]) -> Cloud:
    """Coordinates parsed from text may be finer than they are `declared`; they stay so where that matters."""
    axes = find_axes(columns)
    if not all(is_scalar(columns[axis]) for axis in axes):
        raise FormatError("x, y and z must each be one number a point")
    fields = {name: native(values) for name, values in columns.items() if name not in axes}
    cloud = Cloud(points_from([columns[axis] for axis in axes]), fields)
    if any(declared[axis] != FLOAT32 for axis in axes):
        return cloud
    if columns[axes[0]].itemsize == 4:
        return replace(cloud, single_precision=True)
    return Cloud(cloud.points.astype(np.float32), fields) if survives(cloud, [FLOAT32] * 3) else cloud


@dataclass(frozen=True)
class RecordType:
    """The columns of a file that is being written, and the type of each. It is settled once, for all chunks."""

    types: dict[str, np.dtype]  # in the file's order
    axes: list[str]
    declared_fields: list[str]  # those that keep the type which the source declared
    shortens_axes: bool  # in text, float32 coordinates are printed with the digits of a float32

    @classmethod
    def settle(cls, file: Output, schema: Schema, declared: Mapping[str, np.dtype], as_text: bool = False) -> Self:
        """The `declared` columns that are still there, in their order and if possible their type, and then new ones."""
        axes = find_axes(declared) if declared else list(AXES)
        axis = [declared[name] for name in axes] if declared else None
        if not (as_text and axis and schema.sample.correction is None):
            axis = axis_types(file, schema.sample, axis)
        kept = [
            name
            for name, span in schema.fields.items()
            if name in declared and name not in axes and is_storable(span, declared[name])
        ]
        types = dict(zip(axes, axis, strict=True)) | {name: declared[name] for name in kept}
        new = {name: span for name, span in schema.fields.items() if name not in kept}
        for name, span in scalar_columns(new, types, file.lost).items():
            types[name] = span.dtype if span.itemsize < 8 or span.dtype.kind == "f" else narrowest(span)
        return cls({name: types[name] for name in [*declared, *types] if name in types}, axes, kept, as_text)

    def columns(self, cloud: Cloud) -> Typed:
        values = {name: cloud.fields[name].astype(self.types[name], copy=False) for name in self.declared_fields}
        new = {name: column for name, column in cloud.fields.items() if name not in values}
        for axis, column in zip(self.axes, cloud.points.T, strict=True):
            dtype = self.types[axis]
            is_exact = self.shortens_axes and (cloud.single_precision if dtype.kind == "f" else holds(dtype, column))
            values[axis] = column.astype(dtype) if is_exact else column
        values |= scalar_columns(new, values, [])
        return {name: (values[name], dtype) for name, dtype in self.types.items()}


def is_storable(values: np.ndarray, dtype: np.dtype) -> bool:
    return values.dtype == dtype or (values.dtype.kind in "biuf" and dtype.kind in "iuf" and holds(dtype, values))


def narrowest(values: np.ndarray) -> np.dtype:
    """Few readers know 64-bit integers."""
    exact_as_double = values.min(initial=0) >= -(2**53) and values.max(initial=0) <= 2**53
    fitting = (np.dtype(dtype) for dtype in (np.int32, np.uint32) if holds(dtype, values))
    return next(fitting, np.dtype(np.float64) if exact_as_double else values.dtype)
