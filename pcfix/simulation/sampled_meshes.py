"""Clean points with normals from a mesh, as a scanner or a modelling tool would give them."""

from typing import NamedTuple

import numpy as np

from pcfix.geometry.extent import in_unit_sphere
from pcfix.geometry.sampling import poisson_disk, triangle_normals, uniform
from pcfix.jit import jit
from pcfix.simulation.shapes.primitives import random_rotation


class SampledMesh(NamedTuple):
    points: np.ndarray  # (N, 3), in radii of the whole shape
    normals: np.ndarray  # (N, 3)
    sensor: np.ndarray  # (3,) where a scanner stood, or could have
    scanned: bool


def sample_mesh(vertices: np.ndarray, triangles: np.ndarray, rng: np.random.Generator, fewest: int) -> SampledMesh:
    """The mesh stretched and turned, then scanned (15%), or sampled evenly (72%) or independently (13%).

    It has `fewest` points or more, and up to 17 times as many.
    """
    vertices = in_unit_sphere((vertices * np.exp(rng.normal(0, 0.15, 3))) @ random_rotation(rng))
    normals, kind = triangle_normals(vertices, triangles)[0], rng.random()
    if kind < 0.15:
        side = fewest**0.5 * np.exp(rng.uniform(np.log(2.03), np.log(7.8)))
        stretch = np.sqrt(rng.uniform(1, 8)) if rng.random() < 0.3 else 1
        points, faces = range_scan(vertices, triangles, int(side * stretch), int(side / stretch), rng.uniform(1.3, 5))
        if len(points) >= fewest:
            return SampledMesh(points, normals[faces], np.zeros(3), True)
    count = int(fewest * np.exp(rng.uniform(np.log(1.34), np.log(17))))
    if kind < 0.87:
        points, faces = poisson_disk(vertices, triangles, count, rng, darts=rng.choice([4, 10, 32, 32, 32]))
    else:
        points, faces = uniform(vertices, triangles, count, rng)
    return SampledMesh(points, normals[faces], 4 * random_rotation(rng)[0], False)


def range_scan(
    vertices: np.ndarray, triangles: np.ndarray, width: int, height: int, distance: float
) -> tuple[np.ndarray, np.ndarray]:
    """What a sensor at the origin, looking along +z, sees of a unit-sphere mesh `distance` (over 1) away.

    Returns the points, (N, 3), and the triangle that each lies on, (N,).
    """
    moved, half, size = vertices + np.array([0, 0, distance]), 1 / np.sqrt(distance**2 - 1), np.array([width, height])
    screen = np.c_[(moved[:, :2] / moved[:, 2:] / half + 1) / 2 * size, 1 / moved[:, 2]]
    inverse_depth, seen = _rasterise(screen, np.ascontiguousarray(triangles, np.int64), width, height)
    y, x = np.nonzero(seen >= 0)
    rays = np.c_[(np.c_[x, y] / size * 2 - 1) * half, np.ones(len(x))]
    return rays / inverse_depth[y, x, None], seen[y, x]


def rows_around(points: np.ndarray, centre: np.ndarray, count: int) -> np.ndarray:
    """The `count` rows nearest to `centre`, in no order."""
    offsets = points - centre
    return np.argpartition(np.einsum("ij,ij->i", offsets, offsets), count - 1)[:count]


@jit()
def _rasterise(screen: np.ndarray, triangles: np.ndarray, width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
    inverse_depth, seen = np.zeros((height, width)), np.full((height, width), -1)
    for face in range(len(triangles)):
        ax, ay, az = screen[triangles[face, 0]]
        bx, by, bz = screen[triangles[face, 1]]
        cx, cy, cz = screen[triangles[face, 2]]
        area = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay)
        if area == 0:
            continue
        for y in range(max(0, int(min(ay, by, cy))), min(height, int(max(ay, by, cy)) + 1)):
            for x in range(max(0, int(min(ax, bx, cx))), min(width, int(max(ax, bx, cx)) + 1)):
                u = ((bx - x) * (cy - y) - (cx - x) * (by - y)) / area
                v = ((cx - x) * (ay - y) - (ax - x) * (cy - y)) / area
                z = u * az + v * bz + (1 - u - v) * cz
                if u >= 0 and v >= 0 and u + v <= 1 and z > inverse_depth[y, x]:
                    inverse_depth[y, x], seen[y, x] = z, face
    return inverse_depth, seen
