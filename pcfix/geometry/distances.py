"""Exact distances between points and triangles.

Everything is float64, and only differences of coordinates are multiplied, so survey coordinates lose nothing.
"""

from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np

from pcfix.geometry.boxtree import BoxTree
from pcfix.jit import jit

Vector = tuple[float, float, float]

LANES = 16  # neighbouring queries that walk the tree together, in vector registers
CHUNK = 4096  # most queries a task: few enough to share the work evenly and to stop soon on Ctrl-C
# A packet is one flat array, so that the compiler can see that its rows of LANES numbers do not overlap.
# A query has three rows each for a corner, two sides and its box's corners, and one for its best squared distance.
A, BASE, SIDE, LOW, HIGH, BEST, PACKET = (row * LANES for row in (0, 3, 6, 9, 12, 15, 16))
TINY = 1e-200  # stands in for a square of zero

OPTIONS = {"error_model": "numpy", "fastmath": {"nnan", "nsz"}}  # neither flag changes any rounding
inlined = jit(forceinline=True, **OPTIONS)


def nearest_distances(queries: BoxTree, targets: BoxTree) -> np.ndarray:
    """For each query, in the order its tree was given them, the distance to the nearest target.

    Either tree may hold triangles, but not both.
    """
    if queries.shapes.shape[1] == targets.shapes.shape[1] == 3:
        raise ValueError("distances from triangles to triangles are not supported")
    distances = np.empty(len(queries.rows))
    threads = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    step = min(CHUNK, LANES * (len(distances) // (4 * threads * LANES) + 1))

    def search(start: int) -> None:
        chunk = slice(start, start + step)
        found = _search(queries.shapes[chunk], targets.shapes, targets.boxes, targets.spans, targets.depth, LANES)
        distances[queries.rows[chunk]] = found

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(search, range(0, len(distances), step)))
    return distances


@inlined
def _corner(shapes: np.ndarray, row: int, corner: int) -> Vector:
    return shapes[row, corner, 0], shapes[row, corner, 1], shapes[row, corner, 2]


@inlined
def _lane(packet: np.ndarray, at: int) -> Vector:
    return packet[at], packet[at + LANES], packet[at + 2 * LANES]


@inlined
def _box(boxes: np.ndarray, node: int) -> tuple[Vector, Vector]:
    return (boxes[node, 0], boxes[node, 1], boxes[node, 2]), (boxes[node, 3], boxes[node, 4], boxes[node, 5])


@inlined
def _bounds(a: Vector, b: Vector, c: Vector) -> tuple[Vector, Vector]:
    low = min(a[0], b[0], c[0]), min(a[1], b[1], c[1]), min(a[2], b[2], c[2])
    return low, (max(a[0], b[0], c[0]), max(a[1], b[1], c[1]), max(a[2], b[2], c[2]))


@inlined
def _minus(a: Vector, b: Vector, times: float = 1.0) -> Vector:
    return a[0] - times * b[0], a[1] - times * b[1], a[2] - times * b[2]


@inlined
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def _to_triangle(offset: Vector, base: Vector, side: Vector) -> float:
    """Squared distance. All three start at one corner, and `base` is the longest side.

    A sliver's normal is mostly rounding error, so none is used. The nearest point is found as a share of the base and
    a share of the height, and is always a point of the triangle.
    """
    base_square = max(_dot(base, base), TINY)
    foot, apex = _dot(offset, base) * (1 / base_square), _dot(side, base) * (1 / base_square)
    height = _minus(side, base, apex)
    height_square, lift = max(_dot(height, height), TINY), _dot(_minus(offset, base, foot), height)
    # The height cuts the triangle into two right ones. Only the one on the point's side matters.
    along, width = (foot, apex) if foot < apex else (1 - foot, 1 - apex)
    beyond = (lift > 0) & ((lift * width > along * height_square) | (lift > height_square))
    on_slope = (along * width * base_square + lift) / (width * width * base_square + height_square)
    rise = min(1.0, max(0.0, on_slope if beyond else lift * (1 / height_square)))
    run = (rise * width if foot < apex else 1 - rise * width) if beyond else min(1.0, max(0.0, foot))
    rest = _minus(_minus(offset, base, run), height, rise)
    return _dot(rest, rest)


@inlined
def _from_lane(packet: np.ndarray, lane: int, point: Vector) -> float:
    a = _lane(packet, A + lane)
    return _to_triangle(_minus(point, a), _lane(packet, BASE + lane), _lane(packet, SIDE + lane))


@inlined
def _gap(packet: np.ndarray, lane: int, box: tuple[Vector, Vector]) -> float:
    """Squared distance between a query's box and another."""
    below, above = _minus(_lane(packet, LOW + lane), box[1]), _minus(box[0], _lane(packet, HIGH + lane))
    gap = max(below[0], above[0], 0.0), max(below[1], above[1], 0.0), max(below[2], above[2], 0.0)
    return _dot(gap, gap)


@inlined
def _offer(packet: np.ndarray, lane: int, square: float) -> None:
    # Without `abs` this compiles to a masked store, which is slow on AMD processors.
    packet[BEST + lane] = abs(min(packet[BEST + lane], square))


@inlined
def _load(packet: np.ndarray, queries: np.ndarray, start: int) -> float:
    """Returns the square of the longest side. The last query fills any lanes that are left."""
    longest, corners = 0.0, queries.shape[1]
    for lane in range(LANES):
        row = min(start + lane, len(queries) - 1)
        for axis in range(3):
            a, b, c = queries[row, 0, axis], queries[row, corners // 2, axis], queries[row, corners - 1, axis]
            at = lane + axis * LANES
            packet[A + at], packet[BASE + at], packet[SIDE + at] = a, b - a, c - a
            packet[LOW + at], packet[HIGH + at] = min(a, b, c), max(a, b, c)
        packet[BEST + lane] = np.inf
        longest = max(longest, _dot(_lane(packet, BASE + lane), _lane(packet, BASE + lane)))
    return longest


@inlined
def _first_in_reach(packet: np.ndarray, lanes: int, box: tuple[Vector, Vector], longest: float) -> int:
    """The first lane that might find something nearer in the box, or LANES."""
    first, diagonal = LANES, _minus(box[1], box[0])
    for lane in range(lanes):
        first = min(first, lane if _gap(packet, lane, box) < packet[BEST + lane] else LANES)
    if first == LANES or longest <= 4 * _dot(diagonal, diagonal):
        return first
    # The box of a long, slanted triangle rules out too little: try the ball around the small box too.
    first, centre = LANES, _minus(box[0], diagonal, -0.5)
    radius = np.sqrt(_dot(diagonal, diagonal)) / 2 + 1e-15 * np.sqrt(_dot(centre, centre))
    for lane in range(lanes):
        reach = np.sqrt(packet[BEST + lane]) + radius
        near = (_gap(packet, lane, box) < packet[BEST + lane]) & (_from_lane(packet, lane, centre) <= reach * reach)
        first = min(first, lane if near else LANES)
    return first


@jit(**OPTIONS)
def _search(
    queries: np.ndarray, targets: np.ndarray, boxes: np.ndarray, spans: np.ndarray, depth: int, lanes: int
) -> np.ndarray:
    """`lanes` is LANES: as a constant, it would have the loops unrolled instead of vectorised."""
    distances, packet, nodes = np.empty(len(queries)), np.empty(PACKET), np.empty(depth + 2, np.uint64)
    for start in range(0, len(queries), LANES):
        longest, top, nodes[0] = _load(packet, queries, start), 1, 0
        while top > 0:
            top -= 1
            node = nodes[top]
            leader = _first_in_reach(packet, lanes, _box(boxes, node), longest)
            if leader == LANES:
                continue
            first, stop = np.uint64(spans[node, 0]), np.uint64(spans[node, 1])
            if stop == 0:
                second = first + np.uint64(1)
                swap = np.uint64(_gap(packet, leader, _box(boxes, second)) < _gap(packet, leader, _box(boxes, first)))
                nodes[top], nodes[top + 1] = second - swap, first + swap
                top += 2
                continue
            for i in range(first, stop):
                a = _corner(targets, i, 0)
                if targets.shape[1] == 3:
                    b, c = _corner(targets, i, 1), _corner(targets, i, 2)
                    if _first_in_reach(packet, lanes, _bounds(a, b, c), 0.0) < LANES:
                        for lane in range(lanes):
                            offset = _minus(_lane(packet, A + lane), a)
                            _offer(packet, lane, _to_triangle(offset, _minus(b, a), _minus(c, a)))
                elif queries.shape[1] == 1:
                    for lane in range(lanes):
                        offset = _minus(_lane(packet, A + lane), a)
                        _offer(packet, lane, _dot(offset, offset))
                elif _first_in_reach(packet, lanes, (a, a), 0.0) < LANES:
                    for lane in range(lanes):
                        _offer(packet, lane, _from_lane(packet, lane, a))
        for lane in range(min(LANES, len(queries) - start)):
            distances[start + lane] = np.sqrt(packet[BEST + lane])
    return distances
