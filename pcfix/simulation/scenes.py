"""Generated places, and what a scanner's rays find in them. z is up, and lengths are in point spacings."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from pcfix.geometry.extent import in_unit_sphere
from pcfix.geometry.sampling import triangle_normals
from pcfix.simulation.raycast import RayCaster, stop_in_crowns
from pcfix.simulation.returns import Material, Returns
from pcfix.simulation.scanners import Sweep
from pcfix.simulation.shapes.plants import Species
from pcfix.simulation.shapes.primitives import (
    UP,
    IndexedMesh,
    ball,
    block,
    house,
    indexed,
    log_uniform,
    random_rotation,
    turned,
)
from pcfix.simulation.shapes.terrain import Terrain

MOST_LEAVES = 40_000


class Scene:
    """Ground, and what has been put on it within `reach` of the origin."""

    def __init__(self, rng: Generator, reach: float, slope: float, banks: int = 0) -> None:
        self.rng, self.reach, self.terrain = rng, reach, Terrain(rng, 2 * reach, slope, banks)
        self.solids, self.leaves, self.crowns = [np.zeros((0, 3, 3))], [np.zeros((0, 3, 3))], [np.zeros((0, 6))]

    def somewhere(self, count: int = 1) -> np.ndarray:
        return self.terrain.stand(self.rng.uniform(-0.8, 0.8, (count, 2)) * self.reach)

    def add_houses(self, width: float, cover: float) -> None:
        """Houses about so wide on `cover` of the ground, along streets or scattered."""
        rng, angle, pitch = self.rng, self.rng.uniform(0, np.pi), width / cover**0.5
        line = np.arange(-self.reach, self.reach, pitch) + rng.uniform(0, pitch)
        plots = np.stack(np.meshgrid(line, line, 0), -1).reshape(-1, 3)
        plots = turned(rng.normal(plots, rng.choice([0, 0.3 * pitch])), angle)
        variety, height = rng.uniform(0, 0.45), log_uniform(rng, 0.25, 1.3)
        for foot in self.terrain.stand(plots[:, :2]):
            size = width * np.exp(rng.normal(0, [variety, variety, 0.35])) * [1, 1, height]
            self.solids.append(turned(house(rng, size), angle) + foot)

    def add_structures(self, count: int, size: float, meshes: Sequence[IndexedMesh] = ()) -> None:
        """Boxes, walls, slabs, pipes, posts, balls and the meshes, square to each other as built things are."""
        rng, angle = self.rng, self.rng.uniform(0, np.pi)
        for foot in self.somewhere(count):
            kind, extent = rng.random(), size * np.exp(rng.normal(0, 0.5, 3))
            if kind < 0.6:
                thing = block(extent * np.where(rng.random(3) < 0.35, log_uniform(rng, 0.02, 0.3), 1.3))
            elif kind < 0.82:
                diameter = log_uniform(rng, 0.8, size)
                thing = np.roll(block((diameter, diameter, 3 * extent[2]), sides=40), rng.integers(3), -1)
            elif meshes:
                vertices, triangles = meshes[int(rng.integers(len(meshes)))]
                thing = (in_unit_sphere(vertices @ random_rotation(rng)) + UP / 2)[triangles] * size * 0.7
            else:
                thing = (ball() + UP / 2) * extent / 3
            self.solids.append(turned(thing, angle) + foot + UP * rng.choice([-0.5, -0.5, size * rng.random()]))

    def add_crowns(self, radius: float, cover: float) -> None:
        """Trees or shrubs seen from so far that no leaf shows. They shade `cover` of the ground."""
        rng, feet = self.rng, self._plant_places(radius, cover)
        axes = radius * np.exp(rng.normal(0, 0.3, (len(feet), 1))) * [1, 1, log_uniform(rng, 0.5, 2.5)]
        self.crowns.append(np.c_[feet + UP * axes[:, 2:] * rng.uniform(0, 2.5), axes])

    def add_plants(self, radius: float, cover: float) -> None:
        """The same with every leaf and twig."""
        rng, feet, species = self.rng, self._plant_places(radius, cover), Species(self.rng, radius)
        grown, budget = [species.grow(rng) for _ in feet[:4]], MOST_LEAVES
        for index, foot in enumerate(feet[np.argsort(np.square(feet).sum(1))]):
            crown, trunk = grown[index % len(grown)]
            stretch = np.exp(rng.normal(0, 0.2) + rng.normal(0, 0.1, 3))
            self.leaves.append(crown * stretch + foot)
            self.solids.append(trunk * stretch + foot)
            if (budget := budget - len(crown)) < 0:
                break

    def _plant_places(self, radius: float, cover: float) -> np.ndarray:
        """In groves, or everywhere."""
        rng, count = self.rng, int(min(cover * self.reach**2 / radius**2, 400)) + 1
        if rng.random() < 0.5:
            return self.somewhere(count)
        groves = self.somewhere(int(rng.integers(1, 7)))[:, :2]
        return self.terrain.stand(rng.normal(groves[rng.integers(len(groves), size=count)], 0.2 * self.reach))

    def scan(self, sweeps: Sequence[Sweep]) -> Returns:
        ground, solids = self.terrain.triangles(), np.concatenate(self.solids)
        soup = np.concatenate([ground, solids, *self.leaves])
        origins, rays, lines = map(np.concatenate, zip(*sweeps, strict=True))
        passes = np.repeat(np.arange(len(sweeps)), [len(sweep.rays) for sweep in sweeps])
        depths, faces = RayCaster(soup).cast(origins, rays)
        points = origins + rays * np.nan_to_num(depths, posinf=0)[:, None]
        normals, on_ground = triangle_normals(*indexed(soup[faces]))[0], faces < len(ground)
        places = points[on_ground, :2]  # the ground's triangles only approximate it
        points[on_ground], normals[on_ground] = self.terrain.stand(places), self.terrain.normals(places)
        materials = np.where(faces < len(ground) + len(solids), Material.SOLID, Material.FOLIAGE)
        last = Returns(points, normals, origins, materials, lines, passes)
        if not len(crowns := np.concatenate(self.crowns)):
            return last.take(np.isfinite(depths))
        free_paths = self.rng.exponential(crowns[:, 5].mean() * log_uniform(self.rng, 0.1, 2), len(rays))
        stops = stop_in_crowns(crowns, origins, rays, free_paths)
        stopped, goes_on = stops < depths, self.rng.random(len(rays)) < self.rng.choice([0, self.rng.random()])
        first = last.take(stopped)._replace(points=origins[stopped] + rays[stopped] * stops[stopped, None])
        first.materials[:] = Material.FOLIAGE
        return Returns.joined([first, last.take(np.isfinite(depths) & (goes_on | ~stopped))])
