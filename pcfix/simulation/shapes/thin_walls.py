"""Shells, plates, ribs and lattices: where a denoiser errs most, because two surfaces lie within the noise."""

from functools import partial

import numpy as np
from numpy.random import Generator

from pcfix.simulation.shapes.primitives import log_uniform, revolved, sheet

PIECES = 4  # of each bay, so that it can bend


def shell(rng: Generator) -> np.ndarray:
    """A vase, a bowl or a pipe, with a wall of one thickness."""
    along = np.linspace(0, 1, 24)
    radius = rng.uniform(0.4, 0.8) + rng.uniform(0, 0.3) * np.sin(rng.uniform(2, 9) * along + rng.uniform(0, 7))
    outer = np.c_[radius, along * log_uniform(rng, 0.4, 2.5)]
    slope = np.gradient(outer, axis=0)
    inner = outer - log_uniform(rng, 0.015, 0.09) * slope[:, ::-1] * [1, -1] / np.hypot(*slope.T)[:, None]
    return revolved(np.r_[outer, inner[::-1], outer[:1]], int(rng.choice([4, 6, 40, 40])))


def plate(rng: Generator) -> np.ndarray:
    """Wavy, and thinner towards its edge or not."""
    flat = np.stack(np.meshgrid(*[np.linspace(-1, 1, 26)] * 2), -1)
    inside = np.abs(flat).max(-1) < 1
    middle = np.sin(flat @ rng.normal(0, 2, (2, 4)) + rng.uniform(0, 7, 4)) @ rng.normal(0, 0.12, 4)
    half = log_uniform(rng, 0.008, 0.06) * inside * (1 - np.square(flat)).prod(-1) ** rng.choice([0, 0.5])
    flat = flat.clip(-0.92, 0.92) * [1, rng.uniform(0.4, 1)]  # the outermost cells become the plate's edge
    return np.concatenate([sheet(np.dstack([flat, middle + side * half])) for side in (-1, 1)])


def framework(rng: Generator, walls: float, struts: float) -> np.ndarray:
    """Bays of a grid with those shares of the walls between them, and of the struts along them. Half are bent."""
    bays, thickness = rng.integers(1, 5, 3), log_uniform(rng, 0.03, 0.25)
    # Along each axis, thin layers and bays take turns. A wall is thin in one axis, and a strut in two.
    thin = (np.indices(tuple(2 * bays + 1)) % 2 == 0).sum(0)
    solid = rng.random(thin.shape) < np.array([0, walls, struts, 0])[thin]
    solid[..., 0] |= rng.random() < walls + 0.2 or not solid.any()
    for axis in 0, 1, 2:  # walls and struts get their edges and joints
        layers = np.moveaxis(solid, axis, 0)
        layers[:-1:2] |= layers[1::2]
        layers[2::2] |= layers[1::2]
    lines = []
    for axis, count in enumerate(bays):
        is_bay = np.arange(2 * count + 1) % 2 == 1
        sizes = np.where(is_bay, np.exp(rng.normal(0, 0.5, len(is_bay))) / PIECES, thickness)
        lines.append(np.r_[0, sizes.repeat(np.where(is_bay, PIECES, 1)).cumsum()])
        solid = solid.repeat(np.where(is_bay, PIECES, 1), axis)
    soup = _skin(solid, lines)
    if rng.random() < 0.5:
        (x, y, z), bend = np.moveaxis(soup, -1, 0), rng.uniform(0.5, 0.6 * bays[0] + 1) / lines[0][-1]
        soup = np.stack([(z + 0.7 / bend) * np.sin(bend * x), y, (z + 0.7 / bend) * np.cos(bend * x)], -1)
    return soup


def _skin(solid: np.ndarray, lines: list[np.ndarray]) -> np.ndarray:
    """The faces between solid cells and empty ones."""
    square, parts = np.array([[0, 0, 0], [0, 1, 0], [0, 1, 1], [0, 0, 0], [0, 1, 1], [0, 0, 1]]), []
    for axis in 0, 1, 2:
        corners = np.argwhere(np.diff(solid, axis=axis, prepend=False, append=False))[:, None] + np.roll(
            square, axis, 1
        )
        parts.append(np.stack([line[corners[..., i]] for i, line in enumerate(lines)], -1))
    return np.concatenate(parts).reshape(-1, 3, 3)


THIN_WALLS = (
    shell,
    plate,
    partial(framework, walls=0.5, struts=0),
    partial(framework, walls=0.2, struts=0.3),
    partial(framework, walls=0, struts=0.8),
)
