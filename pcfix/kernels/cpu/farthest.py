"""`plain.farthest.farthest_rows` as a CPU kernel."""

import numba
import numpy as np
import torch
from torch import Tensor

from pcfix.jit import jit
from pcfix.kernels.packed import Packed


def farthest_rows(cloud: Packed, count: int) -> Tensor:
    """(B, count) int64. The clouds are shared among the threads."""
    rows = np.empty((len(cloud.offsets) - 1, count), np.int64)
    _sample(np.ascontiguousarray(cloud.points.numpy().T), np.array(cloud.offsets), rows)
    return torch.from_numpy(rows)


@jit(parallel=True)
def _sample(columns: np.ndarray, offsets: np.ndarray, rows: np.ndarray) -> None:
    for cloud in numba.prange(len(rows)):
        start, stop = offsets[cloud], offsets[cloud + 1]
        _sample_one(columns[0, start:stop], columns[1, start:stop], columns[2, start:stop], start, rows[cloud])


@jit()
def _sample_one(xs: np.ndarray, ys: np.ndarray, zs: np.ndarray, start: int, rows: np.ndarray) -> None:
    gaps, last, size = np.full(len(xs), np.inf, np.float32), np.int32(0), np.int32(len(xs))
    bits = gaps.view(np.int32)  # they sort as the distances do, and only reductions over integers vectorise
    for step in range(len(rows)):
        rows[step] = start + last
        x, y, z = xs[last], ys[last], zs[last]
        for i in range(len(xs)):
            dx, dy, dz = xs[i] - x, ys[i] - y, zs[i] - z
            gaps[i] = abs(min(gaps[i], dx * dx + dy * dy + dz * dz))  # without `abs` it is a slow masked store
        widest, last = np.int32(0), size
        for i in range(len(xs)):
            widest = max(widest, bits[i])
        for i in range(len(xs)):
            last = min(last, np.int32(i) if bits[i] == widest else size)
