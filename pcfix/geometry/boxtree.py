"""A tree of bounding boxes over points or triangles, in float64."""

from typing import NamedTuple

import numpy as np

from pcfix.jit import jit


class BoxTree(NamedTuple):
    """Node 0 is the root. Shapes that are close in space are close in `shapes`."""

    shapes: np.ndarray  # (N, 1, 3) points, or (N, 3, 3) triangles whose longest side joins corners 0 and 1
    rows: np.ndarray  # (N,) where each shape stood in the input
    boxes: np.ndarray  # (M, 6) lower and upper corner of each node
    spans: np.ndarray  # (M, 2) a leaf's start and stop in `shapes`, or a branch's first of two children and 0
    depth: int

    @property
    def points(self) -> np.ndarray:
        """(N, 3), of a tree of points."""
        return self.shapes[:, 0]

    def unsorted(self, values: np.ndarray) -> np.ndarray:
        """One value for each of `shapes`, put back in the order of the input."""
        restored = np.empty_like(values)
        restored[self.rows] = values
        return restored


def point_tree(points: np.ndarray) -> BoxTree:
    """`points` is (N, 3), finite and not empty."""
    return _tree(points, np.arange(len(points))[:, None], leaf_size=24)


def triangle_tree(vertices: np.ndarray, triangles: np.ndarray) -> BoxTree:
    """`triangles` is (F, 3), not empty, and holds row numbers of finite `vertices`."""
    return _tree(vertices, triangles, leaf_size=8)


def _tree(vertices: np.ndarray, corners: np.ndarray, leaf_size: int) -> BoxTree:
    # One array type each, or numba would compile again for every layout.
    vertices, corners = np.require(vertices, np.float64, ("C", "W")), np.require(corners, np.int64, ("C", "W"))
    count = len(corners)
    # NumPy allocates, because it asks for huge pages, and only touched pages cost memory.
    centres, shapes = np.empty((count, 4)), np.empty((*corners.shape, 3))
    spans = np.empty((2 * count, 2), np.int64)
    _fill_centres(vertices, corners, centres)
    nodes, depth = _split(centres, spans, leaf_size)
    rows, spans, boxes = centres[:, 3].astype(np.int64), spans[:nodes].copy(), np.empty((nodes, 6))
    _gather(vertices, corners, rows, shapes)
    _fit_boxes(shapes, spans, boxes)
    return BoxTree(shapes, rows, boxes, spans, depth)


@jit()
def _fill_centres(vertices: np.ndarray, corners: np.ndarray, centres: np.ndarray) -> None:
    """Three coordinates and the row number, so that sorting moves them together."""
    for row in range(len(corners)):
        x = y = z = 0.0
        for corner in range(corners.shape[1]):
            vertex = corners[row, corner]
            x, y, z = x + vertices[vertex, 0], y + vertices[vertex, 1], z + vertices[vertex, 2]
        centres[row, 0], centres[row, 1], centres[row, 2], centres[row, 3] = x, y, z, row


@jit()
def _partition(centres: np.ndarray, start: int, stop: int, axis: int, cut: float) -> int:
    """Moves what lies below `cut` to the front. It swaps every time, which is faster than a branch that guesses."""
    front = np.uint64(start)
    for i in range(np.uint64(start), np.uint64(stop)):
        below = centres[i, np.uint64(axis)] < cut
        for column in range(4):
            centres[i, column], centres[front, column] = centres[front, column], centres[i, column]
        front += np.uint64(below)
    return int(np.int64(front))


@jit()
def _split(centres: np.ndarray, spans: np.ndarray, leaf_size: int) -> tuple[int, int]:
    """Halves each cell along its longest side until it is a leaf. Returns the number of nodes and the depth."""
    spans[0, 0], spans[0, 1] = 0, len(centres)
    cells = np.zeros((8192, 6))  # a stack: halving a float64 range ends within 2,100 steps an axis
    pending = np.zeros((len(cells), 2), np.int64)  # node, depth
    top, nodes, deepest = 0, 1, 0
    while top >= 0:
        node, depth = pending[top, 0], pending[top, 1]
        start, stop = spans[node, 0], spans[node, 1]
        deepest = max(deepest, depth)
        if stop - start <= leaf_size:
            top -= 1
            continue
        for shrunk in (False, True):
            axis = 0
            for other in (1, 2):
                if cells[top, 3 + other] - cells[top, other] > cells[top, 3 + axis] - cells[top, axis]:
                    axis = other
            cut = (cells[top, axis] + cells[top, 3 + axis]) / 2
            middle = _partition(centres, start, stop, axis, cut)
            if start < middle < stop or shrunk:
                break
            for side in range(3):  # one half is empty: shrink the cell to what it holds
                low = high = centres[start, side]
                for i in range(start, stop):
                    low, high = min(low, centres[i, side]), max(high, centres[i, side])
                cells[top, side], cells[top, 3 + side] = low, high
        if not start < middle < stop:  # the centres coincide
            middle = (start + stop) // 2
        spans[node, 0], spans[node, 1] = nodes, 0
        spans[nodes, 0], spans[nodes, 1], spans[nodes + 1, 0], spans[nodes + 1, 1] = start, middle, middle, stop
        for side in range(6):
            cells[top + 1, side] = cells[top, side]
        cells[top, axis], cells[top + 1, 3 + axis] = cut, cut
        pending[top, 0], pending[top + 1, 0] = nodes + 1, nodes
        pending[top, 1] = pending[top + 1, 1] = depth + 1
        top, nodes = top + 1, nodes + 2
    return nodes, deepest


@jit()
def _gather(vertices: np.ndarray, corners: np.ndarray, rows: np.ndarray, shapes: np.ndarray) -> None:
    count = corners.shape[1]
    for i in range(len(rows)):
        for corner in range(count):
            for axis in range(3):
                shapes[i, corner, axis] = vertices[corners[rows[i], corner], axis]
    if count == 1:
        return
    for i in range(len(rows)):
        ab = bc = ca = 0.0
        for axis in range(3):
            a, b, c = shapes[i, 0, axis], shapes[i, 1, axis], shapes[i, 2, axis]
            ab, bc, ca = ab + (a - b) ** 2, bc + (b - c) ** 2, ca + (c - a) ** 2
        apex = 2 if ab >= max(bc, ca) else 0 if bc >= ca else 1
        for axis in range(3):
            shapes[i, apex, axis], shapes[i, 2, axis] = shapes[i, 2, axis], shapes[i, apex, axis]


@jit()
def _fit_boxes(shapes: np.ndarray, spans: np.ndarray, boxes: np.ndarray) -> None:
    corners, count = shapes.reshape(-1, 3), shapes.shape[1]
    for node in range(len(spans) - 1, -1, -1):  # children come after their parent
        first, stop = spans[node, 0], spans[node, 1]
        for axis in range(3):
            if stop == 0:
                low = min(boxes[first, axis], boxes[first + 1, axis])
                high = max(boxes[first, 3 + axis], boxes[first + 1, 3 + axis])
            else:
                low, high = np.inf, -np.inf
                for i in range(first * count, stop * count):
                    low, high = min(low, corners[i, axis]), max(high, corners[i, axis])
            boxes[node, axis], boxes[node, 3 + axis] = low, high
