"""The errors of real scanners."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from pcfix.geometry.distinct import distinct
from pcfix.simulation.details import waves
from pcfix.simulation.returns import Material, Returns
from pcfix.simulation.scanners import AERIAL, DEPTH_CAMERA, HAND_HELD, ROTATING, Scanner
from pcfix.simulation.shapes.primitives import directions, log_uniform, turned, unit


class SimulatedScan(NamedTuple):
    points: np.ndarray  # (N, 3) as measured
    truth: Returns
    noise: np.ndarray  # (N,) the RMS error to expect along the normal

    def take(self, rows: np.ndarray) -> "SimulatedScan":
        return SimulatedScan(self.points[rows], self.truth.take(rows), self.noise[rows])


def measure(rng: Generator, truth: Returns, scanner: Scanner, level: float, is_white: bool = False) -> SimulatedScan:
    """The returns with errors of about `level` RMS, mostly along the rays. `is_white` leaves out correlated ones."""
    ranges = np.linalg.norm(truth.points - truth.sensors, axis=1)
    rays = unit(truth.points - truth.sensors)
    growth = 2 if scanner is DEPTH_CAMERA else rng.choice([0, 1])
    levels = level * ((ranges / np.median(ranges)) ** growth).clip(0.5, 2)
    errors = _white(rng, truth) if is_white else _range_errors(rng, truth, scanner)
    if scanner is DEPTH_CAMERA and not is_white:  # disparity comes in steps, which grow with the square of the depth
        axis = unit(rays.mean(0))
        depths, step = ranges * (rays @ axis), level * rng.uniform(1, 2.8) / np.median(ranges) ** 2
        errors = (1 / (np.round(1 / (depths + 0.85 * errors * levels) / step) * step).clip(1e-9) - depths) / levels
    elif rng.random() < 0.12:
        step = level * rng.uniform(0.5, 2.5)
        errors = (np.round((ranges + errors * levels) / step) * step - ranges) / levels
    sideways = rng.choice([0, rng.uniform(0, 0.4), 1], p=[0.55, 0.3, 0.15]) * (scanner is not DEPTH_CAMERA)
    across = rng.normal(0, sideways, rays.shape)
    points = truth.points + levels[:, None] * (across + rays * (errors - (across * rays).sum(1))[:, None])
    facing = np.where(truth.materials == Material.SOLID, (rays * truth.normals).sum(1) ** 2, 1)
    scan = SimulatedScan(points, truth, levels * np.sqrt(facing * np.mean(errors**2) + (1 - facing) * sideways**2))
    return rounded(rng, scan, level * rng.uniform(0.2, 2.5)) if not is_white and rng.random() < 0.15 else scan


def rounded(rng: Generator, scan: SimulatedScan, step: float) -> SimulatedScan:
    """As a file stores it. Floors and walls mostly lie close to the axes, and then come out as terraces."""
    tilt = log_uniform(rng, 0.003, 1.5) * directions(rng, 1)[0]
    axes, origin = Rotation.from_rotvec(tilt).as_matrix() @ turned(np.eye(3), rng.uniform(0, 7)), rng.random(3)
    points = (np.round(scan.points @ axes / step + origin) - origin) * step @ axes.T
    points -= (points - scan.points).mean(0)  # no denoiser can know of a shift of the whole
    errors = ((points - scan.truth.points) * scan.truth.normals).sum(1)
    noise = np.hypot(scan.noise, step / 12**0.5)
    return SimulatedScan(points, scan.truth, noise * np.sqrt(np.mean(errors**2) / np.mean(noise**2))).take(
        distinct(points)[0]
    )


def _white(rng: Generator, truth: Returns) -> np.ndarray:
    """Of variance 1. Merged scans mix near and far measurements, which gives heavy tails."""
    spread = np.exp(rng.normal(0, rng.choice([0, 0, rng.uniform(0.2, 0.6)]), len(truth.points)))
    return rng.normal(0, spread) / np.mean(spread**2) ** 0.5


def _range_errors(rng: Generator, truth: Returns, scanner: Scanner) -> np.ndarray:
    """Of variance about 1: white, rippled, and biased for each scan line and each pass."""
    longest = log_uniform(rng, 14, 35) if scanner is DEPTH_CAMERA else log_uniform(rng, 4, 25)
    parts = np.stack(
        [
            _white(rng, truth),
            waves(rng, truth.points, longest / 4, longest),
            rng.normal(size=truth.lines.max() + 1)[truth.lines],
            (biases := rng.normal(size=truth.passes.max() + 1))[truth.passes] - biases.mean(),
        ]
    )
    shares = rng.random(4) * [0, 0.7, 0.6, 0.8] * (rng.random(4) < [0, 0.25, 0.12, 0.5]) + [1, 0, 0, 0]
    if scanner is DEPTH_CAMERA:
        shares = np.array([rng.uniform(0.1, 0.6), 1, rng.uniform(0, 0.3), 0])
    elif scanner is ROTATING:
        shares[2] = rng.uniform(0, 1.3)
    elif scanner is HAND_HELD:
        shares[1] = rng.uniform(0, 0.7)
    elif scanner is AERIAL:
        shares[1] = 0
    return shares @ parts / np.linalg.norm(shares)
