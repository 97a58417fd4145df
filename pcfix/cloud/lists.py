"""Rows of unequal length, such as the corners of polygons."""

from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Lists:
    counts: np.ndarray  # (R,) the length of each row
    values: np.ndarray  # (sum of counts,) the rows end to end

    @classmethod
    def of(cls, table: np.ndarray) -> Self:
        return cls(np.full(len(table), table.shape[1]), table.reshape(-1))

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, rows: np.ndarray) -> "Lists":
        counts = self.counts[rows]
        return Lists(counts, self.values[ranges(self.starts()[rows], counts)])

    def starts(self) -> np.ndarray:
        return np.cumsum(self.counts, dtype=np.int64) - self.counts

    def count_where(self, mask: np.ndarray) -> np.ndarray:
        """For each row, how many of its values `mask` is true for."""
        running = np.concatenate([[0], np.cumsum(mask)])
        starts = self.starts()
        return running[starts + self.counts] - running[starts]

    def where(self, mask: np.ndarray) -> "Lists":
        """The same rows, with only the values that `mask` is true for."""
        return Lists(self.count_where(mask), self.values[mask])

    def places(self) -> np.ndarray:
        """For each value, its position in its row."""
        return ranges(np.zeros(len(self), np.int64), self.counts)

    def triangles(self) -> np.ndarray:
        """Each polygon as a fan around its first corner."""
        starts, fans = self.starts(), np.maximum(self.counts.astype(np.int64) - 2, 0)
        second = ranges(starts + 1, fans)
        return self.values[np.stack([np.repeat(starts, fans), second, second + 1], axis=1)].astype(np.int64)


def ranges(starts: np.ndarray, counts: np.ndarray, step: int = 1) -> np.ndarray:
    """For each start, its count of numbers `step` apart; all end to end."""
    ends = np.cumsum(counts, dtype=np.int64)
    return np.repeat(starts - (ends - counts) * step, counts) + np.arange(ends[-1] if len(ends) else 0) * step
