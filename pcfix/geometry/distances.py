"""Exact distances between points and triangles.

Everything is float64, and only differences of coordinates are multiplied, so survey coordinates lose nothing.
"""

import os
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np

from pcfix.geometry.boxtree import BoxTree

Vector = tuple[float, float, float]

CHUNK = 4096  # queries a task: small enough to share the work evenly and to stop soon on Ctrl-C

compiled = numba.njit(cache=True, nogil=True, error_model="numpy", forceinline=True)


def nearest_distances(queries: BoxTree, targets: BoxTree) -> np.ndarray:
    """For each query, in the order its tree was given them, the distance to the nearest target.

    Either tree may hold triangles, but not both.
    """
    if queries.shapes.shape[1] == targets.shapes.shape[1] == 3:
        raise ValueError("distances from triangles to triangles are not supported")
    distances = np.empty(len(queries.rows))

    def search(start: int) -> None:
        chunk = slice(start, start + CHUNK)
        found = _search(queries.shapes[chunk], targets.shapes, targets.boxes, targets.spans, targets.depth)
        distances[queries.rows[chunk]] = found

    with ThreadPoolExecutor(min(os.cpu_count() or 1, numba.config.NUMBA_NUM_THREADS)) as pool:
        list(pool.map(search, range(0, len(distances), CHUNK)))
    return distances


@compiled
def _corner(shapes: np.ndarray, row: int, corner: int) -> Vector:
    return shapes[row, corner, 0], shapes[row, corner, 1], shapes[row, corner, 2]


@compiled
def _minus(a: Vector, b: Vector, times: float = 1.0) -> Vector:
    return a[0] - times * b[0], a[1] - times * b[1], a[2] - times * b[2]


@compiled
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@compiled
def _along(offset: Vector, direction: Vector) -> float:
    return _dot(offset, direction) / max(_dot(direction, direction), 1e-300)


@compiled
def _to_segment(offset: Vector, side: Vector) -> float:
    rest = _minus(offset, side, min(1.0, max(0.0, _along(offset, side))))
    return _dot(rest, rest)


@compiled
def _to_triangle(point: Vector, a: Vector, b: Vector, c: Vector) -> float:
    """Squared distance, where ab is the longest side.

    A sliver's normal is mostly rounding error, so none is used: the foot is found along the base, then along the
    height, and is always a point of the triangle.
    """
    base, side, offset = _minus(b, a), _minus(c, a), _minus(point, a)
    foot, apex = _along(offset, base), _along(side, base)
    height, rest = _minus(side, base, apex), _minus(offset, base, foot)
    rise = _along(rest, height)
    if rise <= 0:
        rest = _minus(offset, base, min(1.0, max(0.0, foot)))
    elif rise * apex <= foot and rise * (1 - apex) <= 1 - foot:
        rest = _minus(rest, height, rise)
    else:
        return min(_to_segment(offset, side), _to_segment(_minus(point, b), _minus(c, b)))
    return _dot(rest, rest)


@compiled
def _bounds(a: Vector, b: Vector, c: Vector) -> tuple[Vector, Vector]:
    low = min(a[0], b[0], c[0]), min(a[1], b[1], c[1]), min(a[2], b[2], c[2])
    return low, (max(a[0], b[0], c[0]), max(a[1], b[1], c[1]), max(a[2], b[2], c[2]))


@compiled
def _box(boxes: np.ndarray, node: int) -> tuple[Vector, Vector]:
    return (boxes[node, 0], boxes[node, 1], boxes[node, 2]), (boxes[node, 3], boxes[node, 4], boxes[node, 5])


@compiled
def _gap(one: tuple[Vector, Vector], other: tuple[Vector, Vector]) -> float:
    """Squared distance between two boxes."""
    below, above = _minus(one[0], other[1]), _minus(other[0], one[1])
    gap = max(below[0], above[0], 0.0), max(below[1], above[1], 0.0), max(below[2], above[2], 0.0)
    return _dot(gap, gap)


@compiled
def _clear_of(box: tuple[Vector, Vector], a: Vector, b: Vector, c: Vector, best: float) -> bool:
    """Whether a small box is out of a long triangle's reach. A slanted triangle's own box rules out too little."""
    diagonal, base = _minus(box[1], box[0]), _minus(b, a)
    if _dot(base, base) < 4 * _dot(diagonal, diagonal):
        return False
    centre, zero = _minus(box[0], diagonal, -0.5), (0.0, 0.0, 0.0)
    slack = np.sqrt(_dot(diagonal, diagonal)) / 2 + 1e-15 * np.sqrt(_dot(centre, centre))
    return _to_triangle(_minus(centre, a), zero, base, _minus(c, a)) > (np.sqrt(best) + slack) ** 2


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _search(queries: np.ndarray, targets: np.ndarray, boxes: np.ndarray, spans: np.ndarray, depth: int) -> np.ndarray:
    from_triangles, to_triangles = queries.shape[1] == 3, targets.shape[1] == 3
    distances = np.empty(len(queries))
    nodes, gaps = np.empty(depth + 2, np.uint64), np.empty(depth + 2)
    for query in range(len(queries)):
        a = b = c = _corner(queries, query, 0)
        if from_triangles:
            b, c = _corner(queries, query, 1), _corner(queries, query, 2)
        bounds, best = _bounds(a, b, c), np.inf
        top, nodes[0], gaps[0] = 1, 0, 0.0
        while top > 0:
            top -= 1
            node = nodes[top]
            if gaps[top] >= best or (from_triangles and _clear_of(_box(boxes, node), a, b, c, best)):
                continue
            first, stop = np.uint64(spans[node, 0]), np.uint64(spans[node, 1])
            if stop == 0:
                second = first + np.uint64(1)
                left, right = _gap(bounds, _box(boxes, first)), _gap(bounds, _box(boxes, second))
                nodes[top], nodes[top + 1] = (second, first) if left <= right else (first, second)
                gaps[top], gaps[top + 1] = max(left, right), min(left, right)
                top += 2
            elif to_triangles:
                for i in range(first, stop):
                    p, q, r = _corner(targets, i, 0), _corner(targets, i, 1), _corner(targets, i, 2)
                    if _gap(bounds, _bounds(p, q, r)) < best:
                        best = min(best, _to_triangle(a, p, q, r))
            elif from_triangles:
                for i in range(first, stop):
                    p = _corner(targets, i, 0)
                    if _gap(bounds, (p, p)) < best:
                        best = min(best, _to_triangle(p, a, b, c))
            else:
                for i in range(first, stop):
                    offset = _minus(a, _corner(targets, i, 0))
                    best = min(best, _dot(offset, offset))
        distances[query] = np.sqrt(best)
    return distances
