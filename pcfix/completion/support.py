"""The plane that an object may be standing on: the largest one that has nearly everything else on one side."""

from dataclasses import dataclass

import numpy as np

from pcfix.completion.body import SKETCH_POINTS, Body
from pcfix.geometry.neighbourhoods import fit_planes

TRIALS, TRIAL_NEIGHBOURS = 96, 40
SLAB = 0.025  # in radii: how near a trial plane a point must be to count for it
THINNEST = 0.004
MOST_BENEATH = 0.04
STEEPEST = np.cos(np.radians(30))  # from level, where up is known


@dataclass(frozen=True)
class Support:
    normal: np.ndarray  # (3,) towards the object, in the body's frame
    level: float
    thickness: float  # how far its own points lie from it

    def height(self, points: np.ndarray) -> np.ndarray:
        return points @ self.normal - self.level


def find_support(body: Body, up: np.ndarray | None = None) -> Support | None:
    """`up` is in the body's frame."""
    even, sketch = body.points[body.even], body.points[:SKETCH_POINTS]
    # Even points stand for area, and the first ones for density: a small floor can be much the denser.
    seeds = np.concatenate([even[: TRIALS * 2 // 3], sketch[: TRIALS // 3]])
    squared = np.square(even).sum(1) - 2 * seeds @ even.T
    count = min(TRIAL_NEIGHBOURS, len(even) - 1)
    centres, normals, _ = fit_planes(even, np.argpartition(squared, count, axis=1)[:, :count].astype(np.int32))
    levels = (centres * normals).sum(1)
    heights = normals @ even.T - levels[:, None]
    best, most = None, 0
    for trial in _unlike(np.abs(heights) < SLAB):
        support = _settled(sketch, normals[trial], levels[trial])
        height = support.height(even)
        size = int(np.count_nonzero(np.abs(height) <= support.thickness))
        beneath = np.mean(height < -2 * support.thickness)
        if size > most and beneath < MOST_BENEATH and (up is None or support.normal @ up > STEEPEST):
            best, most = support, size
    return best


def _unlike(members: np.ndarray, count: int = 3) -> list[int]:
    """The trials that hold the most points, each counting only those that no earlier one holds."""
    chosen, free = [], np.ones(members.shape[1], bool)
    for _ in range(count):
        sizes = np.count_nonzero(members & free, axis=1)
        if sizes.max() < max(0.08 * len(free), 8):
            break
        chosen.append(int(sizes.argmax()))
        free &= ~members[chosen[-1]]
    return chosen


def _settled(points: np.ndarray, normal: np.ndarray, level: float) -> Support:
    """Refits the plane to its own points, as its thickness shrinks or grows to their noise."""
    thickness = 2 * SLAB
    for _ in range(4):
        rows = np.flatnonzero(np.abs(points @ normal - level) <= thickness).astype(np.int32)
        if len(rows) < 3:
            break
        (centre,), (normal,), _ = fit_planes(points, rows[None])
        level = float(centre @ normal)
        scatter = 1.48 * float(np.median(np.abs(points[rows] @ normal - level)))
        thickness = min(max(3.5 * scatter, THINNEST), 3 * SLAB)
    height = points @ normal - level
    side = 1 if np.count_nonzero(height > thickness) >= np.count_nonzero(height < -thickness) else -1
    return Support(side * normal, side * level, thickness)
