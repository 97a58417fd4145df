"""What generated shapes are built from."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from pcfix.geometry.extent import in_unit_sphere
from pcfix.training.files import Split

Maker = Callable[[Generator], np.ndarray]


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def sheet(grid: np.ndarray) -> np.ndarray:
    """The triangles of a (rows, columns, 3) grid of corners."""
    a, b, c, d = grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]
    return np.r_[np.stack([a, b, c], 2), np.stack([a, c, d], 2)].reshape(-1, 3, 3)


def revolved(profile: ArrayLike, sides: int = 20) -> np.ndarray:
    """A solid of revolution from (radius, height) pairs. With 4 sides, its section is a square of half-side radius."""
    radius, height = np.array(profile, float).T[..., None]
    angle = (np.arange(sides + 1) + 0.5) * 2 * np.pi / sides
    radius = radius / np.cos(np.pi / sides)
    return sheet(np.stack(np.broadcast_arrays(radius * np.cos(angle), radius * np.sin(angle), height), -1))


def block(size: ArrayLike, at: ArrayLike = (0, 0, 0), sides: int = 4) -> np.ndarray:
    """A box, or a cylinder if it has many sides, whose underside is centred on `at`."""
    return revolved([(0, 0), (0.5, 0), (0.5, 1), (0, 1)], sides) * np.asarray(size) + np.asarray(at)


def generate(makers: Sequence[Maker], count: int, held_out: float) -> Split[tuple[np.ndarray, np.ndarray]]:
    """`count` meshes in the unit sphere, as vertices and triangles. They are the same in every run."""
    meshes = []
    for number in range(count):
        corners = makers[number % len(makers)](np.random.default_rng([number, 2])).reshape(-1, 3)
        meshes.append((in_unit_sphere(corners), np.arange(len(corners)).reshape(-1, 3)))
    return Split(meshes[round(held_out * count) :], meshes[: round(held_out * count)])
