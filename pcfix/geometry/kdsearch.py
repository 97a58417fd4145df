"""Nearest neighbours in a `KDTree`.

Mispredicted branches are what a search costs, so this one guesses a radius from the previous query, collects what lies
within it, and sorts by counting. Consecutive queries share one walk through the tree. A guess that proves too small
is widened, so the answer is exact. Indices are unsigned, which spares numba its check for negative ones.
"""

import numba
import numpy as np

from pcfix.jit import jit

RUN, GROUP = 256, 16  # queries that a thread takes at a time, and that share a walk
POOL = 384  # the most candidates that a group gathers
LANES = 32  # loops padded to a multiple of this run wholly in vector registers

# The rows of the two work tables. NEAR and BEST hold squared distances in `reals`, and points' rows in `ints`.
NEAR, BEST, X, Y, Z = range(5)
POOLED, RANK, TIES, STACK = range(2, 6)

Box = tuple[float, float, float, float, float, float]  # the low corner, then the high one
Tree = tuple[np.ndarray, np.ndarray, np.ndarray, int]  # columns, order, boxes, depth


@jit(parallel=True)
def search(
    columns: np.ndarray,
    order: np.ndarray,
    boxes: np.ndarray,
    depth: int,
    queries: np.ndarray,
    squared: np.ndarray,
    rows: np.ndarray,
) -> None:
    for run in numba.prange((len(queries) + RUN - 1) // RUN):
        start, stop = run * RUN, (run + 1) * RUN
        _search_run((columns, order, boxes, depth), queries[start:stop], squared[start:stop], rows[start:stop])


@jit()
def _search_run(tree: Tree, queries: np.ndarray, squared: np.ndarray, rows: np.ndarray) -> None:
    k, real = squared.shape[1], queries.dtype.type
    room = max(2 * k, POOL) + 2 * LANES  # a leaf is smaller than LANES
    reals, ints = np.zeros((5, room), queries.dtype), np.zeros((6, room), np.int32)
    reach, cover, pooled, slack = real(np.inf), real(0), 0, real(1 + 1.6 / np.sqrt(k))
    for q in range(len(queries)):
        x, y, z = queries[q, 0], queries[q, 1], queries[q, 2]
        if q % GROUP == 1:  # the first query has no radius to guess from
            cover = reach * real(1.4)
            pooled = _gather(tree, _bounds(queries, q, min(q + GROUP, len(queries))), cover, reals, ints)
        count = 0
        for attempt in range(4):
            if attempt < 2:
                count = _pick(x, y, z, pooled, cover if attempt else min(reach, cover), reals, ints)
            else:
                wider = max(reach, cover) * real(2) if attempt == 2 else real(np.inf)
                count = _walk_alone(tree, x, y, z, k, wider, reals, ints)
            if count >= k:
                break
        _sort(reals, ints, count)
        for j in range(k):  # too few are left only where distances overflow
            squared[q, j], rows[q, j] = reals[BEST, j] if j < count else np.inf, ints[BEST, j]
        reach = reals[BEST, k - 1] * slack


@jit(forceinline=True)
def _bounds(points: np.ndarray, start: int, stop: int) -> Box:
    x, y, z = points[start, 0], points[start, 1], points[start, 2]
    box = (x, y, z, x, y, z)
    for i in range(start + 1, stop):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        box = (min(box[0], x), min(box[1], y), min(box[2], z), max(box[3], x), max(box[4], y), max(box[5], z))
    return box


@jit(forceinline=True)
def _gather(tree: Tree, box: Box, reach: float, reals: np.ndarray, ints: np.ndarray) -> int:
    """Pools the points within reach of the box, and returns how many; 0 if they are too many."""
    columns, order, boxes, depth = tree
    ints[STACK, 0], waiting, count = 1, 1, 0
    while count <= POOL:
        leaf, waiting = _next_leaf(boxes, box, reach, ints[STACK], waiting)
        if leaf < 0:
            return count
        for i in range(np.uint64(leaf * len(order) >> depth), np.uint64((leaf + 1) * len(order) >> depth)):
            x, y, z, at = columns[0, i], columns[1, i], columns[2, i], np.uint64(count)
            reals[X, at], reals[Y, at], reals[Z, at], ints[POOLED, at] = x, y, z, order[i]
            dx = x - min(max(x, box[0]), box[3])
            dy = y - min(max(y, box[1]), box[4])
            dz = z - min(max(z, box[2]), box[5])
            count += dx * dx + dy * dy + dz * dz < reach
    return 0


@jit(forceinline=True)
def _pick(x: float, y: float, z: float, pooled: int, reach: float, reals: np.ndarray, ints: np.ndarray) -> int:
    """Copies the pooled points within reach of the query to NEAR, and returns how many."""
    for i in range(np.uint64((pooled + LANES - 1) & -LANES)):
        dx, dy, dz = reals[X, i] - x, reals[Y, i] - y, reals[Z, i] - z
        reals[BEST, i] = dx * dx + dy * dy + dz * dz
    count = 0
    for i in range(np.uint64(pooled)):
        reals[NEAR, np.uint64(count)], ints[NEAR, np.uint64(count)] = reals[BEST, i], ints[POOLED, i]
        count += reals[BEST, i] < reach
    return count


@jit()
def _walk_alone(
    tree: Tree, x: float, y: float, z: float, k: int, reach: float, reals: np.ndarray, ints: np.ndarray
) -> int:
    """Like `_pick`, from the whole tree. The reach shrinks whenever there are plenty."""
    columns, order, boxes, depth = tree
    ints[STACK, 0], waiting, count = 1, 1, 0
    while True:
        leaf, waiting = _next_leaf(boxes, (x, y, z, x, y, z), reach, ints[STACK], waiting)
        if leaf < 0:
            return count
        for i in range(np.uint64(leaf * len(order) >> depth), np.uint64((leaf + 1) * len(order) >> depth)):
            dx, dy, dz = columns[0, i] - x, columns[1, i] - y, columns[2, i] - z
            distance = dx * dx + dy * dy + dz * dz
            reals[NEAR, np.uint64(count)], ints[NEAR, np.uint64(count)] = distance, order[i]
            count += distance < reach
        if count > 2 * k:
            _sort(reals, ints, count)
            for j in range(k):
                reals[NEAR, j], ints[NEAR, j] = reals[BEST, j], ints[BEST, j]
            count, reach = k, reals[BEST, k - 1]


@jit(forceinline=True)
def _sort(reals: np.ndarray, ints: np.ndarray, count: int) -> None:
    """From NEAR to BEST."""
    padded = np.uint64((count + LANES - 1) & -LANES)
    for i in range(padded):
        ints[RANK, i] = ints[TIES, i] = 0
    for j in range(np.uint64(count)):
        other = reals[NEAR, j]
        for i in range(padded):
            ints[RANK, i] += np.int32(other < reals[NEAR, i])
    for j in range(np.uint64(count)):
        rank = np.uint64(ints[RANK, j])
        at = rank + np.uint64(ints[TIES, rank])
        ints[TIES, rank] += 1
        reals[BEST, at], ints[BEST, at] = reals[NEAR, j], ints[NEAR, j]


@jit(forceinline=True)
def _next_leaf(boxes: np.ndarray, box: Box, reach: float, stack: np.ndarray, waiting: int) -> tuple:
    """The next leaf within reach of the box, or -1, and how many nodes then wait on the stack. Near ones come first."""
    leaves, one = np.uint64(len(boxes) >> 1), np.uint64(1)
    while waiting:
        waiting -= 1
        node = np.uint64(stack[np.uint64(waiting)])
        gap = _gap(boxes, node, box)
        while node < leaves and gap < reach:
            left = node + node
            to_left, to_right = _gap(boxes, left, box), _gap(boxes, left + one, box)
            node, gap = left + np.uint64(to_right < to_left), min(to_left, to_right)
            stack[np.uint64(waiting)] = node ^ one
            waiting += max(to_left, to_right) < reach
        if gap < reach:
            return np.int64(node - leaves), waiting
    return -1, 0


@jit(forceinline=True)
def _gap(boxes: np.ndarray, node: int, box: Box) -> float:
    """The squared distance from a node's box to another."""
    zero = boxes.dtype.type(0)
    dx = max(max(boxes[node, 0] - box[3], box[0] - boxes[node, 3]), zero)
    dy = max(max(boxes[node, 1] - box[4], box[1] - boxes[node, 4]), zero)
    dz = max(max(boxes[node, 2] - box[5], box[2] - boxes[node, 5]), zero)
    return dx * dx + dy * dy + dz * dz
