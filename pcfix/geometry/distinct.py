"""Which rows of a cloud are measurements, and which of those repeat another."""

import numpy as np

from pcfix.jit import jit

LARGEST = 1e30  # beyond this a coordinate is a "no data" marker, such as the largest float32


def measured(points: np.ndarray) -> np.ndarray:
    """False for NaN, infinity and the (0, 0, 0) that a LiDAR repeats where it had no return."""
    size = np.abs(points) @ np.ones(3)
    at_origin = size == 0
    return (size < LARGEST) & ~(at_origin & (np.count_nonzero(at_origin) > 1))


def distinct(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows where each position first appears, in order, and each row's place among them."""
    bits = (np.ascontiguousarray(points, np.float64) + 0.0).view(np.uint64)  # adding zero turns -0.0 into 0.0
    first = np.empty(len(points), np.int64)
    _find_first(bits, np.full(1 << (2 * len(points)).bit_length(), -1, np.int32), first)
    is_first = first == np.arange(len(points))
    return np.flatnonzero(is_first), (np.cumsum(is_first) - 1)[first]


@jit()
def _find_first(bits: np.ndarray, table: np.ndarray, first: np.ndarray) -> None:
    """A hash table with linear probing, because sorting rows is far slower."""
    mask = np.uint64(len(table) - 1)
    for row in range(len(bits)):
        slot = np.uint64(0)
        for axis in range(3):
            slot = (slot ^ bits[row, axis] ^ bits[row, axis] >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
            slot ^= slot >> np.uint64(29)
        while True:
            slot = (slot + np.uint64(1)) & mask
            if table[slot] < 0:
                table[slot] = row
            seen = table[slot]
            if bits[seen, 0] == bits[row, 0] and bits[seen, 1] == bits[row, 1] and bits[seen, 2] == bits[row, 2]:
                first[row] = seen
                break
