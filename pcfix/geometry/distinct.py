"""Which rows of a cloud repeat another's position."""

import numpy as np

from pcfix.jit import jit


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
