"""The neighbour graphs of a U-Net on points: four levels, each a random quarter of the one before."""

from copy import copy
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from pcfix.kernels.edge import Edges, measure_edges
from pcfix.kernels.neighbourhoods import mean_and_least, squared_distances
from pcfix.kernels.neighbours import NeighbourSearch
from pcfix.kernels.packed import Packed
from pcfix.kernels.transfer import to_device

LEVELS, NEIGHBOURS, PARENTS = 4, 16, 8


def coarsest_levels(rows: np.ndarray) -> np.ndarray:
    """The last level that each row belongs to, from a hash of its number (SplitMix64), so that every tiling agrees."""
    mixed = (rows.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        mixed = (mixed ^ mixed >> np.uint64(shift)) * np.uint64(factor)
    limits = np.array([1 << 64 - 2 * level for level in range(1, LEVELS)], np.uint64)
    return (mixed < limits[:, None]).sum(0, dtype=np.uint8)


@dataclass(frozen=True)
class Levels:
    kept: list[Tensor]  # kept[l]: the rows of level l that make level l + 1
    offsets: list[tuple[int, ...]]  # where each cloud starts in each level

    @classmethod
    def of(cls, cloud: Packed, coarsest: np.ndarray) -> "Levels":
        """`coarsest` (N,) is each point's last level."""
        starts = np.array(cloud.offsets)
        coarsest = coarsest.copy()
        coarsest[starts[:-1][np.maximum.reduceat(coarsest, starts[:-1]) < LEVELS - 1]] = LEVELS - 1  # no level is empty
        kept, offsets = [], [cloud.offsets]
        for level in range(1, LEVELS):
            rows = np.flatnonzero(coarsest >= level)
            coarsest, starts = coarsest[rows], np.searchsorted(rows, starts)
            kept.append(to_device(torch.from_numpy(rows), cloud.points.device))
            offsets.append(tuple(starts.tolist()))
        return cls(kept, offsets)

    def thin(self, values: Tensor) -> list[Tensor]:
        """One value a point, at every level."""
        thinned = [values]
        for rows in self.kept:
            thinned.append(thinned[-1].index_select(0, rows))
        return thinned


class Pyramid:
    """Every length is in units of `scale` (N,), which by default is the local distance to the neighbours."""

    def __init__(self, points: Tensor, levels: Levels, scale: Tensor | None = None) -> None:
        clouds = [Packed(*level) for level in zip(levels.thin(points.detach()), levels.offsets, strict=True)]
        nearest, parents = [], []
        for level, cloud in enumerate(clouds):
            search = NeighbourSearch(cloud)
            nearest.append(search.nearest(cloud, NEIGHBOURS))
            if level:
                parents.append(search.nearest(clouds[level - 1], PARENTS))
        self.levels, self.points = levels, [cloud.points for cloud in clouds]
        self.scale = local_scale(self.points[0], nearest[0]) if scale is None else scale
        self._measure(nearest, parents)

    def moved(self, points: Tensor) -> "Pyramid":
        """The same graphs, with their edges measured between new positions (N, 3). It saves the search."""
        moved = copy(self)
        moved.points = self.levels.thin(points.detach())
        moved._measure([edges.rows for edges in self.around], [edges.rows for edges in self.parents])
        return moved

    def _measure(self, nearest: list[Tensor], parents: list[Tensor]) -> None:
        scales = [values * 2**level for level, values in enumerate(self.levels.thin(self.scale))]
        self.around: list[Edges] = [
            measure_edges(at, at, rows, unit) for at, rows, unit in zip(self.points, nearest, scales, strict=True)
        ]
        self.parents: list[Edges] = [
            measure_edges(fine, coarse, rows, unit * 1.5)
            for fine, coarse, rows, unit in zip(self.points, self.points[1:], parents, scales, strict=False)
        ]


def local_scale(points: Tensor, nearest: Tensor) -> Tensor:
    """The root-mean-square distance to the neighbours, averaged once more over them: (N,)."""
    return mean_and_least(squared_distances(points, nearest).mean(0).sqrt(), nearest)[0].clamp_min(1e-12)
