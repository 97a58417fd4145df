"""Generated scans in which every point's kind is known. Lengths are in point spacings."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from pcfix.geometry.distinct import distinct
from pcfix.geometry.extent import in_unit_sphere
from pcfix.geometry.kdtree import KDTree
from pcfix.geometry.sampling import poisson_disk, triangle_normals, uniform
from pcfix.models.surface import Kind
from pcfix.simulation.shapes import log_uniform
from pcfix.training.surface.forests import sparse_forest
from pcfix.training.surface.landscapes import Mesh, from_the_air, from_the_ground
from pcfix.training.surface.things import (
    Species,
    Terrain,
    ball,
    box,
    directions,
    random_crowns,
    turned,
    wires,
)
from pcfix.simulation.sampled_meshes import random_rotation, rows_around

POINTS = 6000
FEWEST_POINTS = 200
CROWDED_NOISE = 4.0  # beyond this the denoiser does better on a quarter of the points
PLAIN_SHAPES = [(t.reshape(-1, 3), np.arange(t.size // 3).reshape(-1, 3)) for t in (box(np.ones(3)), ball())]
UNSURE = -1  # a label that the loss ignores


class Scene(NamedTuple):
    points: np.ndarray  # (N, 3)
    kinds: np.ndarray  # (N,)


def random_scene(rng: Generator, meshes: Sequence[Mesh]) -> Scene:
    while True:
        points, kinds = list(MAKERS)[rng.choice(len(MAKERS), p=list(MAKERS.values()))](rng, meshes)
        if len(points) >= FEWEST_POINTS:
            rows = distinct(points)[0]
            rows = rows[KDTree(points[rows]).order]
            return Scene((points[rows] - points.mean(0)) @ random_rotation(rng), kinds[rows].astype(np.int64))


def landscape(rng: Generator, meshes: Sequence[Mesh]) -> Scene:
    aerial = rng.random() < 0.35
    points, rays, foliage = (from_the_air if aerial else from_the_ground)(rng, meshes)
    if len(points) < FEWEST_POINTS:
        return Scene(points, foliage)
    sigma = log_uniform(rng, 0.01, 0.25 if aerial else rng.choice([0.4, 1.6]))
    points = points + _noise(rng, rays) * sigma
    points += foliage[:, None] * rng.normal(0, rng.choice([0, rng.uniform(0, 0.8)]), points.shape)  # wind, wide beams
    rows = np.flatnonzero(rng.random(len(points)) < rng.choice([1, 1, rng.uniform(0.4, 1)]))
    if rng.random() < 0.2:  # thinned to one point a voxel, or stored on a coarse grid
        size = rng.uniform(0.4, 1.5)
        cells = np.round(points @ random_rotation(rng) / size)
        rows = rows[distinct(cells[rows])[0]]
        points = cells * size if rng.random() < 0.4 else points
    return _labelled(rng, points[rows], foliage[rows], sigma)


def forest(rng: Generator, meshes: Sequence[Mesh]) -> Scene:
    (points, foliage), sigma = sparse_forest(rng), log_uniform(rng, 0.01, 0.25)
    return _labelled(rng, points + rng.normal(0, sigma, points.shape), foliage, sigma)


def thicket(rng: Generator, meshes: Sequence[Mesh]) -> Scene:
    """A large crown, scanned closely from many sides and then thinned, so that twigs and sprays of leaves show."""
    species, sigma = Species(rng, log_uniform(rng, 12, 55)), log_uniform(rng, 0.05, 0.6)
    species.leaf, species.leaf_cover = log_uniform(rng, 0.8, 3.5), log_uniform(rng, 0.5, 4)
    crown, trunk = species.grow(rng)
    corners = np.r_[crown, trunk].reshape(-1, 3)
    triangles = np.arange(len(corners)).reshape(-1, 3)
    count = int(min(triangle_normals(corners, triangles)[1].sum() * log_uniform(rng, 0.5, 3), 40_000)) + 1
    points, faces = uniform(corners, triangles, count, rng)
    points += rng.normal(0, sigma, points.shape)
    rows = distinct(np.round(points / rng.choice([0.1, 1, 1.5])))[0]
    return _labelled(rng, points[rows], faces[rows] < len(crown), sigma)


def volumes(rng: Generator, meshes: Sequence[Mesh]) -> Scene:
    """Crowns as many merged scans fill them, with no pattern of rays left, on the ground or alone."""
    terrain, radius = Terrain(rng, 50, log_uniform(rng, 0.01, 0.3)), log_uniform(rng, 1.5, 25)
    count = int(min(log_uniform(rng, 0.05, 2) * (30 / radius) ** 2, 400)) + 1
    size = int(min(log_uniform(rng, 0.3, 6) * np.pi * radius**2, 30_000 / count)) + 1
    crowns = random_crowns(rng, count, size) * radius
    leaves = (crowns + terrain.stand(rng.uniform(-40, 40, (count, 1, 2)))).reshape(-1, 3)
    ground = terrain.stand(rng.uniform(-45, 45, (int(8100 * rng.choice([0, 1, 1, 1, rng.uniform(0.1, 1)])), 2)))
    points, sigma = np.r_[leaves, ground], log_uniform(rng, 0.01, 0.4)
    return _labelled(rng, points + rng.normal(0, sigma, points.shape), np.arange(len(points)) < len(leaves), sigma)


def clumps(rng: Generator, meshes: Sequence[Mesh]) -> Scene:
    """Dense sprays of foliage, one point a voxel: ragged sheets and streaks with gaps between them."""
    count, size = rng.integers(40, 300), log_uniform(rng, 1, 4)
    groups = rng.normal(0, [14, 14, 25], (rng.integers(4, 20), 3)) * size**0.7
    centres = (
        groups[rng.integers(len(groups), size=count)] + rng.normal(0, [2, 2, rng.uniform(2, 6)], (count, 3)) * size
    )
    spans = size * np.exp(rng.normal(0, 0.4, (count, 1, 3))) * [rng.uniform(0.2, 0.8), 1, rng.uniform(1, 2.5)]
    sprays = rng.normal(size=(count, 24_000 // count, 3)) * spans @ turned(np.eye(3), rng.uniform(0, 7))
    points = (centres[:, None] + sprays)[rng.random(sprays.shape[:2]) < rng.random((count, 1))]
    points = points[distinct(np.round(points / rng.uniform(0.8, 1.6)))[0]]
    return _labelled(rng, points, np.ones(len(points), bool), 0.1)


def lone_thing(rng: Generator, meshes: Sequence[Mesh]) -> Scene:
    """A filled volume or a curve, with no surface to compare it with."""
    count = int(log_uniform(rng, FEWEST_POINTS, POINTS))
    if rng.random() < 0.7:
        points = random_crowns(rng, 1, count)[0]
    else:
        angle = np.linspace(0, log_uniform(rng, 0.1, 25), count)
        points = np.c_[np.cos(angle), np.sin(angle), angle * log_uniform(rng, 0.05, 0.5)] / angle[1]
        points += rng.normal(0, log_uniform(rng, 0.001, 0.5), points.shape)
    return Scene(points, np.full(count, Kind.VOLUME))


def _labelled(rng: Generator, points: np.ndarray, foliage: np.ndarray, sigma: float) -> Scene:
    """A patch of a landscape, sometimes with wires. Surfaces in or just under the foliage count as part of it."""
    likely = points[foliage] if foliage.any() and rng.random() < 0.5 else points
    middle = likely[np.argmin(np.square(likely - rng.normal(0, 12, 3) - likely.mean(0)).sum(1))]
    rows = rows_around(points, middle, min(POINTS, len(points)))
    points, foliage = points[rows], foliage[rows]
    share = foliage[KDTree(points).query(points, min(24, len(points)))[1]].mean(1)
    kinds = np.where(foliage | (share > 0.12), Kind.VOLUME, Kind.SURFACE)
    if rng.random() < 0.1:
        hung = wires(rng) + middle + [0, 0, rng.uniform(8, 35)]
        points, kinds = np.r_[points, hung + rng.normal(0, sigma, hung.shape)], np.r_[kinds, [Kind.VOLUME] * len(hung)]
    return _with_strays(rng, Scene(points, kinds), Scene(points, kinds), sigma, 0.08)


def noisy_object(rng: Generator, meshes: Sequence[Mesh]) -> Scene:
    count = int(log_uniform(rng, FEWEST_POINTS, 5000) if rng.random() < 0.2 else log_uniform(rng, 5000, 80_000))
    plain = rng.random() < 0.15
    clean, rays, radius = _sampled(rng, PLAIN_SHAPES if plain else meshes, count, POINTS)
    sigma = log_uniform(rng, 0.5, 1.3 * CROWDED_NOISE) if rng.random() < 0.7 else log_uniform(rng, 0.005, 0.5)
    sigma = min(sigma, radius * (0.13 if plain else 0.04))  # more would drown the shape
    kinds = np.full(len(clean), Kind.CROWDED if sigma > CROWDED_NOISE else Kind.SURFACE)
    return _with_strays(rng, Scene(clean + _noise(rng, rays) * sigma, kinds), Scene(clean, kinds), sigma, 0.4)


def thick_noise(rng: Generator, meshes: Sequence[Mesh]) -> Scene:
    """Cut after the noise is added, as a tile is."""
    meshes = PLAIN_SHAPES if rng.random() < 0.35 else meshes
    clean, rays, radius = _sampled(rng, meshes, int(log_uniform(rng, 20_000, 300_000)), 25_000)
    sigma = max(CROWDED_NOISE, min(log_uniform(rng, CROWDED_NOISE, 25), 0.2 * radius))
    points = clean + _noise(rng, rays) * sigma
    rows = rows_around(points, points[np.argmin(np.square(clean - clean.mean(0)).sum(1))], 2 * POINTS)
    scene = Scene(points[rows], np.full(len(rows), Kind.CROWDED))
    return _with_strays(rng, scene, Scene(clean, np.full(len(clean), Kind.CROWDED)), sigma, 0.1)


def stacked_frames(rng: Generator, meshes: Sequence[Mesh]) -> Scene:
    """Tighter stacks than these are merged before any model sees them."""
    repeats, sigma = int(log_uniform(rng, 3, 60)), log_uniform(rng, 0.04, 0.6)
    meshes = PLAIN_SHAPES if rng.random() < 0.3 else meshes
    clean, rays, _ = _sampled(rng, meshes, int(log_uniform(rng, 700, 20_000)), POINTS // repeats)
    clean, rays = np.tile(clean, (repeats, 1)), np.tile(rays, (repeats, 1))
    points = clean + _noise(rng, rays) * sigma
    kind = Kind.CROWDED if repeats >= 8 else UNSURE if repeats >= 4 else Kind.SURFACE
    return Scene(points, np.full(len(points), kind))


def _sampled(rng: Generator, meshes: Sequence[Mesh], count: int, most: int) -> tuple[np.ndarray, np.ndarray, float]:
    """A patch of a shape that has `count` points: its points, the rays of their noise, and the shape's radius."""
    vertices, triangles = meshes[int(rng.integers(len(meshes)))]
    vertices = in_unit_sphere(vertices * np.exp(rng.normal(0, 0.15, 3)))
    normals, areas = triangle_normals(vertices, triangles)
    radius = (count / areas.sum()) ** 0.5
    even = count < 60_000 and rng.random() < 0.5
    points, faces = (
        poisson_disk(vertices, triangles, count, rng, 8) if even else uniform(vertices, triangles, count, rng)
    )
    rows = rows_around(points, points[rng.integers(count)], min(most, count))
    rays = normals[faces[rows]] if rng.random() < 0.5 else np.tile(directions(rng, 1), (len(rows), 1))
    return points[rows] * radius, rays if rng.random() < 0.35 else directions(rng, len(rows)) * 0, radius


def _noise(rng: Generator, rays: np.ndarray) -> np.ndarray:
    """Of variance 1: mostly along the rays, or alike in all directions where they are zero."""
    law = rng.choice(3, p=[0.75, 0.15, 0.1])
    noise = rng.normal(size=rays.shape) if law == 0 else rng.laplace(0, 0.707, rays.shape)
    noise = rng.uniform(-1.73, 1.73, rays.shape) if law == 2 else noise
    if not rays.any():
        return noise
    return rays * noise[:, :1] + rng.normal(0, max(0, rng.uniform(-0.2, 0.6)), rays.shape)


def _with_strays(rng: Generator, scene: Scene, truth: Scene, sigma: float, chance: float) -> Scene:
    """Strays fill the box around the scene, or hover near it. Those that land on the surface are just points."""
    if rng.random() > chance:
        return scene
    clean = truth.points
    count, low, high = int(len(scene.points) * log_uniform(rng, 0.002, 0.12)) + 1, clean.min(0), clean.max(0)
    strays = (low + high) / 2 + rng.uniform(-0.5, 0.5, (count, 3)) * (high - low + rng.uniform(0, 40))
    if rng.random() < 0.3:
        strays = clean[rng.integers(len(clean), size=count)] + rng.normal(0, log_uniform(rng, 4, 40), (count, 3))
    squared, nearest = KDTree(clean).query(strays, 1)
    beside = truth.kinds[nearest[:, 0]]
    far = squared[:, 0] > np.where(beside == Kind.VOLUME, 8, max(4 * sigma, 1.5)) ** 2
    return Scene(np.r_[scene.points, strays], np.r_[scene.kinds, np.where(far, Kind.STRAY, beside)])


MAKERS = {
    landscape: 0.29,
    forest: 0.09,
    thicket: 0.05,
    clumps: 0.05,
    volumes: 0.05,
    lone_thing: 0.04,
    noisy_object: 0.29,
    thick_noise: 0.07,
    stacked_frames: 0.07,
}
