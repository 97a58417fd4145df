"""`plain.edge.edge_geometry` as one CPU kernel."""

import numba
import numpy as np
from torch import Tensor

from pcfix.jit import jit
from pcfix.kernels.cpu.arrays import as_arrays, empty
from pcfix.kernels.plain.edge import LONGEST_EDGE


def edge_geometry(queries: Tensor, points: Tensor, rows: Tensor, scale: Tensor) -> Tensor:
    out = empty(*rows.shape, 4)
    _geometry(*as_arrays(queries, points, rows, scale, out))
    return out


@jit(parallel=True, fastmath=True, error_model="numpy")
def _geometry(queries: np.ndarray, points: np.ndarray, rows: np.ndarray, scale: np.ndarray, out: np.ndarray) -> None:
    for i in numba.prange(len(queries)):
        a, b, c, unit = queries[i, 0], queries[i, 1], queries[i, 2], np.float32(1) / scale[i]
        for k in range(rows.shape[1]):
            j = np.uint64(rows[i, k])
            x, y, z = points[j, 0] - a, points[j, 1] - b, points[j, 2] - c
            length, factor = np.sqrt(x * x + y * y + z * z), unit
            if length * unit > LONGEST_EDGE:
                factor = np.float32(LONGEST_EDGE) / length
            out[i, k, 0], out[i, k, 1], out[i, k, 2], out[i, k, 3] = x * factor, y * factor, z * factor, length * factor
