"""Cuts a cloud, of which only a sample is at hand, into boxes of equally many points, each with a halo.

A point is in the halo of every box that lies within its reach: the radius that holds so many points around it.
Both boxes and halos thus follow the density.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pcfix.geometry.kdtree import KDTree
from pcfix.geometry.tiles import HALO_POINTS

FEWEST_NEIGHBOURS = 16  # to tell the density from
QUERIES = 50_000  # at a time


class Members(NamedTuple):
    rows: np.ndarray  # of the points asked about, in order
    core: np.ndarray  # whether the block answers for the row, or only sees it


@dataclass(frozen=True)
class Cut:
    axis: int
    at: float
    sides: tuple["Cut | int", "Cut | int"]  # below and from there on: a further cut, or a block's number


class Partition:
    def __init__(
        self, sample: np.ndarray, weights: np.ndarray, core_points: int, most_points: int, least_halo: float = 0
    ) -> None:
        """`sample` (S, 3) holds distinct positions, each of which stands for `weights` (S,) points of the cloud."""
        self.tree, self.reach = KDTree(sample), np.empty(len(sample))
        wanted = HALO_POINTS / weights.min()
        near = min(max(round(wanted), FEWEST_NEIGHBOURS), len(sample))
        for rows in np.array_split(self.tree.order, len(sample) // QUERIES + 1):
            self.reach[rows] = np.sqrt(self.tree.query(sample[rows], near)[0][:, -1] * wanted / near)
        self.reach = np.maximum(self.reach, least_halo)
        self.count = math.ceil(weights.sum() / core_points)
        most_blocks = 64 * self.count if least_halo else math.inf  # no cut shrinks a halo of a fixed width
        while True:  # halos are thin on a surface, but in a volume they can outweigh the core
            self.root = _cut(sample, weights, range(self.count))
            largest = max(weights[rows].sum() for _, (rows, _) in _sort(self.root, sample, self.reach))
            if largest <= most_points or self.count * near > len(sample) or self.count > most_blocks:
                break
            self.count += self.count // 3 + 1

    def members(self, points: np.ndarray) -> Iterator[tuple[int, Members]]:
        """For each block that sees any of these points, which. Each point is in the core of exactly one."""
        if not len(points):
            return iter(())
        squared, nearest = self.tree.query(points, 1)
        return _sort(self.root, points, np.maximum(self.reach[nearest[:, 0]], np.sqrt(squared[:, 0])))


def _cut(sample: np.ndarray, weights: np.ndarray, blocks: range) -> Cut | int:
    """Across the longest side of the bulk, which strays do not sway."""
    if len(blocks) == 1 or len(sample) < 2:
        return blocks[0]
    low, high = np.quantile(sample[:: len(sample) // 10_000 + 1], [0.1, 0.9], axis=0)
    axis, half = int((high - low).argmax()), len(blocks) // 2
    at = float(np.quantile(sample[:, axis], half / len(blocks), weights=weights, method="inverted_cdf"))
    below = sample[:, axis] < at
    sides = _cut(sample[below], weights[below], blocks[:half]), _cut(sample[~below], weights[~below], blocks[half:])
    return Cut(axis, at, sides)


def _sort(root: Cut | int, points: np.ndarray, reach: np.ndarray) -> Iterator[tuple[int, Members]]:
    waiting = [(root, Members(np.arange(len(points)), np.ones(len(points), bool)))]
    while waiting:
        node, (rows, core) = waiting.pop()
        if isinstance(node, int):
            yield node, Members(rows, core)
            continue
        beyond = points[:, node.axis][rows] - node.at
        is_near = np.abs(beyond) <= reach[rows]
        for side, inside in zip(node.sides, (beyond < 0, beyond >= 0), strict=True):
            if (seen := inside | is_near).any():
                waiting.append((side, Members(rows[seen], (core & inside)[seen])))
