"""What is too fine or too thin to cast rays at. Lengths are in point spacings."""

import numpy as np
from numpy.random import Generator

from pcfix.geometry.sampling import uniform
from pcfix.simulation.returns import Material, Returns
from pcfix.simulation.shapes.plants import random_crowns
from pcfix.simulation.shapes.primitives import UP, block, directions, indexed, log_uniform, turned

SHOWS_A_SURFACE = 40  # points on one thing


def relief(rng: Generator, points: np.ndarray, noise: float, count: int) -> np.ndarray:
    """Heights (N,) of `count` cracks, ribs, bolts, plates and kerbs on the xy plane, a few times `noise` high."""
    heights = np.zeros(len(points))
    for _ in range(count):
        u, v, _ = turned(points - points[rng.integers(len(points))] * rng.uniform(0.5, 1), rng.uniform(0, 7)).T
        u = u + rng.choice([0, 0, rng.normal(0, 2)]) * np.sin(v / rng.uniform(5, 20))
        kind = rng.random()
        if kind < 0.36:
            inside = abs(u) < log_uniform(rng, 0.5, 2)
        elif kind < 0.56:
            radius = log_uniform(rng, 1.5, 5)
            pitch = radius * rng.uniform(4, 14)
            inside = np.hypot((u + pitch / 2) % pitch - pitch / 2, (v + pitch / 2) % pitch - pitch / 2) < radius
        elif kind < 0.64:
            inside = (abs(u) < log_uniform(rng, 2, 12)) & (abs(v) < log_uniform(rng, 3, 20))
        else:
            inside = u > 0
        heights += inside * rng.choice([-1, 1]) * noise * log_uniform(rng, 2, rng.choice([5, 5, 15]))
    return heights


def waves(rng: Generator, points: np.ndarray, shortest: float, longest: float) -> np.ndarray:
    """A smooth random field (N,) of variance 1, with wavelengths between those two."""
    numbers = directions(rng, 24).T * 2 * np.pi / np.exp(rng.uniform(np.log(shortest), np.log(longest), 24))
    return np.sin((points @ numbers + rng.uniform(0, 7, 24)).astype(np.float32)).sum(1) / 12**0.5


def wires(rng: Generator, middle: np.ndarray, reach: float) -> Returns:
    """A few sagging wires or rails side by side, hit at even steps or at random."""
    step, gap = log_uniform(rng, 0.3, 7), directions(rng, 1) * [0, 1, 0.5] * log_uniform(rng, 2, 25)
    even, sag, strands = np.arange(-reach, reach, step), rng.uniform(0, 0.003), []
    for number in range(rng.integers(1, 5)):
        along = rng.normal(even, rng.choice([0, 0.1, 3]) * step)
        strands.append(np.c_[along, 0 * along, sag * along**2] + number * gap)
    return Returns.placed(turned(np.concatenate(strands), rng.uniform(0, np.pi)) + middle, Material.THIN)


def poles(rng: Generator, feet: np.ndarray) -> Returns:
    """One on each of the (P, 3) feet, with a few hits each."""
    height, hits, thickness = log_uniform(rng, 5, 35), int(log_uniform(rng, 5, 30)), log_uniform(rng, 0.01, 0.25)
    points = rng.normal(feet[:, None] + UP * rng.uniform(0.03, 1, (len(feet), hits, 1)) * height, thickness)
    return Returns.placed(points.reshape(-1, 3), Material.THIN)


def small_things(rng: Generator, count: int) -> Returns:
    """About `count` points on many crowns, balls, boxes or posts that stand apart on the xy plane."""
    each, kind = log_uniform(rng, 10, 250), rng.choice(4, p=[0.4, 0.25, 0.15, 0.2])
    side = int(np.ceil((count / each) ** 0.5))
    owners = np.repeat(np.arange(side**2), rng.poisson(each * np.exp(rng.normal(0, rng.uniform(0, 0.4), side**2))) + 1)
    points = normals = directions(rng, len(owners))
    material = Material.SOLID if each > SHOWS_A_SURFACE else Material.THIN
    if kind == 0:
        points, material = random_crowns(rng, 1, len(owners))[0], Material.FOLIAGE
    elif kind == 1:
        points = np.c_[normals[:, :2] * log_uniform(rng, 0.005, 0.15), rng.uniform(-1, 1, len(owners))]
        material = Material.THIN
    elif kind == 2:
        half = np.exp(rng.normal(0, 0.3, 3))
        points = uniform(*indexed(block(2 * half, -UP * half)), len(owners), rng)[0]
        normals = np.eye(3)[abs(points / half).argmax(1)]
    plots = np.argwhere(np.ones((side, side, 1))) - [side / 2, side / 2, 0]
    centres = rng.normal(plots, rng.choice([0, 0.2])) * log_uniform(rng, 2.6, 12)
    return Returns.placed((points + centres[owners]) * (each / 12) ** 0.5, material, normals)
