"""`torch.topk` of the few smallest values, in a fraction of its time."""

import numba
import numpy as np
import torch
from torch import Tensor

from pcfix.jit import jit


def smallest(values: Tensor, k: int) -> Tensor:
    """Columns (..., k) int64 of float32 `values` (..., n), smallest first."""
    columns = torch.zeros(*values.shape[:-1], k, dtype=torch.int64)
    _select(values.detach().flatten(0, -2).contiguous().numpy(), columns.view(-1, k).numpy())
    return columns


@jit(parallel=True)
def _select(values: np.ndarray, columns: np.ndarray) -> None:
    """An insertion sort that starts at the diagonal, where a matrix of distances in spatial order is small."""
    count, k = values.shape[1], columns.shape[1]
    for row in numba.prange(len(values)):
        best, found, line = np.full(k, np.inf, np.float32), columns[row], values[row]
        start, worst = max(np.int64(row) % count - k, 0), np.float32(np.inf)
        for low, high in (start, count), (0, start):
            for column in range(np.uint64(low), np.uint64(high)):
                if line[column] < worst:
                    place = k - 1
                    while place and best[place - 1] > line[column]:
                        best[place], found[place] = best[place - 1], found[place - 1]
                        place -= 1
                    best[place], found[place] = line[column], column
                    worst = best[k - 1]
