"""Between a cloud and a table of named columns with declared types, as PLY, PCD and NPY keep their points."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from pcfix.cloud import Cloud, points_from
from pcfix.cloud.fields import AXES, Fields, find_field, holds, is_scalar, scalar_columns
from pcfix.formats.precision import FLOAT32, axis_types, survives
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


def typed_columns(file: Output, cloud: Cloud, declared: Mapping[str, np.dtype], as_text: bool = False) -> Typed:
    """The `declared` columns that are still there, in their order and if possible their type, and then the new ones."""
    axes = find_axes(declared) if declared else list(AXES)
    types = [declared[axis] for axis in axes] if declared else None
    if not (as_text and types and cloud.correction is None):
        types = axis_types(file, cloud if file.overview is None else file.overview, types)
    typed: Typed = {}
    for axis, values, dtype in zip(axes, cloud.points.T, types, strict=True):
        shorter = as_text and (cloud.single_precision or dtype.kind != "f")
        typed[axis] = (
            values.astype(dtype) if shorter and (dtype.kind == "f" or holds(dtype, values)) else values,
            dtype,
        )
    new: Fields = {}
    for name, values in cloud.fields.items():
        if (
            name in declared
            and name not in axes
            and (values.dtype == declared[name] or is_storable(values, declared[name]))
        ):
            typed[name] = (values.astype(declared[name], copy=False), declared[name])
        else:
            new[name] = values
    for name, values in scalar_columns(new, typed, file.lost).items():
        typed[name] = (values, values.dtype if values.itemsize < 8 or values.dtype.kind == "f" else narrowest(values))
    return {name: typed[name] for name in [*declared, *typed] if name in typed}


def is_storable(values: np.ndarray, dtype: np.dtype) -> bool:
    return values.dtype.kind in "biuf" and dtype.kind in "iuf" and holds(dtype, values)


def narrowest(values: np.ndarray) -> np.dtype:
    """Few readers know 64-bit integers."""
    exact_as_double = values.min(initial=0) >= -(2**53) and values.max(initial=0) <= 2**53
    fitting = (np.dtype(dtype) for dtype in (np.int32, np.uint32) if holds(dtype, values))
    return next(fitting, np.dtype(np.float64) if exact_as_double else values.dtype)
