"""Triangles that cover polygons exactly, concave ones included."""

import numpy as np

from pcfix.jit import jit


def mend_fans(vertices: np.ndarray, counts: np.ndarray, fans: np.ndarray) -> np.ndarray:
    """Given polygons of `counts` corners as `fans` around their first, cuts anew those whose fan leaves the polygon."""
    triangles = np.array(fans, np.int64, order="C")
    _mend(np.require(vertices, np.float64, ("C", "W")), np.maximum(counts.astype(np.int64) - 2, 0), triangles)
    return triangles


@jit()
def _turn(vertices: np.ndarray, a: int, b: int, c: int, across: int) -> float:
    """Twice the signed area of a triangle's shadow along the axis `across`."""
    u, v = (across + 1) % 3, (across + 2) % 3
    ab = vertices[b, u] - vertices[a, u], vertices[b, v] - vertices[a, v]
    return ab[0] * (vertices[c, v] - vertices[a, v]) - ab[1] * (vertices[c, u] - vertices[a, u])


@jit()
def _mend(vertices: np.ndarray, sizes: np.ndarray, triangles: np.ndarray) -> None:
    stop = 0
    for size in sizes:
        fan, stop = triangles[stop : stop + size], stop + size
        across, area, folded = 0, 0.0, False
        for axis in range(3):  # work in the polygon's largest shadow
            total = low = high = 0.0
            for i in range(size):
                turn = _turn(vertices, fan[i, 0], fan[i, 1], fan[i, 2], axis)
                total, low, high = total + turn, min(low, turn), max(high, turn)
            if abs(total) > abs(area):
                across, area, folded = axis, total, low < 0 < high
        if folded:
            _clip_ears(vertices, fan, across, np.sign(area))


@jit()
def _clip_ears(vertices: np.ndarray, fan: np.ndarray, across: int, sign: float) -> None:
    ring = [fan[0, 0], fan[0, 1]]
    for i in range(len(fan)):
        ring.append(fan[i, 2])
    at = 0
    for i in range(len(fan)):
        for _ in range(len(ring)):  # a polygon that crosses itself may have no ear: then any corner will do
            at = (at + 1) % len(ring)
            a, b, c = ring[at - 1], ring[at], ring[(at + 1) % len(ring)]
            if _is_ear(vertices, ring, a, b, c, across, sign):
                break
        fan[i, 0], fan[i, 1], fan[i, 2] = a, b, c
        ring.pop(at)


@jit()
def _is_ear(vertices: np.ndarray, ring: list[int], a: int, b: int, c: int, across: int, sign: float) -> bool:
    if sign * _turn(vertices, a, b, c, across) <= 0:
        return False
    for other in ring:
        ab, bc = sign * _turn(vertices, a, b, other, across), sign * _turn(vertices, b, c, other, across)
        ca = sign * _turn(vertices, c, a, other, across)
        is_corner = (ab == 0) + (bc == 0) + (ca == 0) > 1  # by position: a hole's bridge visits its ends twice
        if min(ab, bc, ca) >= 0 and not is_corner:
            return False
    return True
