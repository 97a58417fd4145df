"""Cuts a cloud into compact tiles, each with a halo of context, small enough for memory and for float32."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pcfix.geometry.kdtree import KDTree

HALO_POINTS = 1800  # around each cell of the core; on a surface that is a disc of 24 spacings
WIDEST = 4000  # in cell radii of about 3 spacings: float32 then resolves a thousandth of a spacing
FARTHEST = 1e12  # in tile units; squares of more would come close to overflowing float32


@dataclass(frozen=True)
class Tile:
    rows: np.ndarray  # (n,) of the cloud, in spatial order
    core: np.ndarray  # (n,) whether the tile answers for the row, or only sees it
    centre: np.ndarray  # (3,)
    unit: float  # a few spacings

    def local(self, points: np.ndarray) -> np.ndarray:
        """The tile's points as float32, centred while they are still float64."""
        return ((points[self.rows] - self.centre) / self.unit).clip(-FARTHEST, FARTHEST).astype(np.float32)


class Cells:
    """Groups of 50 to 100 neighbouring points. Halos are counted in cells, so they follow the density."""

    def __init__(self, points: np.ndarray) -> None:
        tree = KDTree(points)
        self.order, self.starts = tree.order, tree.part_starts(max(tree.depth - 2, 0))
        self.sizes = np.diff(self.starts)
        some = points[self.order[self.starts[:-1, None] + self.sizes[:, None] * np.arange(15) // 15]]
        self.centres = np.median(some, axis=1)  # medians, because any cell may hold a far stray
        self.radii = np.quantile(np.linalg.norm(some - self.centres[:, None], axis=2), 0.6, axis=1)
        self.tree = KDTree(self.centres)

    def rows(self, cells: np.ndarray) -> np.ndarray:
        sizes = self.sizes[cells]
        return self.order[np.repeat(self.starts[cells] - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())]

    def with_halo(self, cells: np.ndarray) -> np.ndarray:
        if len(cells) == len(self.sizes):
            return cells
        count = min(len(self.sizes), HALO_POINTS // int(self.sizes[0]) + 1)
        return np.union1d(cells, self.tree.query(self.centres[cells], count)[1])


def cut_tiles(points: np.ndarray, most_points: int, wanted: np.ndarray | None = None) -> Iterator[Tile]:
    """Tiles of at most `most_points`, halo included, whose cores hold each wanted row of the finite points once."""
    cells = Cells(points)
    wanted = np.ones(len(points), bool) if wanted is None else wanted
    has_wanted = np.logical_or.reduceat(wanted[cells.order], cells.starts[:-1])
    waiting = [(0, len(cells.sizes))]
    while waiting:
        first, end = waiting.pop()
        core = first + np.flatnonzero(has_wanted[first:end])
        if not len(core):
            continue
        centre = np.median(cells.centres[core], axis=0)
        too_wide = (np.abs(cells.centres[core] - centre).max(axis=1) > WIDEST * cells.radii[core]).any()
        too_many = cells.sizes[core].sum() > most_points
        seen = core if too_many or too_wide else cells.with_halo(core)
        if len(core) > 1 and (too_wide or cells.sizes[seen].sum() > most_points):
            waiting += [((first + end) // 2, end), (first, (first + end) // 2)]
            continue
        rows = cells.rows(seen)
        in_core = np.repeat((seen >= first) & (seen < end), cells.sizes[seen]) & wanted[rows]
        yield Tile(rows, in_core, centre, float(np.median(cells.radii[core])) or 1.0)
