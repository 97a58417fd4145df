"""Points, boxes and triangles as tuples of floats, for numba kernels to inline."""

import numpy as np

from pcfix.jit import jit

Vector = tuple[float, float, float]

TINY = 1e-200  # stands in for a square of zero
OPTIONS = {"error_model": "numpy", "fastmath": {"nnan", "nsz"}}  # neither flag changes any rounding
inlined = jit(forceinline=True, **OPTIONS)


@inlined
def row_of(vectors: np.ndarray, row: int) -> Vector:
    return vectors[row, 0], vectors[row, 1], vectors[row, 2]


@inlined
def corner_of(shapes: np.ndarray, row: int, corner: int) -> Vector:
    return shapes[row, corner, 0], shapes[row, corner, 1], shapes[row, corner, 2]


@inlined
def box_of(boxes: np.ndarray, node: int) -> tuple[Vector, Vector]:
    return (boxes[node, 0], boxes[node, 1], boxes[node, 2]), (boxes[node, 3], boxes[node, 4], boxes[node, 5])


@inlined
def bounds(a: Vector, b: Vector, c: Vector) -> tuple[Vector, Vector]:
    low = min(a[0], b[0], c[0]), min(a[1], b[1], c[1]), min(a[2], b[2], c[2])
    return low, (max(a[0], b[0], c[0]), max(a[1], b[1], c[1]), max(a[2], b[2], c[2]))


@inlined
def minus(a: Vector, b: Vector, times: float = 1.0) -> Vector:
    return a[0] - times * b[0], a[1] - times * b[1], a[2] - times * b[2]


@inlined
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def square(a: Vector) -> float:
    return dot(a, a)


@inlined
def unit(a: Vector) -> Vector:
    """Of length 1, or zero for a zero vector."""
    factor = 1 / np.sqrt(max(square(a), TINY))
    return a[0] * factor, a[1] * factor, a[2] * factor


@inlined
def from_triangle(offset: Vector, base: Vector, side: Vector) -> Vector:
    """The vector from a triangle's nearest point to `offset`. All three start at one corner; `base` is the longest.

    A sliver's normal is mostly rounding error, so none is used. The nearest point is found as a share of the base and
    a share of the height, and is always a point of the triangle.
    """
    base_square = max(dot(base, base), TINY)
    foot, apex = dot(offset, base) * (1 / base_square), dot(side, base) * (1 / base_square)
    height = minus(side, base, apex)
    height_square, lift = max(dot(height, height), TINY), dot(minus(offset, base, foot), height)
    # The height cuts the triangle into two right ones. Only the one on the point's side matters.
    along, width = (foot, apex) if foot < apex else (1 - foot, 1 - apex)
    beyond = (lift > 0) & ((lift * width > along * height_square) | (lift > height_square))
    on_slope = (along * width * base_square + lift) / (width * width * base_square + height_square)
    rise = min(1.0, max(0.0, on_slope if beyond else lift * (1 / height_square)))
    run = (rise * width if foot < apex else 1 - rise * width) if beyond else min(1.0, max(0.0, foot))
    return minus(minus(offset, base, run), height, rise)
