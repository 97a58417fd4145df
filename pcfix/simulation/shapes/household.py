"""Things on a turntable or a table, and the partial scans that people make of them. For measuring completion."""

import numpy as np
from numpy.random import Generator

from pcfix.geometry.sampling import uniform
from pcfix.simulation.raycast import RayCaster
from pcfix.simulation.shapes.primitives import UP, block, indexed, revolved, turned, unit


def mug(wall: float = 0.05) -> np.ndarray:
    """Of height 1 and radius 0.4, without a handle."""
    inner = 0.4 - wall
    return revolved([(0, 0), (0.4, 0), (0.4, 1), (inner, 1), (inner, 0.12), (0, 0.12)], 48)


def household_things() -> dict[str, np.ndarray]:
    """Closed shapes about 1 high, each with a flat base on z = 0."""
    height, tilt = np.linspace(0, 1, 40), np.linspace(np.arcsin(-0.6), np.pi / 2, 24)
    statue = revolved(np.r_[[(0, 0)], np.c_[(0.3 + 0.07 * np.cos(11 * height)) * np.sqrt(1 - height**4), height]], 48)
    statue[..., :2] *= 1 + 0.2 * np.cos(3 * np.arctan2(statue[..., 1:2], statue[..., :1]) + 2 * statue[..., 2:])
    return {
        "bottle": revolved([(0, 0), (0.22, 0), (0.22, 0.6), (0.08, 0.8), (0.08, 1), (0, 1)], 48),
        "box": block((0.9, 0.6, 0.5)),
        "can": block((0.7, 0.7, 1), sides=48),
        "cone": revolved([(0, 0), (0.5, 0), (0, 1)], 48),
        "flowerpot": revolved([(0, 0), (0.25, 0), (0.45, 0.8), (0, 0.8)], 48),
        "dome": revolved(np.r_[[(0, 0)], np.c_[np.cos(tilt), np.sin(tilt) + 0.6] * 0.4], 48),
        "statue": statue,
        "mug": mug(),
    }


def surface_points(soup: np.ndarray, count: int, rng: Generator) -> np.ndarray:
    """(count, 3) points at random, evenly by area."""
    return uniform(*indexed(soup), count, rng)[0]


def turntable_scan(soup: np.ndarray, count: int, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Of `count` points on a shape, those that a scanner sees from all round and above, and those that it does not."""
    points, caster, seen = surface_points(soup, count, rng), RayCaster(soup), np.zeros(count, bool)
    distance = 4 * np.ptp(points, axis=0).max()
    for number in range(18):
        eye = turned(unit(np.array([1, 0, (0.25, 1, 8)[number % 3]])), number * np.pi / 9) * distance
        seen[~seen] = caster.cast(eye, points[~seen] - eye)[0] > 1 - 1e-6
    return points[seen], points[~seen]


def depth_frame(soup: np.ndarray, eye: np.ndarray, target: np.ndarray, half_width: float, pixels: int) -> np.ndarray:
    """(pixels, pixels, 3) what a camera sees, with NaN for nothing. `half_width` is at the target's distance."""
    right = unit(np.cross(target - eye, UP))
    down, steps = unit(np.cross(target - eye, right)), np.linspace(-half_width, half_width, pixels)
    rays = (target - eye + steps[:, None, None] * down + steps[:, None] * right).reshape(-1, 3)
    depths = RayCaster(soup).cast(eye, rays)[0]
    return (eye + rays * np.where(np.isfinite(depths), depths, np.nan)[:, None]).reshape(pixels, pixels, 3)


def table_top(things: list[np.ndarray], rng: Generator) -> tuple[np.ndarray, list[np.ndarray]]:
    """A square of side 6 on z = 0, and up to nine `things` of size 1, turned and stood apart on it."""
    places = 1.6 * (np.c_[np.divmod(rng.permutation(9), 3)] - 1.0) + rng.uniform(-0.15, 0.15, (9, 2))
    stood = [turned(thing, rng.uniform(0, 7)) + np.append(at, 0) for thing, at in zip(things, places, strict=False)]
    return block((6, 6, 0)), stood
