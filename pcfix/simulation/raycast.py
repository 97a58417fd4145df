"""Where rays meet triangles, and where they end in the crowns of trees."""

import numpy as np

from pcfix.geometry.boxtree import triangle_tree
from pcfix.jit import jit
from pcfix.simulation.shapes.primitives import indexed


class RayCaster:
    def __init__(self, soup: np.ndarray) -> None:
        self.tree = triangle_tree(*indexed(soup))

    def cast(self, origins: np.ndarray, rays: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For (N, 3) rays from one origin or N: the way to the first hit, in ray lengths, and its row of the soup.

        The way is infinite where a ray meets nothing.
        """
        origins = np.array(np.broadcast_to(origins, rays.shape), float, order="C")
        depths, hits = np.full(len(rays), np.inf), np.zeros(len(rays), np.int64)
        tree = self.tree
        _cast(tree.shapes, tree.boxes, tree.spans, tree.depth, origins, np.array(rays, float, order="C"), depths, hits)
        return depths, tree.rows[hits]


@jit(error_model="numpy")
def _cast(
    shapes: np.ndarray,
    boxes: np.ndarray,
    spans: np.ndarray,
    levels: int,
    origins: np.ndarray,
    rays: np.ndarray,
    depths: np.ndarray,
    hits: np.ndarray,
) -> None:
    pending = np.zeros(levels + 2, np.int64)
    for i in range(len(rays)):
        origin, ray = _vector(origins[i]), _vector(rays[i])
        inverse = 1 / (ray[0] + 1e-30), 1 / (ray[1] + 1e-30), 1 / (ray[2] + 1e-30)
        pending[0], top = 0, 0
        while top >= 0:
            node, top = pending[top], top - 1
            enters, leaves = 0.0, depths[i]
            for axis in range(3):
                low = (boxes[node, axis] - 1e-9 - origin[axis]) * inverse[axis]
                high = (boxes[node, 3 + axis] + 1e-9 - origin[axis]) * inverse[axis]
                enters, leaves = max(enters, min(low, high)), min(leaves, max(low, high))
            if enters > leaves:
                continue
            first, stop = spans[node, 0], spans[node, 1]
            if stop == 0:
                pending[top + 1], pending[top + 2], top = first, first + 1, top + 2
            for row in range(first, stop):
                depth = _depth_of(shapes[row], origin, ray)
                if 0 < depth < depths[i]:
                    depths[i], hits[i] = depth, row


@jit(error_model="numpy")
def _depth_of(corners: np.ndarray, origin: tuple, ray: tuple) -> float:
    """Möller and Trumbore's test. A miss gives -1."""
    a = _vector(corners[0])
    ab, ac, away = _minus(_vector(corners[1]), a), _minus(_vector(corners[2]), a), _minus(origin, a)
    p, q = _cross(ray, ac), _cross(away, ab)
    inverse = 1 / _dot(ab, p)
    u, v = _dot(away, p) * inverse, _dot(ray, q) * inverse
    return _dot(ac, q) * inverse if u >= -1e-9 and v >= -1e-9 and u + v <= 1 + 1e-9 else -1.0


@jit()
def _vector(row: np.ndarray) -> tuple:
    return row[0], row[1], row[2]


@jit()
def _minus(a: tuple, b: tuple) -> tuple:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@jit()
def _dot(a: tuple, b: tuple) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@jit()
def _cross(a: tuple, b: tuple) -> tuple:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@jit()
def stop_in_crowns(crowns: np.ndarray, origins: np.ndarray, rays: np.ndarray, free_paths: np.ndarray) -> np.ndarray:
    """How far each unit ray goes before a leaf stops it, or infinity.

    crowns: (C, 6), the centres and half-axes of ellipsoids; free_paths: (N,), how far a ray gets within one.
    """
    depths = np.full(len(rays), np.inf)
    for i in range(len(rays)):
        for crown in crowns:
            a, b, c = 0.0, 0.0, -1.0
            for axis in range(3):
                start, step = (origins[i, axis] - crown[axis]) / crown[3 + axis], rays[i, axis] / crown[3 + axis]
                a, b, c = a + step * step, b + start * step, c + start * start
            half = np.sqrt(max(b * b - a * c, 0.0)) / a  # of the chord
            if b < 0 and free_paths[i] < 2 * half:
                depths[i] = min(depths[i], -b / a - half + free_paths[i])
    return depths
