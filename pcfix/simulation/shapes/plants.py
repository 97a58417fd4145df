"""Trees, shrubs and grass, as triangles or as clouds of leaves. z is up, and lengths are in point spacings."""

import numpy as np
from numpy.random import Generator

from pcfix.simulation.shapes.primitives import directions, log_uniform, sticks
from pcfix.simulation.shapes.terrain import Terrain

MOST_LEAVES = 25_000


class Species:
    """A kind of tree or shrub: a round or conical crown of leafy twigs."""

    def __init__(self, rng: Generator, radius: float) -> None:
        self.radius, self.conical = radius, rng.random() < 0.45
        self.depth = rng.uniform(2, 6) if self.conical else rng.uniform(1, 3.2)  # of the crown, in radii
        self.clearance = rng.choice([0, rng.uniform(0, 1.2)]) * self.depth
        self.leaf = min(log_uniform(rng, 0.6, 2), radius / 2)
        self.leaf_cover = log_uniform(rng, 0.6, 7)  # leaf area over the crown's shadow
        self.tuft = min(0.35, log_uniform(rng, 0.7, 6) / radius)
        self.hollow = rng.uniform(0.15, 0.6)

    def grow(self, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        """The crown and the trunk, standing at the origin."""
        radius = self.radius * np.exp(rng.normal(0, 0.3))
        twigs = int(min(rng.uniform(0.6, 2) / self.tuft**1.7 + 5, 600))
        tips = directions(rng, twigs) * rng.random((twigs, 1)) ** self.hollow
        tips[:, 2] = (tips[:, 2] + 1) / 2
        if self.conical:
            tips[:, 2] = tips[:, 2] ** 1.4
            tips[:, :2] *= 1.5 * (1 - tips[:, 2:])
        tips = (tips * [1, 1, self.depth] + [0, 0, self.clearance]) * radius
        roots = tips * [0, 0, 1.1 if self.conical else 0.7]
        count = int(min(self.leaf_cover * np.pi * radius**2 / (0.5 * self.leaf**2), MOST_LEAVES)) + 1
        twig, along = rng.integers(twigs, size=count), rng.random((count, 1)) ** 2 * 0.5
        centres = tips[twig] + along * (roots - tips)[twig] + rng.normal(0, self.tuft * radius * 0.6, (count, 3))
        leaves = centres[:, None] + directions(rng, 3 * count).reshape(-1, 3, 3) * self.leaf
        top = np.array([[0, 0, (self.clearance + 0.9 * self.depth) * radius]])
        crown = np.r_[leaves, sticks(roots, tips, 0.012 * radius, rng)]
        return crown, sticks(np.zeros((1, 3)), top, radius * rng.uniform(0.03, 0.1), rng)


def grass(rng: Generator, terrain: Terrain, reach: float) -> np.ndarray:
    """Blades in tussocks, over a part of the ground or all of it."""
    height, patches = log_uniform(rng, 2.5, 16), rng.integers(3, 150)
    count = int(min(reach**2 * log_uniform(rng, 2, 25) / height, MOST_LEAVES))
    places = rng.uniform(-reach, reach, (patches, 2))[rng.integers(patches, size=count)]
    feet = terrain.stand(places + rng.normal(0, reach * rng.uniform(0.3, 1.5) / patches**0.5, (count, 2)))
    tips = feet + (directions(rng, count) * rng.uniform(0.2, 0.7) + [0, 0, 1]) * height * rng.random((count, 1))
    return np.stack([feet, feet + directions(rng, count) * [1, 1, 0] * rng.uniform(0.3, 1), tips], 1)


def random_crowns(rng: Generator, count: int, size: int) -> np.ndarray:
    """Points (count, size, 3) in balls, cones, boxes or soft clouds of radius about 1, over the origin."""
    form, heading, depth = rng.integers(4), directions(rng, count * size), rng.random((count * size, 1))
    if form == 0:
        points = heading * depth ** rng.uniform(0.2, 0.6)
    elif form == 1:
        height = rng.random(count * size) ** rng.uniform(0.33, 1)
        points = np.c_[heading[:, :2] * depth**0.3 * height[:, None] * 1.3, 1 - 2 * height]
    else:
        points = rng.uniform(-1, 1, heading.shape) if form == 2 else rng.normal(0, 0.5, heading.shape)
    points = (points + np.array([0, 0, 1 + rng.choice([0, rng.uniform(0, 2)])])) * [1, 1, log_uniform(rng, 0.6, 3)]
    return points.reshape(count, size, 3) * np.exp(rng.normal(0, 0.25, (count, 1, 1)))
