"""Simulated scans in which every point's kind is known. Lengths are in point spacings."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from pcfix.geometry.distinct import distinct
from pcfix.geometry.extent import in_unit_sphere
from pcfix.geometry.kdtree import KDTree
from pcfix.geometry.sampling import poisson_disk, triangle_normals, uniform
from pcfix.models.denoising.surface import Kind
from pcfix.simulation import foliage, junk, scans
from pcfix.simulation.noise import SimulatedScan
from pcfix.simulation.returns import Material, Returns
from pcfix.simulation.sampled_meshes import rows_around
from pcfix.simulation.shapes.primitives import (
    IndexedMesh,
    ball,
    block,
    directions,
    indexed,
    log_uniform,
    random_rotation,
)

POINTS = 5000
FEWEST_POINTS = 200
CROWDED_NOISE = 4.0  # beyond this the denoiser does better on a quarter of the points
PLAIN_SHAPES = [indexed(block(np.ones(3))), indexed(ball())]
UNSURE = -1  # a label that the loss ignores
CLUTTER = 4  # a real place has lone returns from things this close to its surfaces
RARE = 4  # the weight of junk, and of the thin things and lone returns that are easily taken for it
PLACES: dict[scans.ScanMaker, float] = {
    scans.town: 0.29,
    scans.street: 0.15,
    scans.garden: 0.11,
    scans.forest: 0.1,
    scans.boards: 0.17,
    scans.yard: 0.13,
    scans.orchard: 0.09,
    scans.wall: 0.02,
    foliage.thicket: 0.05,
    foliage.sprays: 0.05,
    foliage.grove: 0.04,
}


class Example(NamedTuple):
    points: np.ndarray  # (N, 3)
    kinds: np.ndarray  # (N,) of Kind, or UNSURE
    weights: np.ndarray  # (N,) in the loss


def random_example(rng: Generator, meshes: Sequence[IndexedMesh]) -> Example:
    scan, kinds = list(MAKERS)[rng.choice(len(MAKERS), p=list(MAKERS.values()))](rng, meshes)
    materials = scan.truth.materials
    kinds = np.select([materials == Material.JUNK, materials != Material.SOLID], [Kind.STRAY, Kind.VOLUME], kinds)
    squared = KDTree(scan.points).query(scan.points, 9)[0][:, -1]
    is_rare = (materials >= Material.THIN) & (np.mean(materials >= Material.THIN) < 0.3)
    is_rare |= squared > 5 * np.median(squared)
    rows = distinct(scan.points)[0]
    rows = rows[KDTree(scan.points[rows]).order]
    points = (scan.points[rows] - np.median(scan.points, axis=0)) @ random_rotation(rng)
    return Example(points, kinds[rows].astype(np.int64), np.where(is_rare, RARE, 1).astype(np.float32)[rows])


def place(rng: Generator, meshes: Sequence[IndexedMesh]) -> tuple[SimulatedScan, np.ndarray]:
    """Surfaces in or just under foliage count as part of it."""
    scan = scans.simulate(scans.ScanRequest(rng, POINTS, meshes), PLACES)
    if rng.random() < 0.15:  # thinned at random, or to one point a voxel
        voxels = np.round(scan.points @ random_rotation(rng) / rng.uniform(0.5, 1.5))
        scan = scan.take(distinct(voxels)[0] if rng.random() < 0.5 else rng.random(len(voxels)) < rng.uniform(0.4, 1))
    for make, chance in (junk.clumps, 0.5), (junk.strays, 0.12):
        if rng.random() < chance:
            scan = junk.with_junk(scan, make(rng, scan), CLUTTER)
    near = KDTree(scan.points).query(scan.points, min(24, len(scan.points)))[1]
    return scan, np.where((scan.truth.materials == Material.FOLIAGE)[near].mean(1) > 0.12, Kind.VOLUME, Kind.SURFACE)


def lone_thing(rng: Generator, meshes: Sequence[IndexedMesh]) -> tuple[SimulatedScan, int]:
    return foliage.lone_thing(scans.ScanRequest(rng, int(log_uniform(rng, FEWEST_POINTS, POINTS)))), Kind.VOLUME


def noisy_object(rng: Generator, meshes: Sequence[IndexedMesh]) -> tuple[SimulatedScan, int]:
    count = int(log_uniform(rng, FEWEST_POINTS, 5000) if rng.random() < 0.2 else log_uniform(rng, 5000, 80_000))
    plain = rng.random() < 0.35
    truth, radius = _sampled(
        rng, PLAIN_SHAPES if plain else meshes, count, rng.choice([1, 2, 3]) * POINTS
    )  # size is no clue
    sigma = log_uniform(rng, 0.4, 1.15 * CROWDED_NOISE) if rng.random() < 0.75 else log_uniform(rng, 0.005, 0.5)
    sigma = min(sigma, radius * (0.13 if plain else 0.04))  # more would drown the shape
    scan = _measured(rng, truth, sigma)
    if rng.random() < 0.15:  # an object's own loose parts lie nearer
        scan = junk.with_junk(scan, junk.clumps(rng, scan, nearest=15))
    if rng.random() < 0.5:
        scan = junk.with_junk(scan, junk.strays(rng, scan))
    return scan, Kind.CROWDED if sigma > CROWDED_NOISE else Kind.SURFACE


def thick_noise(rng: Generator, meshes: Sequence[IndexedMesh]) -> tuple[SimulatedScan, int]:
    """Cut after the noise is added, as a tile is."""
    meshes = PLAIN_SHAPES if rng.random() < 0.35 else meshes
    truth, radius = _sampled(rng, meshes, int(log_uniform(rng, 20_000, 300_000)), 25_000)
    scan = _measured(rng, truth, max(CROWDED_NOISE, min(log_uniform(rng, CROWDED_NOISE, 25), 0.2 * radius)))
    middle = scan.points[rows_around(truth.points, truth.points.mean(0), 1)[0]]
    return scan.take(rows_around(scan.points, middle, 2 * POINTS)), Kind.CROWDED


def stacked_frames(rng: Generator, meshes: Sequence[IndexedMesh]) -> tuple[SimulatedScan, int]:
    """Tighter stacks than these are merged before any model sees them."""
    repeats, sigma = int(log_uniform(rng, 3, 60)), log_uniform(rng, 0.08, 0.4)
    meshes = PLAIN_SHAPES if rng.random() < 0.3 else meshes
    truth, _ = _sampled(rng, meshes, int(log_uniform(rng, 700, 20_000)), POINTS // repeats)
    kind = Kind.CROWDED if repeats >= 8 else UNSURE if repeats >= 4 else Kind.SURFACE
    return _measured(rng, Returns.joined([truth] * repeats), sigma), kind


def _sampled(rng: Generator, meshes: Sequence[IndexedMesh], count: int, most: int) -> tuple[Returns, float]:
    """A patch of a shape that has `count` points, and the shape's radius."""
    vertices, triangles = meshes[int(rng.integers(len(meshes)))]
    vertices = in_unit_sphere(vertices * np.exp(rng.normal(0, 0.15, 3)))
    normals, areas = triangle_normals(vertices, triangles)
    radius, even = (count / areas.sum()) ** 0.5, count < 60_000 and rng.random() < 0.5
    mesh = vertices, triangles
    points, faces = poisson_disk(*mesh, count, rng, 8) if even else uniform(*mesh, count, rng)
    rows = rows_around(points, points[rng.integers(count)], min(most, count))
    return Returns.placed(points[rows] * radius, Material.SOLID, normals[faces[rows]]), radius


def _measured(rng: Generator, truth: Returns, sigma: float) -> SimulatedScan:
    """Gaussian, Laplace or uniform noise: alike in all directions, or mostly along the normals or one line of sight."""
    size, law = truth.points.shape, rng.choice(3, p=[0.75, 0.15, 0.1])
    noise = (
        rng.normal(size=size)
        if law == 0
        else rng.laplace(0, 0.707, size)
        if law == 1
        else rng.uniform(-1.73, 1.73, size)
    )
    if rng.random() < 0.35:
        rays = truth.normals if rng.random() < 0.5 else directions(rng, 1)
        noise = rays * noise[:, :1] + rng.normal(0, max(0, rng.uniform(-0.2, 0.6)), size)
    return SimulatedScan(truth.points + sigma * noise, truth, np.full(len(noise), sigma))


MAKERS: dict[Callable[..., tuple[SimulatedScan, Any]], float] = {
    place: 0.63,
    lone_thing: 0.03,
    noisy_object: 0.24,
    thick_noise: 0.05,
    stacked_frames: 0.05,
}
