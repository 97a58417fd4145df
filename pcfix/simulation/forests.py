"""Woodland as a sparse aerial LiDAR sees it: so few returns a tree that the canopy resembles a noisy surface."""

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from pcfix.simulation.returns import Material, Returns
from pcfix.simulation.shapes.primitives import log_uniform
from pcfix.simulation.shapes.terrain import Terrain

REACH = 42


def sparse_forest(rng: Generator) -> Returns:
    """Lengths are in pulse spacings."""
    terrain, pulses = Terrain(rng, REACH, log_uniform(rng, 0.02, 0.4)), _pulses(rng)
    top = _canopy(rng, pulses)
    if rng.random() < 0.5:  # undergrowth
        top = np.maximum(top, _canopy(rng, pulses) * rng.uniform(0.1, 0.4))
    going, heights = np.ones(len(pulses), bool), top.copy()
    openness, depth, through = rng.uniform(0, 0.4), log_uniform(rng, 0.08, 0.7), rng.choice([0, rng.uniform(0.2, 0.8)])
    lean, found = np.r_[rng.normal(0, 0.12, 2), 1], []
    for _ in range(4):
        heights = (heights - rng.exponential(depth, len(top)) * top) * (rng.random(len(top)) > openness)
        heights = heights.clip(0)
        found.append((terrain.stand(pulses[going]) + heights[going, None] * lean, heights[going] > 0.25))
        going &= (heights > 1) & (rng.random(len(top)) < through)
        heights -= rng.uniform(0.5, 2.5)  # the sensor is blind for a moment
    points, foliage = map(np.concatenate, zip(*found, strict=True))
    returns = Returns.placed(points, Material.SOLID)
    return returns._replace(materials=np.where(foliage, Material.FOLIAGE, Material.SOLID))


def _pulses(rng: Generator) -> np.ndarray:
    """Scan lines, from neat to as good as random."""
    stretch = log_uniform(rng, 1, 1.8)
    lines = np.meshgrid(np.arange(-REACH, REACH, stretch), np.arange(-REACH, REACH, 1 / stretch))
    grid = np.stack(lines, -1).reshape(-1, 2)
    return grid + rng.normal(0, log_uniform(rng, 0.1, 2), grid.shape)


def _canopy(rng: Generator, places: np.ndarray) -> np.ndarray:
    """The height of the highest crown over each place, or 0."""
    radius = log_uniform(rng, 0.8, 4.5)
    count = int(log_uniform(rng, 0.3, 4) * (2 * REACH) ** 2 / (np.pi * radius**2)) + 4
    stems = rng.uniform(-REACH, REACH, (count, 2))
    vigour = Terrain(rng, REACH, 1).stand(stems)[:, 2]  # stands and clearings
    vigour = (1 + rng.uniform(0, 0.8) * vigour / vigour.std()).clip(0, 1.6) * np.exp(rng.normal(0, 0.3, count))
    distances, trees = KDTree(stems).query(places, 4)
    out = distances / (radius * vigour[trees] ** 0.5 + 1e-6)
    profile = (1 - rng.uniform(0.3, 0.9) * out ** rng.uniform(1, 2.5)) * (out < 1)
    return (profile * vigour[trees]).max(1) * radius * log_uniform(rng, 1.8, 8)
