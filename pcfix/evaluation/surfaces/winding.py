"""Which side of each triangle is the outside, also where a file winds some of them, or all, the wrong way."""

from typing import NamedTuple

import numpy as np

from pcfix.geometry.distinct import distinct
from pcfix.geometry.vectors import cross, dot, minus, row_of, square, unit
from pcfix.jit import jit

MOST_CONTAINERS = 256  # the largest shells, which are searched for one around each inward-facing shell
SMALL_HOLES = 0.1  # a shell counts as closed up to this square of its open edges' length, over its area
FOLD = -0.5  # the cosine between two neighbours' normals below which they may be folded over each other
VOLUME, AREA, AREA_AS_WOUND, OPEN_LENGTH = range(4)  # the columns of a shell's sums


class Winding(NamedTuple):
    normals: np.ndarray  # (F, 3) outward unit vectors; zero for a triangle without area
    near_fold: np.ndarray  # (F,) where a closed mesh may pass through itself, so that its normals mislead


def outward_winding(vertices: np.ndarray, triangles: np.ndarray) -> Winding:
    """Which way each of `triangles` (F, 3) faces.

    Corners at one position are welded, and triangles that share an edge form a shell that faces one way. A closed shell
    faces away from its volume, unless it is a cavity in another. An open one faces as most of its area is wound.
    """
    vertices = np.require(vertices, np.float64, ("C", "W"))
    first, place = distinct(vertices)
    triangles = np.require(triangles if len(first) == len(place) else first[place][triangles], np.int64, ("C", "W"))
    across = _across_edges(triangles, len(vertices))
    shells, turned = _shells(triangles, across)
    normals, sums = np.empty((len(triangles), 3)), np.zeros((shells.max() + 1, 4))
    boxes = np.full((len(sums), 6), np.inf)
    _measure_shells(vertices, triangles, across, shells, turned, normals, sums, boxes)
    closed = sums[:, OPEN_LENGTH] ** 2 <= SMALL_HOLES * sums[:, AREA]
    closed &= np.abs(sums[:, VOLUME]) > 1e-9 * sums[:, AREA] ** 1.5
    is_solid = not sums[~closed, AREA].any()
    near_fold = _near_folds(triangles, across, normals, len(vertices)) if is_solid else np.zeros(len(triangles), bool)
    if (facing := _facing(sums, boxes, closed)).min() < 0:
        normals *= facing[shells, None]
    return Winding(normals, near_fold)


def _facing(sums: np.ndarray, boxes: np.ndarray, closed: np.ndarray) -> np.ndarray:
    """1 or -1 for each shell, to multiply its normals by."""
    facing = np.where(sums[:, AREA_AS_WOUND] < 0, -1.0, 1.0)
    volumes = sums[:, VOLUME] * facing * closed
    if volumes.sum() < 0:  # the whole solid is inside out, with its cavities
        facing[closed], volumes = -facing[closed], -volumes
    inward = np.flatnonzero(volumes < 0)
    for container in np.argsort(-volumes)[: min(MOST_CONTAINERS, np.count_nonzero(volumes > 0))]:
        inward = inward[~(boxes[inward] > boxes[container]).all(axis=1)]
    facing[inward] *= -1  # bodies of their own, as mirroring leaves them
    return facing


@jit()
def _near_folds(triangles: np.ndarray, across: np.ndarray, normals: np.ndarray, vertex_count: int) -> np.ndarray:
    """Whether each triangle has a corner on a folded edge."""
    on_fold, near = np.zeros(vertex_count, np.bool_), np.empty(len(triangles), np.bool_)
    for triangle in range(len(triangles)):
        for side in range(3):
            other = across[3 * triangle + side] // 3
            if other > triangle and dot(row_of(normals, triangle), row_of(normals, other)) < FOLD:
                on_fold[triangles[triangle, side]] = on_fold[triangles[triangle, (side + 1) % 3]] = True
    for i in range(len(triangles)):
        near[i] = on_fold[triangles[i, 0]] | on_fold[triangles[i, 1]] | on_fold[triangles[i, 2]]
    return near


@jit()
def _shells(triangles: np.ndarray, across: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each triangle's shell, and whether it is wound against that shell's first triangle."""
    shells, turned = np.full(len(triangles), -1, np.int32), np.zeros(len(triangles), np.bool_)
    queue, count = np.empty(len(triangles), np.int32), 0
    for first in range(len(triangles)):
        if shells[first] >= 0:
            continue
        shells[first], queue[0], size = count, first, 1
        while size:
            size -= 1
            triangle = queue[size]
            for side in range(3):
                edge = across[3 * triangle + side]
                other = edge // 3
                if edge >= 0 and shells[other] < 0:
                    same_way = triangles[triangle, side] == triangles[other, edge % 3]
                    shells[other], turned[other], queue[size] = count, turned[triangle] != same_way, other
                    size += 1
        count += 1
    return shells, turned


@jit()
def _across_edges(triangles: np.ndarray, vertex_count: int) -> np.ndarray:
    """For edge 3 * triangle + side, the one other edge between its ends. -1 if it has none, or several."""
    starts = np.zeros(vertex_count + 2, np.int64)
    for triangle in range(len(triangles)):
        for side in range(3):
            starts[min(triangles[triangle, side], triangles[triangle, (side + 1) % 3]) + 2] += 1
    starts = np.cumsum(starts)
    edges, ends = np.empty(triangles.size, np.int32), np.empty(triangles.size, np.int32)
    across = np.full(triangles.size, -2, np.int32)  # -2 stays on triangles that welding has collapsed
    for triangle in range(len(triangles)):  # a counting sort by the lower end
        a, b, c = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
        if a != b and b != c and c != a:
            for side, (one, other) in enumerate(((a, b), (b, c), (c, a))):
                place = starts[min(one, other) + 1]
                edges[place], ends[place], starts[min(one, other) + 1] = 3 * triangle + side, max(one, other), place + 1
        else:
            for one, other in (a, b), (b, c), (c, a):
                place = starts[min(one, other) + 1]
                ends[place], starts[min(one, other) + 1] = vertex_count, place + 1
    uses, edge_sums = np.zeros(vertex_count + 1, np.int32), np.zeros(vertex_count + 1, np.int64)
    for vertex in range(vertex_count):
        for place in range(starts[vertex], starts[vertex + 1]):
            uses[ends[place]] += 1
            edge_sums[ends[place]] += edges[place]
        for place in range(starts[vertex], starts[vertex + 1]):
            if ends[place] < vertex_count:
                across[edges[place]] = edge_sums[ends[place]] - edges[place] if uses[ends[place]] == 2 else -1
        for place in range(starts[vertex], starts[vertex + 1]):
            uses[ends[place]] = edge_sums[ends[place]] = 0
    return across


@jit()
def _measure_shells(
    vertices: np.ndarray,
    triangles: np.ndarray,
    across: np.ndarray,
    shells: np.ndarray,
    turned: np.ndarray,
    normals: np.ndarray,
    sums: np.ndarray,
    boxes: np.ndarray,
) -> None:
    """Fills in normals that agree within a shell, and each shell's sums and box: its low corner, and minus its high."""
    origin = row_of(vertices, triangles[0, 0])
    for triangle in range(len(triangles)):
        a = minus(row_of(vertices, triangles[triangle, 0]), origin)
        b = minus(row_of(vertices, triangles[triangle, 1]), origin)
        c = minus(row_of(vertices, triangles[triangle, 2]), origin)
        sign, shell = -1.0 if turned[triangle] else 1.0, shells[triangle]
        normal = cross(minus(b, a), minus(c, a))
        area = np.sqrt(square(normal)) / 2
        sums[shell, VOLUME] += sign * dot(a, normal) / 6
        sums[shell, AREA] += area
        sums[shell, AREA_AS_WOUND] += sign * area
        for side, edge in enumerate((minus(b, a), minus(c, b), minus(a, c))):
            if across[3 * triangle + side] == -1:
                sums[shell, OPEN_LENGTH] += np.sqrt(square(edge))
        # The normal of three corners in a line is all rounding error.
        sign *= area > 1e-12 * max(square(minus(b, a)), square(minus(c, a)))
        normal = unit(normal)
        for axis in range(3):
            normals[triangle, axis] = sign * normal[axis]
            boxes[shell, axis] = min(boxes[shell, axis], a[axis], b[axis], c[axis])
            boxes[shell, 3 + axis] = min(boxes[shell, 3 + axis], -a[axis], -b[axis], -c[axis])
