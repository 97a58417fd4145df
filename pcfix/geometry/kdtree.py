"""An exact k-d tree in numba.

The tree is balanced and implicit: node 1 is the root, node i has children 2i and 2i + 1, and part j of the 2**d parts
at depth d holds rows `j * n >> d` to `(j + 1) * n >> d` of the sorted points.
"""

import numba
import numpy as np

from pcfix.geometry.kdsearch import search
from pcfix.jit import jit

LEAF_POINTS = 24


class KDTree:
    """Nearest neighbours among finite (N, 3) points, in their own precision: float32 or float64."""

    def __init__(self, points: np.ndarray) -> None:
        self.depth = ((max(len(points), 1) - 1) // LEAF_POINTS).bit_length()
        self.columns = np.array(points.T, order="C")  # (3, N), in the tree's order
        self.order = np.arange(len(points), dtype=np.int32)  # the rows of `points`, near ones side by side
        self.boxes = np.empty((2 << self.depth, 6), points.dtype)
        if len(points):
            _build(self.columns, self.order, self.boxes, self.depth)

    def part_starts(self, depth: int) -> np.ndarray:
        """Where in `order` each of the 2**depth compact parts starts, and the last one ends."""
        return np.arange((1 << depth) + 1) * len(self.order) >> depth

    def query(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Squared distances and rows, both (Q, k), nearest first. Queries in spatial order are much the fastest."""
        if not 0 < k <= len(self.order):
            raise ValueError(f"cannot find {k} neighbours among {len(self.order)} points")
        squared, rows = np.empty((len(queries), k), self.columns.dtype), np.empty((len(queries), k), np.int32)
        queries = np.require(queries, self.columns.dtype, ("C", "W"))
        search(self.columns, self.order, self.boxes, self.depth, queries, squared, rows)
        return squared, rows


@jit(forceinline=True)
def _partition(columns: np.ndarray, order: np.ndarray, axis: int, start: int, stop: int, pivot: float) -> int:
    """Moves the rows below `pivot` to the front, with no branch to mispredict, and returns where they end."""
    xs, ys, zs, keys, end = columns[0], columns[1], columns[2], columns[axis], np.uint64(start)
    for i in range(np.uint64(start), np.uint64(stop)):
        below = np.uint64(keys[i] < pivot)
        xs[i], xs[end] = xs[end], xs[i]
        ys[i], ys[end] = ys[end], ys[i]
        zs[i], zs[end] = zs[end], zs[i]
        order[i], order[end] = order[end], order[i]
        end += below
    return np.int64(end)  # type: ignore[return-value]


@jit()
def _select(columns: np.ndarray, order: np.ndarray, axis: int, start: int, stop: int, middle: int) -> None:
    """Quickselect: no row before `middle` ends up further along `axis` than a row from `middle` on."""
    keys, state = columns[axis], middle
    while start < middle < stop:
        state = (state * 1103515245 + 12345) & 0x7FFFFFFF  # scanners' regular patterns defeat fixed pivots
        a, b, c = keys[start + state % (stop - start)], keys[middle], keys[stop - 1 - (state >> 7) % (stop - start)]
        pivot = max(min(a, b), min(max(a, b), c))
        end = _partition(columns, order, axis, start, stop, pivot)
        if end == start:  # the pivot is the least: set aside all that equal it
            start = _partition(columns, order, axis, start, stop, np.nextafter(pivot, keys.dtype.type(np.inf)))
            start = max(start, end + 1)
        elif end > middle:
            stop = end
        else:
            start = end


@jit(forceinline=True)
def _range(values: np.ndarray, start: int, stop: int, step: int) -> tuple[float, float]:
    low = high = values[start]
    for i in range(start, stop, step):
        low, high = min(low, values[np.uint64(i)]), max(high, values[np.uint64(i)])
    return low, high


@jit(parallel=True)
def _build(columns: np.ndarray, order: np.ndarray, boxes: np.ndarray, depth: int) -> None:
    n = len(order)
    for level in range(depth + 1):
        for index in numba.prange(1 << level):
            part = np.int64(index)
            start, stop, node = part * n >> level, (part + 1) * n >> level, (1 << level) + part
            widest, width = 0, 0.0
            for axis in range(3):
                low, high = _range(columns[axis], start, stop, 1)
                boxes[node, axis], boxes[node, 3 + axis] = low, high
                # A sample keeps one far stray from slicing the cloud thin along its axis.
                some_low, some_high = _range(columns[axis], start + (stop - start) // 16, stop, (stop - start) // 8 + 1)
                extent = min(high - low, 3 * (some_high - some_low))
                if extent > width:
                    widest, width = axis, extent
            if level < depth:
                _select(columns, order, widest, start, stop, (2 * part + 1) * n >> (level + 1))
