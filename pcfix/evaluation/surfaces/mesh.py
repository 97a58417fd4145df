"""Signed distances from a triangle mesh.

Where the nearest point is on an edge or a corner, no single triangle tells the side. The angle-weighted pseudonormal
of Baerentzen and Aanaes (2005) does. Its triangles are found by position, so T-junctions and hairline cracks do no
harm. Where a closed mesh folds through itself, the crossings of a ray decide.
"""

from functools import cached_property

import numpy as np

from pcfix.evaluation.surfaces.winding import Winding, outward_winding
from pcfix.geometry.boxtree import BoxTree, triangle_tree
from pcfix.geometry.distances import BOUNDED, Nearest, in_chunks, nearest
from pcfix.geometry.sampling import shuffled, uniform
from pcfix.geometry.vectors import (
    OPTIONS,
    TINY,
    Vector,
    bounds,
    box_of,
    corner_of,
    cross,
    dot,
    from_triangle,
    inlined,
    minus,
    row_of,
    square,
    unit,
)
from pcfix.jit import jit

# Triangles meet at a place if they are within both of these from it.
CRACK_BY_SIZE = 1e-5  # of the mesh's diagonal: above the rounding of float32 and of text, and below any wall
CRACK_BY_DISTANCE = 0.05  # of the point's distance
WELDED = 1e-6  # of that reach: it is tried first, and finds the triangles that meet exactly
RAY = (0.5377118364, 0.6124097351, 0.5794983207)  # along no edge or face that a designer would draw


class MeshSurface:
    """Triangles with an outside. `triangles` (F, 3) is not empty, and holds row numbers of finite `vertices`."""

    def __init__(self, vertices: np.ndarray, triangles: np.ndarray) -> None:
        self.vertices, self.triangles, self.tree = vertices, triangles, triangle_tree(vertices, triangles)

    @cached_property
    def winding(self) -> Winding:
        """For each of `tree.shapes`."""
        return Winding(*(part.take(self.tree.rows, axis=0) for part in outward_winding(self.vertices, self.triangles)))

    def samples(self, count: int) -> np.ndarray:
        """`count` random points, equally likely anywhere on the triangles. Their corners if they have no area."""
        # A tree's order spreads every n-th triangle over the mesh.
        triangles = self.triangles[self.tree.rows[:: len(self.triangles) // (64 * count) + 1]]
        try:
            return uniform(self.vertices, triangles, count, np.random.default_rng(0))[0]
        except ValueError:
            return shuffled(self.tree.shapes.reshape(-1, 3), count)

    def deviations(self, queries: BoxTree, found: Nearest) -> np.ndarray:
        """`found.distances`, negative for the points that are inside, or behind an open mesh."""
        tree, signed = self.tree, np.empty(len(queries.rows))
        crack = CRACK_BY_SIZE * float(np.linalg.norm(tree.boxes[0, 3:] - tree.boxes[0, :3]))
        mesh = tree.shapes, *self.winding, tree.boxes, tree.spans, tree.depth, crack

        def sign(chunk: slice) -> None:
            _sign(queries.shapes[chunk], found.distances[chunk], found.targets[chunk], *mesh, signed[chunk])

        in_chunks(sign, len(signed))
        return signed

    def offsets(self, queries: BoxTree) -> tuple[np.ndarray, np.ndarray]:
        """Each query's distance (N,), and the unit direction (N, 3) in which that grows fastest."""
        found, directions = nearest(queries, self.tree, BOUNDED), np.empty((len(queries.rows), 3))
        _directions(queries.shapes, found.targets, self.tree.shapes, directions)
        return found.distances, directions


@inlined
def _away(shapes: np.ndarray, triangle: int, point: Vector) -> Vector:
    a = corner_of(shapes, triangle, 0)
    return from_triangle(
        minus(point, a), minus(corner_of(shapes, triangle, 1), a), minus(corner_of(shapes, triangle, 2), a)
    )


@jit(**OPTIONS)
def _directions(points: np.ndarray, triangles: np.ndarray, shapes: np.ndarray, directions: np.ndarray) -> None:
    for i in range(len(points)):
        a, b, c = (
            corner_of(shapes, triangles[i], 0),
            corner_of(shapes, triangles[i], 1),
            corner_of(shapes, triangles[i], 2),
        )
        away = _away(shapes, triangles[i], corner_of(points, i, 0))
        if square(away) < 1e-20 * square(minus(b, a)):  # on the triangle, where only rounding gives a direction
            away = cross(minus(b, a), minus(c, a))
        directions[i, 0], directions[i, 1], directions[i, 2] = unit(away)


@jit(**OPTIONS)
def _sign(
    points: np.ndarray,
    distances: np.ndarray,
    triangles: np.ndarray,
    shapes: np.ndarray,
    normals: np.ndarray,
    near_fold: np.ndarray,
    boxes: np.ndarray,
    spans: np.ndarray,
    depth: int,
    crack: float,
    signed: np.ndarray,
) -> None:
    nodes = np.empty(depth + 2, np.uint64)
    for i in range(len(points)):
        point, triangle = corner_of(points, i, 0), np.uint64(triangles[i])
        away = _away(shapes, triangle, point)
        side = dot(away, row_of(normals, triangle))
        if near_fold[triangle]:
            side = 0.5 - _winding_number(point, shapes, normals, boxes, spans, nodes)
        elif side * side < (1 - 1e-9) * square(away):  # not straight above the triangle
            foot, reach = minus(point, away), min(crack, CRACK_BY_DISTANCE * distances[i])
            for within in (WELDED * reach) ** 2, reach**2:  # a wide reach blurs the tip of a needle
                normal, count = _pseudonormal(foot, within, shapes, normals, boxes, spans, nodes)
                if count > 1:
                    break
            side = dot(away, normal) or side
        signed[i] = -distances[i] if side < 0 else distances[i]


@inlined
def _pseudonormal(
    place: Vector,
    within: float,
    shapes: np.ndarray,
    normals: np.ndarray,
    boxes: np.ndarray,
    spans: np.ndarray,
    nodes: np.ndarray,
) -> tuple[Vector, int]:
    """The angle-weighted sum of the normals within a squared distance of `place`, and how many triangles have them."""
    total, count, top, nodes[0], left = (0.0, 0.0, 0.0), 0, 1, 0, BOUNDED + 2 * len(nodes)
    while top > 0 and left > 0:
        top, left = top - 1, left - 1
        first, stop = np.uint64(spans[nodes[top], 0]), np.uint64(spans[nodes[top], 1])
        if stop == 0:
            for child in first, first + np.uint64(1):
                nodes[top] = child
                top += _from_box(place, box_of(boxes, child)) <= within
            continue
        for i in range(first, stop):
            a, b, c = corner_of(shapes, i, 0), corner_of(shapes, i, 1), corner_of(shapes, i, 2)
            if _from_box(place, bounds(a, b, c)) <= within and square(_away(shapes, i, place)) <= within:
                total = minus(total, row_of(normals, i), -_angle_at(place, within, a, b, c))
                count += square(row_of(normals, i)) > 0
    return total, count


@jit(**OPTIONS)
def _winding_number(
    point: Vector, shapes: np.ndarray, normals: np.ndarray, boxes: np.ndarray, spans: np.ndarray, nodes: np.ndarray
) -> int:
    """How many more times a ray from `point` leaves the solid than it enters: 0 outside."""
    total, top, nodes[0] = 0, 1, 0
    while top > 0:
        top -= 1
        low, high = box_of(boxes, nodes[top])
        enters = max(0.0, (low[0] - point[0]) / RAY[0], (low[1] - point[1]) / RAY[1], (low[2] - point[2]) / RAY[2])
        if enters > min((high[0] - point[0]) / RAY[0], (high[1] - point[1]) / RAY[1], (high[2] - point[2]) / RAY[2]):
            continue
        first, stop = np.uint64(spans[nodes[top], 0]), np.uint64(spans[nodes[top], 1])
        if stop == 0:
            nodes[top], nodes[top + 1], top = first, first + np.uint64(1), top + 2
        for i in range(first, stop):
            a, b, c = (
                minus(corner_of(shapes, i, 0), point),
                minus(corner_of(shapes, i, 1), point),
                minus(corner_of(shapes, i, 2), point),
            )
            volume = dot(cross(a, b), c)
            if min(dot(cross(a, b), RAY) * volume, dot(cross(b, c), RAY) * volume, dot(cross(c, a), RAY) * volume) > 0:
                total += int(np.sign(dot(row_of(normals, i), RAY)))
    return total


@inlined
def _from_box(point: Vector, box: tuple[Vector, Vector]) -> float:
    below, above = minus(box[0], point), minus(point, box[1])
    return square((max(below[0], above[0], 0.0), max(below[1], above[1], 0.0), max(below[2], above[2], 0.0)))


@inlined
def _angle_at(place: Vector, within: float, a: Vector, b: Vector, c: Vector) -> float:
    """A full turn inside the triangle, half on one edge, and the corner's angle on two. On three it is a mere speck."""
    ab, bc, ca = _on_edge(place, within, a, b), _on_edge(place, within, b, c), _on_edge(place, within, c, a)
    if ab + bc + ca != 2:
        return (2 * np.pi, np.pi, 0.0, 0.0)[ab + bc + ca]
    corner, one, other = (a, b, c) if not bc else (b, c, a) if not ca else (c, a, b)
    return np.arccos(min(max(dot(unit(minus(one, corner)), unit(minus(other, corner))), -1.0), 1.0))


@inlined
def _on_edge(place: Vector, within: float, start: Vector, end: Vector) -> int:
    offset, edge = minus(place, start), minus(end, start)
    return int(square(minus(offset, edge, min(max(dot(offset, edge) / max(square(edge), TINY), 0.0), 1.0))) <= within)
