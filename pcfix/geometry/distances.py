"""Exact distances between points and triangles.

Everything is float64, and only differences of coordinates are multiplied, so survey coordinates lose nothing.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numba
import numpy as np

from pcfix.geometry.boxtree import BoxTree
from pcfix.geometry.vectors import (
    OPTIONS,
    Vector,
    bounds,
    box_of,
    corner_of,
    dot,
    from_triangle,
    inlined,
    minus,
    square,
)
from pcfix.jit import jit

LANES = 16  # neighbouring queries that walk the tree together, in vector registers
CHUNK = 4096  # most queries a task: few enough to share the work evenly and to stop soon on Ctrl-C
# A packet is one flat array, so that the compiler can see that its rows of LANES numbers do not overlap. A query has
# three rows each for a corner, two sides and its box's corners, one for its best squared distance and one for whose.
A, BASE, SIDE, LOW, HIGH, BEST, WHOSE, PACKET = (row * LANES for row in (0, 3, 6, 9, 12, 15, 16, 17))
EXACT = 1 << 62  # an effort without a limit
BOUNDED = 600  # nodes a packet: several times what a search near the targets takes


class Nearest(NamedTuple):
    """For each of `queries.shapes`, in that order."""

    distances: np.ndarray
    targets: np.ndarray  # rows of `targets.shapes`


def nearest(queries: BoxTree, targets: BoxTree, effort: int = EXACT) -> Nearest:
    """Each query's nearest target. Either tree may hold triangles, but not both.

    Where nearly all targets are equally near, as from the centre of a sphere, an exact search must try them all. With
    an `effort` of BOUNDED it stops early there, with a target that is almost the nearest.
    """
    if queries.shapes.shape[1] == targets.shapes.shape[1] == 3:
        raise ValueError("distances from triangles to triangles are not supported")
    found = Nearest(np.empty(len(queries.rows)), np.empty(len(queries.rows), np.int64))
    tree, effort = (targets.shapes, targets.boxes, targets.spans, targets.depth), effort + 2 * targets.depth

    def search(chunk: slice) -> None:
        _search(queries.shapes[chunk], *tree, LANES, effort, found.distances[chunk], found.targets[chunk])

    in_chunks(search, len(queries.rows))
    return found


def in_chunks(work: Callable[[slice], None], count: int) -> None:
    """Calls `work` on slices that together cover `count` rows, on as many threads as numba may use."""
    threads = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    step = min(CHUNK, LANES * (count // (4 * threads * LANES) + 1))
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(work, (slice(start, start + step) for start in range(0, count, step))))


@inlined
def _lane(packet: np.ndarray, at: int) -> Vector:
    return packet[at], packet[at + LANES], packet[at + 2 * LANES]


@inlined
def _from_lane(packet: np.ndarray, lane: int, point: Vector) -> float:
    a = _lane(packet, A + lane)
    return square(from_triangle(minus(point, a), _lane(packet, BASE + lane), _lane(packet, SIDE + lane)))


@inlined
def _gap(packet: np.ndarray, lane: int, box: tuple[Vector, Vector]) -> float:
    """Squared distance between a query's box and another."""
    below, above = minus(_lane(packet, LOW + lane), box[1]), minus(box[0], _lane(packet, HIGH + lane))
    gap = max(below[0], above[0], 0.0), max(below[1], above[1], 0.0), max(below[2], above[2], 0.0)
    return dot(gap, gap)


@inlined
def _offer(packet: np.ndarray, lane: int, squared: float, target: float) -> None:
    # Without `abs` these compile to masked stores, which are slow on AMD processors.
    best, whose = packet[BEST + lane], packet[WHOSE + lane]
    packet[WHOSE + lane] = abs(target if squared < best else whose)
    packet[BEST + lane] = abs(min(best, squared))


@inlined
def _load(packet: np.ndarray, queries: np.ndarray, start: int) -> float:
    """Fills the packet, and returns the square of its queries' longest side. The last query fills the rest."""
    longest, corners = 0.0, queries.shape[1]
    for lane in range(LANES):
        row = min(start + lane, len(queries) - 1)
        for axis in range(3):
            a, b, c = queries[row, 0, axis], queries[row, corners // 2, axis], queries[row, corners - 1, axis]
            at = lane + axis * LANES
            packet[A + at], packet[BASE + at], packet[SIDE + at] = a, b - a, c - a
            packet[LOW + at], packet[HIGH + at] = min(a, b, c), max(a, b, c)
        packet[BEST + lane], packet[WHOSE + lane] = np.inf, 0
        longest = max(longest, dot(_lane(packet, BASE + lane), _lane(packet, BASE + lane)))
    return longest


@inlined
def _first_in_reach(packet: np.ndarray, lanes: int, box: tuple[Vector, Vector], longest: float) -> int:
    """The first lane that might find something nearer in the box, or LANES."""
    first, diagonal = LANES, minus(box[1], box[0])
    for lane in range(lanes):
        first = min(first, lane if _gap(packet, lane, box) < packet[BEST + lane] else LANES)
    if first == LANES or longest <= 4 * dot(diagonal, diagonal):
        return first
    # The box of a long, slanted triangle rules out too little: try the ball around the small box too.
    first, centre = LANES, minus(box[0], diagonal, -0.5)
    radius = np.sqrt(dot(diagonal, diagonal)) / 2 + 1e-15 * np.sqrt(dot(centre, centre))
    for lane in range(lanes):
        reach = np.sqrt(packet[BEST + lane]) + radius
        near = (_gap(packet, lane, box) < packet[BEST + lane]) & (_from_lane(packet, lane, centre) <= reach * reach)
        first = min(first, lane if near else LANES)
    return first


@jit(**OPTIONS)
def _search(
    queries: np.ndarray,
    targets: np.ndarray,
    boxes: np.ndarray,
    spans: np.ndarray,
    depth: int,
    lanes: int,
    effort: int,
    distances: np.ndarray,
    whose: np.ndarray,
) -> None:
    """`lanes` is LANES: as a constant, it would have the loops unrolled instead of vectorised."""
    packet, nodes = np.empty(PACKET), np.empty(depth + 2, np.uint64)
    for start in range(0, len(queries), LANES):
        longest, top, nodes[0], left = _load(packet, queries, start), 1, 0, effort
        while top > 0 and left > 0:
            top, left = top - 1, left - 1
            node = nodes[top]
            leader = _first_in_reach(packet, lanes, box_of(boxes, node), longest)
            if leader == LANES:
                continue
            first, stop = np.uint64(spans[node, 0]), np.uint64(spans[node, 1])
            if stop == 0:
                second = first + np.uint64(1)
                swap = np.uint64(
                    _gap(packet, leader, box_of(boxes, second)) < _gap(packet, leader, box_of(boxes, first))
                )
                nodes[top], nodes[top + 1] = second - swap, first + swap
                top += 2
                continue
            for i in range(first, stop):
                a, target = corner_of(targets, i, 0), float(i)
                if targets.shape[1] == 3:
                    b, c = corner_of(targets, i, 1), corner_of(targets, i, 2)
                    if _first_in_reach(packet, lanes, bounds(a, b, c), 0.0) < LANES:
                        for lane in range(lanes):
                            offset = minus(_lane(packet, A + lane), a)
                            _offer(packet, lane, square(from_triangle(offset, minus(b, a), minus(c, a))), target)
                elif queries.shape[1] == 1:
                    for lane in range(lanes):
                        offset = minus(_lane(packet, A + lane), a)
                        _offer(packet, lane, square(offset), target)
                elif _first_in_reach(packet, lanes, (a, a), 0.0) < LANES:
                    for lane in range(lanes):
                        _offer(packet, lane, _from_lane(packet, lane, a), target)
        for lane in range(min(LANES, len(queries) - start)):
            distances[start + lane], whose[start + lane] = np.sqrt(packet[BEST + lane]), packet[WHOSE + lane]
