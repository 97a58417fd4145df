"""A cloud as compact groups of equally many points. What is counted in cells follows the density."""

import numpy as np

from pcfix.geometry.extent import lengths
from pcfix.geometry.kdtree import KDTree


class Cells:
    """Groups of 50 to 100 neighbouring points, in spatial order. `halvings` of 2 gives groups of 12 to 24."""

    def __init__(self, points: np.ndarray, halvings: int = 0) -> None:
        self.points_tree = tree = KDTree(points)
        self.order, self.starts = tree.order, tree.part_starts(max(tree.depth - 2 + halvings, 0))
        self.sizes = np.diff(self.starts)
        some = points.take(self.sample(15 >> halvings | 1), 0)
        self.centres = _middle(some)  # medians, because any cell may hold a far stray
        self.radii = _middle(lengths((some - self.centres[:, None]).reshape(-1, 3)).reshape(len(some), -1))
        self.tree = KDTree(self.centres)

    def __len__(self) -> int:
        return len(self.sizes)

    def sample(self, count: int) -> np.ndarray:
        """Rows from all over each cell: (cells, count)."""
        return self.order[self.starts[:-1, None] + self.sizes[:, None] * np.arange(count) // count]

    def rows(self, cells: np.ndarray) -> np.ndarray:
        """The rows of the cloud in these cells."""
        sizes = self.sizes[cells]
        return self.order[np.repeat(self.starts[cells] - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())]

    def near(self, places: np.ndarray, points: int) -> np.ndarray:
        """For each place, as many of the nearest cells as hold about so many points: (Q, k)."""
        return self.tree.query(places, min(len(self), -(-points // int(self.sizes[0]))))[1]

    def means(self, values: np.ndarray) -> np.ndarray:
        """One value a point to one value a cell."""
        return np.add.reduceat(values[self.order], self.starts[:-1], dtype=float) / self.sizes

    def medians(self, values: np.ndarray) -> np.ndarray:
        """One value a point to one value a cell, from a sample."""
        return _middle(values[self.sample(15)])

    def spread(self, values: np.ndarray) -> np.ndarray:
        """One value a cell to one value a point."""
        spread = np.empty(len(self.order), values.dtype)
        spread[self.order] = np.repeat(values, self.sizes)
        return spread

    def smooth(self, values: np.ndarray, points: int) -> np.ndarray:
        """Each point's value replaced by the mean over about so many points around its cell."""
        return self.spread(self.means(values)[self.near(self.centres, points)].mean(1))


def _middle(values: np.ndarray) -> np.ndarray:
    """The median along axis 1, whose length is odd. On so few, sorting is quicker than `np.median`."""
    return np.sort(values, axis=1)[:, values.shape[1] // 2].copy()
