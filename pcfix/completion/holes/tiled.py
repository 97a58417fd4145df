"""Holes up to a given size in a scan of any kind and extent."""

from typing import NamedTuple

import numpy as np

from pcfix.completion.holes.boundary import Boundary
from pcfix.completion.holes.curved import fill_curved
from pcfix.completion.holes.sheets import fill_sheets, span_of
from pcfix.completion.new_points import NewPoints
from pcfix.completion.settings import SETTINGS
from pcfix.geometry.kdtree import KDTree
from pcfix.geometry.neighbourhoods import Neighbourhoods

TILE_POINTS = 1_000_000  # this bounds the memory


class Patches(NamedTuple):
    new: NewPoints
    centres: np.ndarray  # (holes,) for each hole, one parent of its points, so that it is counted in one tile only


def fill_holes(points: np.ndarray, size: float) -> Patches:
    """Points in the holes up to `size` across among distinct `points` (N, 3), in their frame."""
    if len(points) <= TILE_POINTS:
        return _fill_tile(points, size)
    tree, parts, centres = KDTree(points), [], []
    tiles = np.split(tree.order, tree.part_starts(((len(points) - 1) // TILE_POINTS).bit_length())[1:-1])
    boxes = np.array([[points[core].min(0), points[core].max(0)] for core in tiles])
    for number, core in enumerate(tiles):
        low, high = boxes[number] + np.array([[-1], [1]]) * (SETTINGS.halo * size)
        touching = np.flatnonzero(((boxes[:, 1] >= low) & (boxes[:, 0] <= high)).all(1))
        halo = np.concatenate([core[:0], *(tiles[other] for other in touching if other != number)])
        rows = np.r_[core, halo[((points[halo] >= low) & (points[halo] <= high)).all(1)]]
        new, counted = _fill_tile(points[rows], size)
        parts.append(new._replace(parents=rows[new.parents]).only(new.parents < len(core)))
        centres.append(rows[counted[counted < len(core)]])
    return Patches(NewPoints.joined(parts), np.concatenate(centres))


def _fill_tile(points: np.ndarray, size: float) -> Patches:
    if len(points) < SETTINGS.fewest_points:
        return Patches(NewPoints.joined([]), np.zeros(0, int))
    centre = np.median(points[:: len(points) // 1000 + 1], axis=0)
    boundary = Boundary(Neighbourhoods.of((points - centre) / size, SETTINGS.neighbours))  # the size is now 1
    patches, closed = fill_sheets(boundary, 1)
    patches += [patch for patch in fill_curved(boundary, 1, closed) if patch.size and span_of(patch.points) <= 1]
    new = NewPoints.joined(patches)
    lowest = [patch.parents[points[patch.parents].sum(1).argmin()] for patch in patches]
    return Patches(NewPoints(new.points * size + centre, new.parents, new.error * size), np.array(lowest, int))
