"""Clouds whose true surface is known."""

from typing import NamedTuple

import numpy as np


def rms(values):
    return float(np.sqrt(np.mean(np.square(values))))


class Sampled(NamedTuple):
    points: np.ndarray
    spacing: float
    distance: object  # from points to the surface

    def noisy(self, spacings, repeats=1, seed=1):
        points = np.tile(self.points, (repeats, 1))
        return points + np.random.default_rng(seed).normal(0, spacings * self.spacing, points.shape)

    def left(self, after, before):
        """The share of the noise that is left."""
        return rms(self.distance(after)) / rms(self.distance(before))


def sphere(count, seed=0):
    points = np.random.default_rng(seed).normal(size=(count, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    return Sampled(points, np.sqrt(4 * np.pi / count), lambda at: np.linalg.norm(at, axis=1) - 1)


def cube(count, seed=0):
    def distance(at):
        beyond = np.abs(at) - 1
        return np.linalg.norm(beyond.clip(0), axis=1) + beyond.max(1).clip(max=0)

    rng = np.random.default_rng(seed)
    points = rng.uniform(-1, 1, (count, 3))
    points[np.arange(count), rng.integers(3, size=count)] = rng.choice([-1, 1], count)
    return Sampled(points, np.sqrt(24 / count), distance)


def woodland(side=90, trees=25, seed=0):
    """Ground of one point a square metre under round crowns, and which points are leaves."""
    rng = np.random.default_rng(seed)
    ground = np.c_[rng.uniform(0, side, (side**2, 2)), rng.normal(0, 0.05, side**2)]
    crowns = sphere(trees * 250, seed).points.reshape(trees, -1, 3) * rng.random((trees, 250, 1)) ** 0.4 * [4, 4, 6]
    leaves = (crowns + np.c_[rng.uniform(8, side - 8, (trees, 2)), rng.uniform(6, 12, trees)][:, None]).reshape(-1, 3)
    return np.r_[ground, leaves], np.arange(len(ground) + len(leaves)) >= len(ground)


def is_closed(triangles):
    """Whether each edge of a mesh is used once in each direction."""
    edges = np.stack([triangles, np.roll(triangles, -1, 1)], 2).reshape(-1, 2).astype(np.int64)
    forward, backward = np.sort(edges @ [1 << 32, 1]), np.sort(edges @ [1, 1 << 32])
    return np.array_equal(forward, backward) and bool(np.diff(forward).all())


def volume_of(mesh):
    """Positive if its faces are turned outward."""
    return np.linalg.det((mesh.points - mesh.points[0])[mesh.triangles()]).sum() / 6
