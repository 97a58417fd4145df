"""Furniture and household things."""

import numpy as np
from numpy.random import Generator

from pcfix.simulation.shapes.primitives import block, log_uniform, revolved


def table(rng: Generator) -> np.ndarray:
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


def cupboard(rng: Generator) -> np.ndarray:
    width, depth, height, board = rng.uniform(0.3, 1.5), rng.uniform(0.2, 0.6), rng.uniform(0.4, 1.5), 0.02
    if rng.random() < 0.4:
        handles = [block((0.1, 0.03, 0.02), (0, depth / 2, z * height)) for z in rng.random(rng.integers(5))]
        return np.concatenate([block((width, depth, height)), *handles])
    parts = [block((width, depth, board), (0, 0, z)) for z in np.linspace(0, height, rng.integers(2, 7))]
    parts += [block((board, depth, height), (x * width / 2, 0, 0)) for x in np.linspace(-1, 1, rng.integers(2, 5))]
    return np.concatenate([*parts, block((width, board, height), (0, -depth / 2, 0))])


def solid(rng: Generator) -> np.ndarray:
    """An ellipsoid, a ring, a cylinder or a vase."""
    along = np.linspace(0, np.pi, 20)
    profile = (
        np.stack([np.sin(along), np.cos(along)], 1),
        np.stack([1 + 0.3 * np.sin(2 * along), 0.3 * np.cos(2 * along)], 1),
        [(0, 0), (1, 0), (1, 2), (0, 2)],
        np.stack([0.6 + 0.3 * np.sin(rng.uniform(1, 3) * along + rng.uniform(0, 7)), along], 1),
    )[rng.integers(4)]
    return revolved(profile, 32) * rng.uniform(0.5, 1, 3)
