"""Returns from nothing: birds, low noise, rain, floaters and mixed pixels. Lengths are in point spacings."""

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from pcfix.simulation.noise import SimulatedScan
from pcfix.simulation.returns import Material, Returns
from pcfix.simulation.shapes.primitives import directions, log_uniform, random_rotation, unit


def strays(rng: Generator, scan: SimulatedScan) -> np.ndarray:
    """Single points that fill the box around the scan, hover near it, or fall as rain in one place."""
    points, kind = scan.points, rng.random()
    count, low, high = int(len(points) * log_uniform(rng, 0.002, 0.1)) + 1, points.min(0), points.max(0)
    if kind < 0.25:
        return rng.normal(rng.choice(points, count), log_uniform(rng, 4, 60))
    if kind < 0.35:
        return rng.normal(rng.choice(points) + directions(rng, 1) * 40, log_uniform(rng, 12, 40), (count, 3))
    return (low + high) / 2 + rng.uniform(-0.5, 0.5, (count, 3)) * (high - low + rng.uniform(0, 40))


def clumps(rng: Generator, scan: SimulatedScan, nearest: float = 5) -> np.ndarray:
    """Flocks, multipath echoes and photogrammetry's floaters: groups that are small beside their gap to the rest."""
    groups, tree = [np.zeros((0, 3))], KDTree(scan.points)
    flock = rng.choice([0, rng.uniform(35, 130)])  # the height of many groups that fly together, if they do
    for row in rng.integers(len(scan.points), size=rng.integers(2, 22 if flock else 14)):
        size, gap = int(log_uniform(rng, 1, 60)), log_uniform(rng, nearest, rng.choice([25, 250]))
        gap = flock * rng.uniform(0.7, 1.3) if flock and rng.random() < 0.75 else gap
        spread = min(log_uniform(rng, 0.3, 4), gap / 5.5) * np.array([1, 1, rng.uniform(0.15 if gap > 25 else 0.5, 1)])
        centre = scan.points[row] + unit(scan.truth.normals[row] + 0.2 * directions(rng, 1)[0]) * gap * rng.choice(
            [-1, 1]
        )
        if tree.query(centre)[0] > max(0.5 * gap, nearest):
            groups.append(centre + rng.normal(0, spread, (size, 3)) @ random_rotation(rng))
    return np.concatenate(groups)


def mixed_pixels(rng: Generator, scan: SimulatedScan) -> np.ndarray:
    """Where a beam straddles a depth edge, its range lies anywhere between the two. For a scan from one place."""
    truth = scan.truth
    rays, ranges = unit(truth.points - truth.sensors), np.linalg.norm(truth.points - truth.sensors, axis=1)
    beside = KDTree(rays).query(rays, 5)[1]
    behind = beside[np.arange(len(rays)), ranges[beside].argmax(1)]
    at_edge = abs(((truth.points[behind] - truth.points) * truth.normals[behind]).sum(1)) > 4
    at_edge &= (rng.random(len(rays)) < rng.choice([1, rng.uniform(0.3, 1)])) & (truth.materials == Material.SOLID)
    evenness, shift = float(rng.choice([1, 1, 0.6])), rng.random()
    share = rng.beta(evenness, evenness, len(rays))
    rays = unit(rays + shift * (rays[behind] - rays))
    return (truth.sensors + rays * (ranges + share * (ranges[behind] - ranges))[:, None])[at_edge]


def with_junk(scan: SimulatedScan, junk: np.ndarray, clearance: float = 1.5) -> SimulatedScan:
    """What lands within `clearance` of a surface, within its noise or among leaves counts as one of them."""
    distances, nearest = KDTree(scan.truth.points).query(junk)
    materials, noise = scan.truth.materials[nearest], scan.noise[nearest]
    is_apart = distances > np.where(materials == Material.FOLIAGE, 8, np.maximum(4 * noise, clearance))
    added = Returns.placed(junk, Material.JUNK)._replace(materials=np.where(is_apart, Material.JUNK, materials))
    return SimulatedScan(np.r_[scan.points, junk], Returns.joined([scan.truth, added]), np.r_[scan.noise, noise])
