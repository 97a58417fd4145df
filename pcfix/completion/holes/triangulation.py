"""Triangles that span a closed loop in space."""

import numpy as np

from pcfix.geometry.polygons import mend_fans
from pcfix.geometry.sampling import triangle_normals
from pcfix.jit import jit

LONGEST_EXACT, MOST_TRIANGLES = 600, 20_000  # corners and triangles; these bound the time that one hole takes


def triangulate(corners: np.ndarray, taken: np.ndarray | None) -> np.ndarray:
    """(n - 2, 3) triangles of least area on n `corners`, in their order. They avoid the edges `taken`, (n, n)."""
    count = len(corners)
    if count > LONGEST_EXACT or taken is None:
        fan = np.stack([np.zeros(count - 2, int), np.arange(1, count - 1), np.arange(2, count)], 1)
        return mend_fans(corners, np.array([count]), fan)
    apex, triangles, spans = _least_area(corners, taken), [], [(0, count - 1)]
    while spans:
        first, last = spans.pop()
        if last - first > 1:
            triangles.append((first, middle := int(apex[first, last]), last))
            spans += [(first, middle), (middle, last)]
    return np.array(triangles)


@jit()
def _least_area(corners: np.ndarray, taken: np.ndarray) -> np.ndarray:
    """For each stretch of the loop, the third corner of the triangle on its chord, by dynamic programming."""
    count = len(corners)
    cost, apex = np.zeros((count, count)), np.zeros((count, count), np.int32)
    prohibitive = 1e3 * count * np.abs(corners).max() ** 2
    for span in range(2, count):
        for i in range(count - span):
            k, cost[i, i + span] = i + span, np.inf
            x, y, z = corners[k, 0] - corners[i, 0], corners[k, 1] - corners[i, 1], corners[k, 2] - corners[i, 2]
            for j in range(i + 1, k):
                u, v, w = corners[j, 0] - corners[i, 0], corners[j, 1] - corners[i, 1], corners[j, 2] - corners[i, 2]
                area = np.sqrt((y * w - z * v) ** 2 + (z * u - x * w) ** 2 + (x * v - y * u) ** 2)
                squared = x * x + y * y + z * z
                # A triangle on three corners in a line costs no area, but is of no use to anyone.
                total = cost[i, j] + cost[j, k] + area + 1e-3 * squared + (area < 1e-6 * squared) * prohibitive / 1e3
                if total < cost[i, k]:
                    cost[i, k], apex[i, k] = total, j
            cost[i, k] += prohibitive * taken[i, k] * (span < count - 1)
    return apex


def refine(corners: np.ndarray, triangles: np.ndarray, taken: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Splits the triangles until they are about as fine as the loop. The points returned begin with its `corners`."""
    points, area = corners, _areas(corners, triangles).sum()
    edge = np.median(np.linalg.norm(corners - np.roll(corners, 1, 0), axis=1))
    largest, taken = max(0.9 * edge**2, 2 * area / MOST_TRIANGLES), np.zeros((0, 0), bool) if taken is None else taken
    triangles = triangles.astype(np.int64)
    _flip_edges(points, triangles, taken)
    while len(triangles) < 3 * MOST_TRIANGLES and (split := _areas(points, triangles) > largest).any():
        old, middles = triangles[split], len(points) + np.arange(split.sum())
        points = np.r_[points, points[old].mean(1)]
        thirds = [np.c_[old[:, side - 1], old[:, side], middles] for side in range(3)]
        triangles = np.concatenate([triangles[~split], *thirds])
        _flip_edges(points, triangles, taken)
    return points, triangles


def _areas(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    return triangle_normals(points, triangles)[1]


@jit()
def _flip_edges(points: np.ndarray, triangles: np.ndarray, taken: np.ndarray) -> None:
    """Towards a Delaunay triangulation: an edge is turned while the angles opposite it add up to over 180 degrees."""
    sides = {(triangles[0, 0], triangles[0, 1]): (0, 0)}
    for face in range(len(triangles)):
        for side in range(3):
            sides[triangles[face, side], triangles[face, (side + 1) % 3]] = face, side
    for _ in range(50):
        flips = 0
        for face in range(len(triangles)):
            for side in range(3):
                a, b, c = triangles[face, side], triangles[face, (side + 1) % 3], triangles[face, (side + 2) % 3]
                if (b, a) not in sides:
                    continue
                other, its_side = sides[b, a]
                d = triangles[other, (its_side + 2) % 3]
                if c == d or (c, d) in sides or (d, c) in sides or (max(c, d) < len(taken) and taken[c, d]):
                    continue
                if _cosine(points, c, a, b) + _cosine(points, d, a, b) < -1e-9:
                    del sides[a, b], sides[b, a]
                    for row, (p, q, r) in ((face, (c, a, d)), (other, (d, b, c))):
                        triangles[row, 0], triangles[row, 1], triangles[row, 2] = p, q, r
                        sides[p, q], sides[q, r], sides[r, p] = (row, 0), (row, 1), (row, 2)
                    flips += 1
        if not flips:
            break


@jit()
def _cosine(points: np.ndarray, at: int, a: int, b: int) -> float:
    both = first = second = 0.0
    for axis in range(3):
        u, v = points[a, axis] - points[at, axis], points[b, axis] - points[at, axis]
        both, first, second = both + u * v, first + u * u, second + v * v
    return both / (np.sqrt(first * second) + 1e-300)
