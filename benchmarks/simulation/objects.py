"""Single objects as triangle soups, (F, 3, 3), with z up."""

import functools
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

import pcfix
from pcfix.geometry.neighbourhoods import Neighbourhoods

DENSE_BYTES = 4096 * 12


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def sheet(grid):
    """The triangles of a (rows, columns, 3) grid of corners."""
    a, b, c, d = (part.reshape(-1, 3) for part in (grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]))
    return np.concatenate([np.stack([a, b, c], 1), np.stack([a, c, d], 1)])


def turned(profile, sides=20):
    """A solid of revolution from (radius, height) pairs. With 4 sides, its section is a square of half-side radius."""
    radius, height = np.array(profile, float).T[..., None]
    angle = (np.arange(sides + 1) + 0.5) * 2 * np.pi / sides
    radius = radius / np.cos(np.pi / sides)
    return sheet(np.stack(np.broadcast_arrays(radius * np.cos(angle), radius * np.sin(angle), height), -1))


def block(size, at=(0, 0, 0), sides=4):
    """A box, or a cylinder if it has many sides, whose underside is centred on `at`."""
    return turned([(0, 0), (0.5, 0), (0.5, 1), (0, 1)], sides) * size + at


def standing(soup, size, rng, at=(0, 0, 0)):
    """Scaled so that its longest side is `size`, turned about z at random, and stood on `at`."""
    low, high = soup.min((0, 1)), soup.max((0, 1))
    turn = Rotation.from_euler("z", rng.choice([0, np.pi / 2, rng.uniform(0, 7)])).as_matrix()
    return (soup - [*(low + high)[:2] / 2, low[2]]) * (size / (high - low).max()) @ turn + at


def table(rng):
    width, depth, height = 1, rng.uniform(0.3, 1), log_uniform(rng, 0.2, 1.3)
    top, leg = log_uniform(rng, 0.005, 0.08), log_uniform(rng, 0.02, 0.12)
    sides, inset, kind = rng.choice([4, 4, 24]), rng.uniform(0.4, 1), rng.integers(6)
    x, y = np.array([width - leg, depth - leg]) / 2 * inset * (1 if sides == 4 else 0.7)
    parts = [block((width, depth, top), (0, 0, height), sides)]
    if kind == 0:
        foot = rng.uniform(0.3, 0.7) * depth
        parts += [block((leg * 1.5, leg * 1.5, height), sides=12), block((foot, foot, top), sides=sides)]
    elif kind == 1:
        parts += [block((leg * rng.choice([0.5, 2]), 2 * y, height), (side * x, 0, 0)) for side in (-1, 1)]
    else:
        parts += [block((leg, leg, height), (i * x, j * y, 0), rng.choice([4, 10])) for i in (-1, 1) for j in (-1, 1)]
    if kind and rng.random() < 0.4:
        apron = rng.uniform(0.05, 0.25) * height
        parts += [block((2 * x, leg / 2, apron), (0, side * y, height - apron)) for side in (-1, 1)]
        parts += [block((leg / 2, 2 * y, apron), (side * x, 0, height - apron)) for side in (-1, 1)]
    if kind and rng.random() < 0.4:
        parts.append(block((2 * x, rng.choice([2 * y, leg]), top), (0, 0, rng.uniform(0.1, 0.7) * height)))
    if kind > 3:  # a chair or a bench
        parts.append(block((width, leg, rng.uniform(0.6, 1.3) * height), (0, depth / 2, height)))
    return np.concatenate(parts)


def cupboard(rng):
    width, depth, height, board = rng.uniform(0.3, 1.5), rng.uniform(0.2, 0.6), rng.uniform(0.4, 1.5), 0.02
    if rng.random() < 0.4:
        handles = [block((0.1, 0.03, 0.02), (0, depth / 2, z * height)) for z in rng.random(rng.integers(5))]
        return np.concatenate([block((width, depth, height)), *handles])
    parts = [block((width, depth, board), (0, 0, z)) for z in np.linspace(0, height, rng.integers(2, 7))]
    parts += [block((board, depth, height), (x * width / 2, 0, 0)) for x in np.linspace(-1, 1, rng.integers(2, 5))]
    return np.concatenate([*parts, block((width, board, height), (0, -depth / 2, 0))])


def lamp(rng):
    foot, stem, shade, start = rng.uniform(0.05, 0.3), rng.uniform(0.005, 0.04), rng.uniform(0.08, 0.4), rng.random()
    stand = turned([(0, 0), (foot, 0), (foot, 0.03), (stem, 0.04), (stem, 0.9)])
    return np.concatenate([stand, turned([(shade, 0.5 + 0.4 * start), (shade * rng.uniform(0.2, 1), 1)])])


def solid(rng):
    """An ellipsoid, a ring, a cylinder or a vase."""
    along = np.linspace(0, np.pi, 20)
    profile = (
        np.stack([np.sin(along), np.cos(along)], 1),
        np.stack([1 + 0.3 * np.sin(2 * along), 0.3 * np.cos(2 * along)], 1),
        [(0, 0), (1, 0), (1, 2), (0, 2)],
        np.stack([0.6 + 0.3 * np.sin(rng.uniform(1, 3) * along + rng.uniform(0, 7)), along], 1),
    )[rng.integers(4)]
    return turned(profile, 32) * rng.uniform(0.5, 1, 3)


def scales(points):
    """A small square across each point of a cloud, so that rays can hit it."""
    near = Neighbourhoods.of(points, 10)
    normals = near.planes.normals + 1e-3
    u = np.cross(normals, [0.3, 0.5, 0.8])
    u *= (1.1 * near.spacing / np.linalg.norm(u, axis=1))[:, None]
    v = np.cross(normals, u)
    return np.concatenate([np.stack([points - u, points + side * v, points + u], 1) for side in (-1, 1)])


@functools.lru_cache(maxsize=400)
def load(path):
    cloud = pcfix.read(path)
    triangles = cloud.triangles()
    return scales(np.unique(cloud.points, axis=0)) if triangles is None else cloud.points[triangles]


class Objects:
    """Draws from mesh files, from files of whole clouds, and from the generators above."""

    def __init__(self, meshes: list[Path], clouds: list[Path]):
        self.meshes, self.clouds = meshes, clouds

    @classmethod
    def under(cls, meshes: Path, shapes: Path):
        dense = [path for path in sorted(shapes.rglob("*.ply")) if path.stat().st_size > DENSE_BYTES]
        return cls(sorted(meshes.rglob("*.off")), dense)

    def draw(self, rng, files=0.7):
        if rng.random() > files:
            return (table, table, table, cupboard, cupboard, lamp, solid)[rng.integers(7)](rng)
        paths = self.clouds if rng.random() < 0.6 else self.meshes
        return load(paths[rng.integers(len(paths))])
