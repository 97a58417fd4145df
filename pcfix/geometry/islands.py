"""Moves the far-apart parts of a cloud next to each other, so that they fit one tile of float32.

A network cannot tell a gap of hundreds of spacings from one of millions, and its answers do not depend on where a part
lies. Left in place, each part would need tiles of its own, and each of those a halo.
"""

from itertools import product

import numpy as np

from pcfix.geometry.cells import Cells
from pcfix.geometry.components import connected_components
from pcfix.geometry.spacing import spacing_from

RANK = 8  # of the neighbour that gives the spacing
GAP = 160  # in spacings: at least so much is empty around an island, before the move and after it
SPARSEST = 10  # a group whose own spacing is so many times the usual may be part of a sparse surface, and stays
WIDE = 20  # in gaps from the middle: a narrower cloud fits one tile as it is
WIDTHS = (0.25, 1, 4, 16)  # in gaps: the classes of islands. A wider one fills whole tiles, and stays

_AROUND = np.array(list(product((-1, 0, 1), repeat=3)))
_MIXERS = np.array([0x1E3779B97F4A7C15, 0x3F58476D1CE4E5B9, 0x14D049BB133111EB])


def gather_islands(cells: Cells) -> np.ndarray | None:
    """The shift (N, 3) of each row that brings the islands beside the largest part, or None if no row needs one."""
    points = cells.points_tree.columns.T  # in the order of the cells
    if len(cells) < 2:
        return None

    def spacing_at(rows: np.ndarray) -> np.ndarray:
        return spacing_from(np.sqrt(cells.points_tree.query(points[rows], RANK + 1)[0][:, -1]), RANK)

    usual = float(np.median(spacing_at(cells.starts[: -1 : len(cells) // 1000 + 1])))
    if not 0 < WIDE * (gap := GAP * usual) < np.abs(cells.centres - np.median(cells.centres, axis=0)).max():
        return None
    part = _parts(points, gap)
    counts, by_part = np.bincount(part), np.argsort(part, kind="stable")
    starts = np.cumsum(counts) - counts
    low, high = (np.stack([end.reduceat(x[by_part], starts) for x in points.T], 1) for end in (np.minimum, np.maximum))
    typical, widths = by_part[starts + counts // 2], (high - low).max(1)
    is_island = (spacing_at(typical) < SPARSEST * usual) & (widths < WIDTHS[-1] * gap)
    is_island[largest := counts.argmax()] = False
    if not is_island.any():
        return None
    shifts, middle, is_placed = np.zeros_like(low), points[typical[largest]], ~is_island
    for width in WIDTHS:  # each class gets a lattice, in the slots that all before it have left empty
        if len(islands := np.flatnonzero(~is_placed & (widths < width * gap))):
            pitch, rows = (width + 2.5) * gap, np.flatnonzero(is_placed[part])
            slots = _free_slots(_keys(points[rows] + shifts[part[rows]], pitch, middle - pitch / 2), len(islands))
            # Off their planes, or the cuts between tiles would halve whole layers of islands.
            places = slots * pitch + np.random.default_rng(0).uniform(-gap / 4, gap / 4, slots.shape)
            shifts[islands], is_placed[islands] = middle + places - (low + high)[islands] / 2, True
    of_row = np.empty_like(part)
    of_row[cells.order] = part
    return shifts[of_row]


def _parts(points: np.ndarray, gap: float) -> np.ndarray:
    """Numbers the groups of points whose voxels touch. No two groups are nearer than `gap`."""
    keys = _keys(points, gap, np.zeros(3))
    voxels = np.unique(keys)
    around = voxels[:, None] + _AROUND[:13] @ _MIXERS  # one of each pair of opposite directions
    found = np.searchsorted(voxels, around) % len(voxels)
    return connected_components(found, voxels[found] == around)[np.searchsorted(voxels, keys)]


def _keys(points: np.ndarray, size: float, origin: np.ndarray) -> np.ndarray:
    """A hash of each point's voxel. It is linear, so a neighbouring voxel's is a fixed step away."""
    keys = np.zeros(len(points), np.int64)
    for column, start, mixer in zip(points.T, origin, _MIXERS, strict=True):
        keys += np.floor((column - start) / size).clip(-1e18, 1e18).astype(np.int64) * mixer
    return keys


def _free_slots(taken: np.ndarray, count: int) -> np.ndarray:
    """The `count` voxels (count, 3) nearest to the origin whose keys are not `taken`."""
    taken = np.unique(taken)
    reach = int(np.cbrt(count + len(taken)) / 2) + 1
    slots = np.indices((2 * reach + 1,) * 3).reshape(3, -1).T - reach
    slots = slots[~np.isin(slots @ _MIXERS, taken)]
    return slots[np.argsort((slots**2).sum(1), kind="stable")[:count]]
