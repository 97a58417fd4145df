"""Scans that the guards now protect from the denoiser, as pairs to learn from.

Each maker takes a clean patch's points, normals and sensor, and returns clean points, normals and noisy points.
"""

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from pcfix.training.generated.solids import log_uniform
from pcfix.training.surface.things import directions, random_crowns

Pair = tuple[np.ndarray, np.ndarray, np.ndarray]


def stacked(points: np.ndarray, normals: np.ndarray, sensor: np.ndarray, rng: Generator) -> Pair:
    """A still sensor measures a few spots again and again."""
    spots = rng.permutation(len(points))[: max(len(points) // int(log_uniform(rng, 3, 30)), 16)]
    rows = np.resize(spots, len(points))
    noise = rng.normal(0, log_uniform(rng, 0.04, 0.5) * _spacing(points[spots]), points.shape)
    across = normals[rows] * (noise * normals[rows]).sum(1, keepdims=True)
    return points[rows] + noise - across, normals[rows], points[rows] + noise


def rippled(points: np.ndarray, normals: np.ndarray, sensor: np.ndarray, rng: Generator) -> Pair:
    """A depth camera's long waves, and the depth steps that tell them from relief."""
    spacing, depth = _spacing(points), np.linalg.norm(points - sensor, axis=1, keepdims=True)
    waves = directions(rng, 12).T * 2 * np.pi / (spacing * rng.uniform(8, 40, 12))
    step = spacing * log_uniform(rng, 0.4, 2)
    error = np.sin(points @ waves + rng.uniform(0, 7, 12)).sum(1, keepdims=True) * step * rng.uniform(0.05, 0.3)
    measured = np.round((depth + error + rng.normal(0, 0.2 * step, depth.shape)) / step) * step
    return points, normals, sensor + (points - sensor) * measured / depth


def curve(points: np.ndarray, normals: np.ndarray, sensor: np.ndarray, rng: Generator) -> Pair:
    """A wire or a lone scan ring."""
    angle = np.linspace(0, log_uniform(rng, 0.1, 25), len(points))
    outward = np.c_[np.cos(angle), np.sin(angle), 0 * angle]
    clean = (outward + np.outer(angle, [0, 0, log_uniform(rng, 0.05, 0.5)]) - [1, 0, 0]) / angle[-1]
    return clean, outward, rng.normal(clean, log_uniform(rng, 0.01, 1.5) * _spacing(clean))


def foliage(points: np.ndarray, normals: np.ndarray, sensor: np.ndarray, rng: Generator) -> Pair:
    """It should stay as it is."""
    leaves = 0.1 * random_crowns(rng, 1, len(points))[0]
    return leaves, directions(rng, len(points)), leaves


def _spacing(points: np.ndarray) -> float:
    return float(np.median(KDTree(points).query(points[:256], [4])[0]))


HARD_CASES = (stacked, rippled, curve, foliage)
