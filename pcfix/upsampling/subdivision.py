"""New points between old ones: the widest gaps between neighbours are halved, round after round."""

from typing import NamedTuple

import numba
import numpy as np

from pcfix.geometry.neighbourhoods import Neighbourhoods
from pcfix.jit import jit

NEIGHBOURS = 12
UNLIKE = 2.0  # no gap is bridged that is wider than this many neighbourhoods of its denser end
CROWDED = 0.75  # a midpoint is skipped if an earlier one is nearer than this share of the way to its ends
BULGE = 0.125  # that of a cubic curve which is level with the planes at both ends


class Added(NamedTuple):
    points: np.ndarray  # (n, 3)
    parents: np.ndarray  # (n,) for each, a row of the old points beside it


def subdivide(points: np.ndarray, count: int) -> Added:
    """`count` points among distinct `points`, or none among fewer than two. The density keeps its pattern."""
    old, parents, rng = len(points), np.arange(len(points)), np.random.default_rng(0)
    while 1 < len(points) < old + count:
        near, growth = Neighbourhoods.of(points, NEIGHBOURS), (old + count) / len(points)
        if len(points) == old:  # averaged widely and only once, so that chance clumps are evened out and do not grow
            reach = np.exp(np.log(near.distances[:, -1] + 1e-30)[near.rows].mean(1)[near.rows].mean(1))
        usual = reach[parents] * (np.sqrt(old / len(points)) * rng.uniform(0.95, 1.05, len(points)))
        # Gaps of one rank are taken in spatial order, which stays in the cache.
        ranks = _rank_gaps(points, near.planes.normals, near.rows, near.distances, usual)[near.tree.order].ravel()
        gaps = np.flatnonzero(ranks)
        start, slot = np.divmod(gaps[np.argsort(~ranks[gaps], kind="stable")], near.rows.shape[1])
        wanted = round(len(points) * (growth ** (1 / np.ceil(np.log2(growth))) - 1))  # at most doubling
        new, beside = _halve(points, near.planes.normals, near.rows, near.tree.order[start], slot, max(wanted, 1))
        if not len(new):
            break
        points, parents = np.concatenate([points, new]), np.concatenate([parents, parents[beside]])
    return Added(points[old:], parents[old:])


@jit(parallel=True)
def _rank_gaps(
    points: np.ndarray, normals: np.ndarray, rows: np.ndarray, distances: np.ndarray, usual: np.ndarray
) -> np.ndarray:
    """(N, k) uint8: higher for a gap that is wide for its surroundings and runs along the surface; 0 for no gap."""
    ranks = np.zeros(rows.shape, np.uint8)
    for i in numba.prange(len(rows)):
        for slot in range(1, rows.shape[1]):
            j, width = rows[i, slot], distances[i, slot]
            if width == 0 or width > UNLIKE * distances[j, -1] or (j < i and width < distances[j, -1]):
                continue  # the last: the other end has this gap too
            occupied = False
            for other in rows[i, 1:slot]:
                occupied |= _squared(points, other, i) + _squared(points, other, j) < 0.9 * width**2
            if not occupied:
                rise = max(abs(_rise(points, normals, i, j)), abs(_rise(points, normals, j, i))) / width
                relative = max(width / usual[i] * (1 - rise * rise), 0)
                ranks[i, slot] = 1 + int(min(140 * relative, 254))
    return ranks


@jit()
def _halve(
    points: np.ndarray, normals: np.ndarray, rows: np.ndarray, starts: np.ndarray, slots: np.ndarray, wanted: int
) -> tuple[np.ndarray, np.ndarray]:
    new, beside, count = np.empty((wanted, 3), points.dtype), np.empty(wanted, np.int32), 0
    latest, earlier = np.full(len(points), -1, np.int32), np.empty(wanted, np.int32)  # each point's midpoints, linked
    for gap in range(len(starts)):
        i = starts[gap]
        j = rows[i, slots[gap]]
        lift_i, lift_j = BULGE * _rise(points, normals, i, j), BULGE * _rise(points, normals, j, i)
        for axis in range(3):
            middle = (points[i, axis] + points[j, axis]) / 2
            new[count, axis] = middle - lift_i * normals[i, axis] - lift_j * normals[j, axis]
        room, crowded = CROWDED**2 * _squared(points, i, j) / 4, False
        for neighbour in rows[i]:
            other = latest[neighbour]
            while other >= 0:
                crowded |= _squared(new, other, count) < room
                other = earlier[other]
        if not crowded:
            beside[count], earlier[count], latest[i] = (i, j)[count % 2], latest[i], count
            count += 1
            if count == wanted:
                break
    return new[:count], beside[:count]


@jit()
def _squared(points: np.ndarray, a: int, b: int) -> float:
    x, y, z = points[a, 0] - points[b, 0], points[a, 1] - points[b, 1], points[a, 2] - points[b, 2]
    return x * x + y * y + z * z


@jit()
def _rise(points: np.ndarray, normals: np.ndarray, a: int, b: int) -> float:
    """How far b lies above the plane through a."""
    x, y, z = points[b, 0] - points[a, 0], points[b, 1] - points[a, 1], points[b, 2] - points[a, 2]
    return x * normals[a, 0] + y * normals[a, 1] + z * normals[a, 2]
