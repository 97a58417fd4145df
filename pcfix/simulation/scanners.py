"""The rays of each kind of scanner, aimed at the origin, where they lie about one spacing apart."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from pcfix.simulation.shapes.primitives import UP, directions, log_uniform, turned, unit


class Sweep(NamedTuple):
    origins: np.ndarray  # (N, 3)
    rays: np.ndarray  # (N, 3) unit vectors
    lines: np.ndarray  # (N,)


class Pattern(NamedTuple):
    """Scan lines across the line of sight. Overlapping passes of one instrument share it."""

    reach: float  # half the width of the field
    apart: float  # between lines
    along: float  # between the points of a line
    jitter: float  # in steps along a line
    staggered: bool  # whether each line starts at a place of its own
    zigzag: bool
    bunching: float  # from 0 to 1: how far thinning by voxels has drawn the points into bunches

    def spots(self, rng: Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each spot's place across the lines, its place along them, and the number of its line."""
        lines, steps = np.meshgrid(*(np.arange(int(2 * self.reach / step) + 1) for step in (self.apart, self.along)))
        v = (steps + self.staggered * rng.random(lines.shape[1]) + rng.random()) * self.along - self.reach
        u = (lines + rng.random()) * self.apart - self.reach
        u = u + self.zigzag * (-1) ** lines * (v / self.reach * rng.uniform(0, 0.3) + rng.uniform(0, 0.3)) * self.apart
        u, v = rng.normal([u, v], self.jitter * self.along)
        u, v = (w + self.bunching * (2 * np.round(w / 2) - w) for w in (u, v))
        inside = np.hypot(u, v) < self.reach
        return u[inside], v[inside], lines[inside]


class Scanner(NamedTuple):
    name: str
    aim: Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
    line_ratio: tuple[float, float]  # the least and most of Pattern.apart over Pattern.along
    jitter: tuple[float, float]
    ranges: tuple[float, float]  # in reaches
    passes: tuple[int, ...]  # to draw from
    moving: bool

    def sweeps(self, rng: Generator, reach: float, view: np.ndarray, passes: int | None = None) -> list[Sweep]:
        """One for each pass. `view` points from the scene to the scanner's first place."""
        passes = passes or int(rng.choice(self.passes))
        ratio, is_parallel = log_uniform(rng, *self.line_ratio), self.moving and rng.random() < 0.65
        staggered, zigzag = self.moving and rng.random() < 0.6, self is AERIAL and rng.random() < 0.3
        jitter = log_uniform(rng, *self.jitter)
        bunching = rng.uniform(0.2, 0.7) * (self is HAND_HELD and passes == 1 and rng.random() < 0.5)
        pattern = Pattern(reach, (passes * ratio) ** 0.5, (passes / ratio) ** 0.5, jitter, staggered, zigzag, bunching)
        heading, sweeps, wander = directions(rng, 1)[0], [], rng.choice([0, 0.01]) if is_parallel else 1
        for number in range(passes):
            eye = unit(view + (number > 0) * wander * (0.12 if self is AERIAL else 0.4) * directions(rng, 1)[0])
            across = unit(np.cross(eye, heading + wander * directions(rng, 1)[0]))
            u, v, lines = pattern.spots(rng)
            origins, rays = self.aim(eye * reach * log_uniform(rng, *self.ranges), across, u[:, None], v[:, None])
            sweeps.append(Sweep(np.broadcast_to(origins, rays.shape), unit(rays), lines))
        return sweeps


def _pinhole(eye: np.ndarray, across: np.ndarray, u: np.ndarray, v: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return eye, u * across + v * np.cross(unit(eye), across) - eye


def _profiles(eye: np.ndarray, across: np.ndarray, u: np.ndarray, v: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A fan of rays, carried along by an aircraft or a vehicle."""
    angle = v / np.linalg.norm(eye)
    return eye + u * across, np.sin(angle) * np.cross(unit(eye), across) - np.cos(angle) * unit(eye)


def _rings(eye: np.ndarray, across: np.ndarray, u: np.ndarray, v: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cones about the scanner's axis, which meet a floor in circles. Ground that is seen head-on stands for a wall."""
    distance, ahead = np.linalg.norm(eye), -unit(eye)
    axis = UP if abs(ahead[2]) < 0.9 else across
    level, tilt = unit(ahead - axis * (ahead @ axis)), np.arcsin(ahead @ axis)
    turn, tilt = v / distance / np.cos(tilt), tilt + u / distance
    return eye, (np.cos(turn) * level + np.sin(turn) * np.cross(axis, level)) * np.cos(tilt) + np.sin(tilt) * axis


def _meridians(eye: np.ndarray, across: np.ndarray, u: np.ndarray, v: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return _rings(eye, across, v, u)


AERIAL = Scanner("aerial", _profiles, (1, 6), (0.003, 0.3), (15, 80), (1, 1, 2, 2, 3), moving=True)
MOBILE = Scanner("mobile", _profiles, (1.5, 14), (0.002, 0.1), (2, 30), (1, 2, 2, 2, 3), moving=True)
TERRESTRIAL = Scanner("terrestrial", _meridians, (1, 1.3), (0.001, 0.05), (2, 80), (1, 1, 1, 2, 3), moving=False)
ROTATING = Scanner("rotating", _rings, (1.5, 12), (0.002, 0.1), (2, 15), (1, 1, 1, 2), moving=False)
DEPTH_CAMERA = Scanner("depth camera", _pinhole, (1, 1), (1e-4, 1e-3), (4, 25), (1,), moving=False)
# So many frames are merged that no pattern is left.
HAND_HELD = Scanner("hand-held", _pinhole, (1, 1), (0.4, 4), (4, 25), (1, 2, 3), moving=False)


def view_from(rng: Generator, steepest: float, flattest: float) -> np.ndarray:
    """A unit vector that leans so many degrees from the vertical."""
    lean = np.radians(rng.uniform(steepest, flattest))
    return turned(np.cos(lean) * UP + [np.sin(lean), 0, 0], rng.uniform(0, 2 * np.pi))
