"""Single objects as triangle soups, (F, 3, 3), with z up."""

import functools
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

import pcfix
from pcfix.geometry.neighbourhoods import Neighbourhoods
from pcfix.simulation.furniture import FURNITURE

DENSE_BYTES = 4096 * 12


def standing(soup, size, rng, at=(0, 0, 0)):
    """Scaled so that its longest side is `size`, turned about z at random, and stood on `at`."""
    low, high = soup.min((0, 1)), soup.max((0, 1))
    turn = Rotation.from_euler("z", rng.choice([0, np.pi / 2, rng.uniform(0, 7)])).as_matrix()
    return (soup - [*(low + high)[:2] / 2, low[2]]) * (size / (high - low).max()) @ turn + at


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
    """Draws from mesh files, from files of whole clouds, and from generated furniture."""

    def __init__(self, meshes: list[Path], clouds: list[Path]):
        self.meshes, self.clouds = meshes, clouds

    @classmethod
    def under(cls, meshes: Path, shapes: Path):
        dense = [path for path in sorted(shapes.rglob("*.ply")) if path.stat().st_size > DENSE_BYTES]
        return cls(sorted(meshes.rglob("*.off")), dense)

    def draw(self, rng, files=0.7):
        if rng.random() > files:
            return FURNITURE[rng.integers(len(FURNITURE))](rng)
        paths = self.clouds if rng.random() < 0.6 else self.meshes
        return load(paths[rng.integers(len(paths))])
