"""Plants as many merged scans show them, with no pattern of rays left. Lengths are in point spacings."""

import numpy as np
from numpy.random import Generator

from pcfix.geometry.distinct import distinct
from pcfix.geometry.sampling import triangle_normals, uniform
from pcfix.simulation.noise import SimulatedScan
from pcfix.simulation.returns import Material, Returns
from pcfix.simulation.scans import ScanRequest
from pcfix.simulation.shapes.plants import Species, random_crowns
from pcfix.simulation.shapes.primitives import indexed, log_uniform, turned
from pcfix.simulation.shapes.terrain import Terrain


def thicket(request: ScanRequest) -> SimulatedScan:
    """A large crown, scanned closely from many sides and then thinned, so that twigs and sprays of leaves show."""
    rng = request.rng
    species = Species(rng, log_uniform(rng, 12, 55))
    species.leaf, species.leaf_cover = log_uniform(rng, 0.8, 3.5), log_uniform(rng, 0.5, 4)
    crown, trunk = species.grow(rng)
    mesh = indexed(np.r_[crown, trunk])
    count = int(min(triangle_normals(*mesh)[1].sum() * log_uniform(rng, 0.5, 3), 40_000)) + 1
    points, faces = uniform(*mesh, count, rng)
    return _thinned(_measured(rng, points, faces < len(crown), log_uniform(rng, 0.05, 0.6)), rng.choice([0.1, 1, 1.5]))


def grove(request: ScanRequest) -> SimulatedScan:
    """Filled crowns, on the ground or alone."""
    rng = request.rng
    terrain, radius = Terrain(rng, 50, log_uniform(rng, 0.01, 0.3)), log_uniform(rng, 1.5, 25)
    count = int(min(log_uniform(rng, 0.2, 2) * (30 / radius) ** 2, 400)) + 1
    size = int(min(log_uniform(rng, 0.3, 6) * np.pi * radius**2, 30_000 / count)) + 1
    crowns = random_crowns(rng, count, size) * radius
    leaves = (crowns + terrain.stand(rng.uniform(-40, 40, (count, 1, 2)))).reshape(-1, 3)
    ground = terrain.stand(rng.uniform(-45, 45, (int(8100 * rng.choice([0, 1, 1, 1, rng.uniform(0.1, 1)])), 2)))
    points = np.r_[leaves, ground]
    return _measured(rng, points, np.arange(len(points)) < len(leaves), log_uniform(rng, 0.01, 0.4))


def sprays(request: ScanRequest) -> SimulatedScan:
    """Dense needles, one point a voxel: ragged sheets and streaks with gaps between them."""
    rng = request.rng
    count, size = rng.integers(40, 300), log_uniform(rng, 1, 4)
    groups = rng.normal(0, [14, 14, 25], (rng.integers(4, 20), 3)) * size**0.7
    centres = rng.choice(groups, count) + rng.normal(0, [2, 2, rng.uniform(2, 6)], (count, 3)) * size
    spans = size * np.exp(rng.normal(0, 0.4, (count, 1, 3))) * [rng.uniform(0.2, 0.8), 1, rng.uniform(1, 2.5)]
    needles = turned(rng.normal(size=(count, 24_000 // count, 3)) * spans, rng.uniform(0, 7))
    points = (centres[:, None] + needles)[rng.random(needles.shape[:2]) < rng.random((count, 1))]
    return _thinned(_measured(rng, points, np.ones(len(points), bool), 0.1), rng.uniform(0.8, 1.6))


def lone_thing(request: ScanRequest) -> SimulatedScan:
    """A filled volume or a curve, with no surface to compare it with."""
    rng, count = request.rng, request.points
    if rng.random() < 0.7:
        return _measured(rng, random_crowns(rng, 1, count)[0] * count ** (1 / 3), np.ones(count, bool), 0.01)
    angle = np.linspace(0, log_uniform(rng, 0.1, 25), count)
    points = np.c_[np.cos(angle), np.sin(angle), angle * log_uniform(rng, 0.05, 0.5)] / angle[1]
    return _measured(rng, points, np.ones(count, bool), log_uniform(rng, 0.001, 0.5))


def _measured(rng: Generator, points: np.ndarray, is_leaf: np.ndarray, noise: float) -> SimulatedScan:
    materials = np.where(is_leaf, Material.FOLIAGE, Material.SOLID)
    truth = Returns.placed(points, Material.SOLID)._replace(materials=materials)
    return SimulatedScan(rng.normal(points, noise), truth, np.full(len(points), noise))


def _thinned(scan: SimulatedScan, voxel: float) -> SimulatedScan:
    return scan.take(distinct(np.round(scan.points / voxel))[0])
