"""`plain.neighbourhoods` as CPU kernels."""

import numba
import numpy as np
from torch import Tensor

from pcfix.jit import jit
from pcfix.kernels.cpu.arrays import as_arrays, empty
from pcfix.kernels.plain.neighbourhoods import TINY

_kernel = jit(parallel=True, fastmath=True, error_model="numpy")
_ZERO = np.float32(0)


def squared_distances(points: Tensor, rows: Tensor) -> Tensor:
    out = empty(*rows.shape)
    _squared_distances(*as_arrays(points, rows, out))
    return out.T


def moments(geometry: Tensor) -> tuple[Tensor, Tensor]:
    out = empty(12, len(geometry))
    _moments(*as_arrays(geometry, out))
    return out[:3], out[3:].unflatten(0, (3, 3))


def cosines_to_nearest(geometry: Tensor, count: int) -> Tensor:
    out = empty(count, len(geometry))
    _cosines_to_nearest(*as_arrays(geometry, out))
    return out


def mean_and_least(values: Tensor, rows: Tensor, first: int) -> tuple[Tensor, Tensor]:
    out = empty(2, len(rows))
    _mean_and_least(*as_arrays(values, rows, out), first)
    return out[0], out[1]


def over_planes(rows: Tensor, geometry: Tensor, own: Tensor, other: Tensor) -> Tensor:
    out = empty(*geometry.shape)
    _over_planes(*as_arrays(rows, geometry, own, other, out))
    return out


@_kernel
def _squared_distances(points: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    for i in numba.prange(len(rows)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        for k in range(rows.shape[1]):
            j = np.uint64(rows[i, k])
            u, v, w = points[j, 0] - x, points[j, 1] - y, points[j, 2] - z
            out[i, k] = u * u + v * v + w * w


@_kernel
def _moments(geometry: np.ndarray, out: np.ndarray) -> None:
    share = np.float32(1 / geometry.shape[1])
    for i in numba.prange(len(geometry)):
        x = y = z = xx = yy = zz = xy = xz = yz = _ZERO
        for k in range(geometry.shape[1]):
            x, y, z = x + geometry[i, k, 0], y + geometry[i, k, 1], z + geometry[i, k, 2]
        x, y, z = x * share, y * share, z * share
        for k in range(geometry.shape[1]):
            u, v, w = geometry[i, k, 0] - x, geometry[i, k, 1] - y, geometry[i, k, 2] - z
            xx, yy, zz, xy, xz, yz = xx + u * u, yy + v * v, zz + w * w, xy + u * v, xz + u * w, yz + v * w
        out[0, i], out[1, i], out[2, i] = x, y, z
        out[3, i], out[7, i], out[11, i] = xx * share, yy * share, zz * share
        out[4, i] = out[6, i] = xy * share
        out[5, i] = out[9, i] = xz * share
        out[8, i] = out[10, i] = yz * share


@_kernel
def _cosines_to_nearest(geometry: np.ndarray, out: np.ndarray) -> None:
    for i in numba.prange(len(geometry)):
        length = max(geometry[i, 1, 3], np.float32(TINY))
        x, y, z = geometry[i, 1, 0] / length, geometry[i, 1, 1] / length, geometry[i, 1, 2] / length
        for k in range(2, len(out) + 2):
            along = x * geometry[i, k, 0] + y * geometry[i, k, 1] + z * geometry[i, k, 2]
            out[k - 2, i] = along / max(geometry[i, k, 3], np.float32(TINY))


@_kernel
def _mean_and_least(values: np.ndarray, rows: np.ndarray, out: np.ndarray, first: int) -> None:
    share = np.float32(1 / (rows.shape[1] - first))
    for i in numba.prange(len(rows)):
        total, least = _ZERO, values[rows[i, first]]
        for k in range(np.uint64(first), np.uint64(rows.shape[1])):
            value = values[np.uint64(rows[i, k])]
            total, least = total + value, min(least, value)
        out[0, i], out[1, i] = total * share, least


@_kernel
def _over_planes(rows: np.ndarray, geometry: np.ndarray, own: np.ndarray, other: np.ndarray, out: np.ndarray) -> None:
    for i in numba.prange(len(rows)):
        a, b, c = own[i, 0], own[i, 1], own[i, 2]
        for k in range(rows.shape[1]):
            j = np.uint64(rows[i, k])
            u, v, w = other[j, 0], other[j, 1], other[j, 2]
            x, y, z = geometry[i, k, 0], geometry[i, k, 1], geometry[i, k, 2]
            agreement = a * u + b * v + c * w
            out[i, k, 0], out[i, k, 1] = abs(a * x + b * y + c * z), abs(u * x + v * y + w * z)
            out[i, k, 2], out[i, k, 3] = agreement * agreement, geometry[i, k, 3]
