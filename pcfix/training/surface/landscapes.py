"""Generated places, scanned from the air or from the ground. Lengths are in point spacings."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from pcfix.geometry.extent import in_unit_sphere
from pcfix.simulation.shapes import log_uniform
from pcfix.training.surface.things import Species, Terrain, box, directions, grass, house, turned
from pcfix.simulation.sampled_meshes import random_rotation, range_scan

Mesh = tuple[np.ndarray, np.ndarray]
MOST_TRIANGLES = 90_000


class Landscape:
    def __init__(self, rng: Generator, reach: float, slope: float) -> None:
        self.rng, self.terrain = rng, Terrain(rng, reach, slope)
        self.solid, self.leafy = [self.terrain.triangles()], [np.zeros((0, 3, 3))]

    def somewhere(self, share: float = 0.7) -> np.ndarray:
        return self.terrain.stand(self.rng.uniform(-share, share, 2) * self.terrain.reach)

    def build(self, count: int, size: float, meshes: Sequence[Mesh]) -> None:
        """Houses, walls, slabs, posts and objects, square to each other as built things are."""
        rng, angle = self.rng, self.rng.uniform(0, np.pi)
        for _ in range(count):
            kind, extent = rng.random(), size * np.exp(rng.normal(0, 0.5, 3))
            if kind < 0.3:
                thing = house(rng, extent * [1, 1, 0.6])
            elif kind < 0.8:
                thing = box(extent * np.where(rng.random(3) < 0.35, log_uniform(rng, 0.02, 0.3), 1.3))
                thing[..., 2] += rng.choice([0, 0, size * rng.random()])
            else:
                vertices, triangles = meshes[int(rng.integers(len(meshes)))]
                thing = (
                    (in_unit_sphere(vertices @ random_rotation(rng)) + np.array([0, 0, 0.5]))[triangles] * size * 0.7
                )
            self.solid.append(turned(thing, angle) + self.somewhere())

    def plant(self, radius: float, cover: float) -> None:
        """Plants of one species, in groves or everywhere, whose crowns shade `cover` of the ground."""
        rng, reach = self.rng, self.terrain.reach
        species, count = Species(rng, radius), int(min(cover * 4 * reach**2 / (np.pi * radius**2), 1500)) + 1
        grown = [species.grow(rng) for _ in range(min(count, 4))]
        groves = np.array([self.somewhere(0.55)[:2] for _ in range(rng.integers(1, 9))])
        places = groves[rng.integers(len(groves), size=count)] + rng.normal(0, reach * 0.2, (count, 2))
        places = rng.uniform(-reach, reach, (count, 2)) * 0.8 if count > 3 and rng.random() < 0.6 else places
        budget = MOST_TRIANGLES
        for index, foot in enumerate(self.terrain.stand(places[np.argsort(np.square(places).sum(1))])):
            crown, trunk = grown[index % len(grown)]
            stretch = np.exp(rng.normal(0, 0.2) + rng.normal(0, 0.1, 3))
            self.leafy.append(crown * stretch + foot)
            self.solid.append(trunk * stretch + foot)
            if (budget := budget - len(crown)) < 0:
                break

    def scan(self, views: np.ndarray, distance: float, stretch: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Points, the rays that met them, and whether each is foliage. Each view is from `distance` scene radii."""
        corners = np.concatenate([*self.solid, *self.leafy]).reshape(-1, 3)
        radius = np.sqrt(np.einsum("ij,ij->i", corners, corners).max())
        triangles, solid = np.arange(len(corners)).reshape(-1, 3), sum(map(len, self.solid))
        side, found = 2 * radius / len(views) ** 0.5 * distance / np.sqrt(distance**2 - 1), []
        for view in views:
            across = np.cross(view, directions(self.rng, 1)[0] * 0.2 + [0, 0, 1])
            axes = np.stack([across, np.cross(across, view), -view])
            axes /= np.linalg.norm(axes, axis=1, keepdims=True)
            seen = corners @ (axes.T / radius)
            points, faces = range_scan(seen, triangles, int(side * stretch), int(side / stretch), distance)
            rays = points / np.linalg.norm(points, axis=1, keepdims=True)
            found.append(((points - [0, 0, distance]) @ axes * radius, rays @ axes, faces >= solid))
        points, rays, foliage = map(np.concatenate, zip(*found, strict=True))
        return points, rays, foliage


def from_the_air(rng: Generator, meshes: Sequence[Mesh]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Several nearly vertical views stand for overlapping strips, and for the later returns of a pulse."""
    land = Landscape(rng, 55, log_uniform(rng, 0.02, 0.3))
    if rng.random() < 0.4:
        land.build(int(rng.integers(1, 14)), log_uniform(rng, 8, 35), meshes)
    for _ in range(rng.choice(4, p=[0.1, 0.4, 0.35, 0.15])):
        land.plant(log_uniform(rng, 0.9, 12), log_uniform(rng, 0.04, 2))
    views = directions(rng, int(rng.integers(1, 6))) * rng.uniform(0.02, 0.35) + [0, 0, 1]
    return land.scan(views, 10, log_uniform(rng, 1, 1.8))


def from_the_ground(rng: Generator, meshes: Sequence[Mesh]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A room, street or garden. Some scanners' lines are much further apart than the points along them."""
    land, green = Landscape(rng, 65, rng.choice([0, log_uniform(rng, 0.01, 0.25)])), rng.random() < 0.55
    if not green or rng.random() < 0.5:
        land.build(int(rng.integers(2, 9 if green else 30)), log_uniform(rng, 10, 55), meshes)
    if green and rng.random() < 0.3:
        land.leafy.append(grass(rng, land.terrain, 40))
    if green:
        land.plant(log_uniform(rng, 2.5, 32), log_uniform(rng, 0.01, 0.8))
    if green and rng.random() < 0.1:
        land.solid[0] = land.solid[0][:1]  # plants cut out of their scan
    views = directions(rng, rng.choice([1, 1, 1, 2, 3, 6]))
    views[:, 2] = np.abs(views[:, 2]) * rng.uniform(0.2, 1) + 0.05
    return land.scan(views, log_uniform(rng, 1.03, 3), rng.choice([1, log_uniform(rng, 1, 3.5)]))
