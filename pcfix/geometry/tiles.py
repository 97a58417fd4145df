"""Cuts a cloud into compact tiles, each with a halo of context, small enough for memory and for float32."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pcfix.geometry.cells import Cells
from pcfix.geometry.islands import gather_islands

HALO_POINTS = 1800  # around each cell of the core; on a surface that is a disc of 24 spacings
WIDEST = 4000  # in cell radii of about 3 spacings: float32 then resolves a thousandth of a spacing
FARTHEST = 1e12  # in tile units; squares of more would come close to overflowing float32


@dataclass(frozen=True)
class Tile:
    rows: np.ndarray  # (n,) of the cloud, in spatial order
    core: np.ndarray  # (n,) whether the tile answers for the row, or only sees it
    centre: np.ndarray  # (3,), or (n, 3) where far-apart islands share the tile
    unit: float  # a few spacings

    def local(self, points: np.ndarray) -> np.ndarray:
        """The tile's points as float32, centred while they are still float64."""
        return ((points.take(self.rows, 0) - self.centre) / self.unit).clip(-FARTHEST, FARTHEST).astype(np.float32)


def cut_tiles(cells: Cells, most_points: int, wanted: np.ndarray | None = None) -> Iterator[Tile]:
    """Tiles of at most `most_points`, halo included, whose cores hold each wanted row once."""
    wanted = np.ones(len(cells.order), bool) if wanted is None else wanted
    if (shifts := gather_islands(cells)) is not None:
        moved = shifts.copy()
        moved[cells.order] += cells.points_tree.columns.T
        cells = Cells(moved)
    has_wanted = cells.means(wanted) > 0
    waiting = [(0, len(cells))]
    while waiting:
        first, end = waiting.pop()
        core = first + np.flatnonzero(has_wanted[first:end])
        if not len(core):
            continue
        centre = np.median(cells.centres[core], axis=0)
        too_wide = (np.abs(cells.centres[core] - centre).max(axis=1) > WIDEST * cells.radii[core]).any()
        too_many = cells.sizes[core].sum() > most_points
        needs_halo = not (too_many or too_wide or len(core) == len(cells))
        seen = np.union1d(core, cells.near(cells.centres[core], HALO_POINTS)) if needs_halo else core
        if len(core) > 1 and (too_wide or cells.sizes[seen].sum() > most_points):
            waiting += [((first + end) // 2, end), (first, (first + end) // 2)]
            continue
        rows = cells.rows(seen)
        in_core = np.repeat((seen >= first) & (seen < end), cells.sizes[seen]) & wanted[rows]
        unit = float(np.median(cells.radii[core])) or 1.0
        yield Tile(rows, in_core, centre if shifts is None else centre - shifts[rows], unit)
