"""What generated shapes and scenes are built from. A shape is a triangle soup, (F, 3, 3), with z up."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from pcfix.geometry.extent import in_unit_sphere

Maker = Callable[[Generator], np.ndarray]
IndexedMesh = tuple[np.ndarray, np.ndarray]  # vertices (V, 3) and triangles (F, 3)
UP = np.array([0.0, 0.0, 1.0])


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12)


def directions(rng: Generator, count: int) -> np.ndarray:
    return unit(rng.standard_normal((count, 3)))


def random_rotation(rng: Generator) -> np.ndarray:
    return Rotation.from_quat(rng.normal(size=4)).as_matrix()


def turned(points: np.ndarray, angle: float) -> np.ndarray:
    """(..., 3) points turned about z."""
    cos, sin = np.cos(angle), np.sin(angle)
    return points @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])


def indexed(soup: np.ndarray) -> IndexedMesh:
    return soup.reshape(-1, 3), np.arange(soup.size // 3).reshape(-1, 3)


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


def ball() -> np.ndarray:
    down = np.linspace(0, np.pi, 25)
    return revolved(np.c_[np.sin(down), np.cos(down)], 48)


def house(rng: Generator, size: np.ndarray) -> np.ndarray:
    """With a flat, gabled or hipped roof. The walls go on below z = 0, so that it can stand on a slope."""
    roof = block(size * [1.05, 1.05, 0] + UP * size[0] * rng.choice([0, rng.uniform(0.1, 0.6)]))
    roof[..., : rng.integers(1, 3)] *= roof[..., 2:] == 0
    return np.r_[block(size * [1, 1, 2], -UP * size[2]), roof + UP * size[2]]


def sticks(starts: np.ndarray, ends: np.ndarray, radius: float, rng: Generator) -> np.ndarray:
    """Tapering three-sided rods."""
    across = radius * unit(np.cross(ends - starts, directions(rng, len(starts))))
    other = radius * unit(np.cross(ends - starts, across))
    feet = [starts + np.cos(angle) * across + np.sin(angle) * other for angle in (0, 2.1, 4.2)]
    return np.concatenate([np.stack([feet[i], feet[i - 1], ends], 1) for i in range(3)])


def generate(makers: Sequence[Maker], count: int) -> list[IndexedMesh]:
    """`count` meshes in the unit sphere, from the makers in turn. They are the same in every run."""
    soups = (makers[number % len(makers)](np.random.default_rng([number, 2])) for number in range(count))
    return [(in_unit_sphere(corners), triangles) for corners, triangles in map(indexed, soups)]
