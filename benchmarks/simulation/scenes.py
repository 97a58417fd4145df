"""Rooms, streets, terrain and table tops. Each returns a triangle soup in metres, and a place for a scanner."""

import numpy as np
from scipy.ndimage import map_coordinates

from pcfix.simulation.furniture import solid
from pcfix.simulation.shapes import block, log_uniform, revolved, sheet
from simulation.objects import standing


def ground(width, depth, height=lambda x, y: 0 * x, cells=2):
    x, y = np.meshgrid(np.linspace(-width / 2, width / 2, cells), np.linspace(-depth / 2, depth / 2, cells))
    return sheet(np.stack([x, y, height(x, y)], -1))


def hills(rng, width, relief):
    """A height function: fractal, or a few waves."""
    if rng.random() < 0.3:
        waves = rng.normal(size=(rng.integers(2, 5), 2)) * rng.uniform(5, 14) / width
        return lambda x, y: relief / len(waves) * sum(np.sin(a * x + b * y + a * width) for a, b in waves)
    frequency = np.hypot(*np.meshgrid(*[np.fft.fftfreq(96)] * 2)) + rng.uniform(0.01, 0.04)
    field = np.fft.ifft2(np.fft.fft2(rng.normal(size=(96, 96))) * frequency ** -rng.uniform(1.7, 3)).real
    field = (field - field.mean()) * relief / 2 / field.std()
    return lambda x, y: map_coordinates(field, np.array([x, y]) / width * 90 + 48, order=1, mode="nearest")


def tree(rng, height, at, leaves=250):
    crown = rng.normal(size=(leaves, 1, 3))
    crown *= rng.random((leaves, 1, 1)) ** 0.3 / np.linalg.norm(crown, axis=2, keepdims=True)
    crown = crown * [*[rng.uniform(0.15, 0.4)] * 2, 0.35] + [0, 0, 0.65] + rng.normal(size=(leaves, 3, 3)) * 0.03
    return np.concatenate([crown, block((0.03, 0.03, 0.6), sides=6)]) * height + at


def house(rng, size, at):
    return revolved([(0.5, -0.3), (0.5, 1), (rng.choice([0, 0.2]), 1 + rng.choice([0, 0.3])), (0, 1.01)], 4) * size + at


def room(rng, objects):
    width, height = log_uniform(rng, 3.5, 16), rng.uniform(2.3, 3.6)
    depth = max(width * rng.uniform(0.25, 1), 2)
    parts = []
    for wing in range(rng.choice([1, 1, 1, 2, 3])):
        shift = np.array([rng.uniform(-0.4, 0.4) * width * (wing > 0), wing * depth, 0])
        shell = revolved([(0.5, 0), (0.5, 1)], 4) * (width, depth, height)
        walls = np.tile(rng.random(4) < rng.choice([0.65, 1, 1]), 2)
        walls[::4] = True
        parts += [shell[walls] + shift, ground(width, depth) + shift]
        if rng.random() < 0.5:
            parts.append(ground(width, depth) + shift + [0, 0, height])
        for _ in range(rng.integers(2, 5 + int(width))):
            at = rng.uniform(-0.42, 0.42, 3) * [width, depth, 0] + shift
            parts.append(standing(objects.draw(rng, 0.25), rng.uniform(0.6, 2), rng, at))
    return np.concatenate(parts), rng.uniform(-0.3, 0.3, 3) * [width, depth, 1] + [0, 0, 1.6]


def street(rng, objects):
    length, width = log_uniform(rng, 30, 200), rng.uniform(10, 30)
    parts = [ground(length, width * rng.uniform(1, 2.5), hills(rng, length, rng.uniform(0, 0.6)), 40)]
    for side in (-1, 1)[: rng.choice([0, 1, 2, 2, 2])]:
        whole = rng.random() < 0.3
        for x in [0] if whole else np.arange(-length / 2 + 6, length / 2, 12):
            size = length if whole else rng.uniform(7, 13), rng.choice([0.1, 8]), rng.uniform(4, 16)
            parts.append(house(rng, size, (x, side * (width / 2 + rng.uniform(0, 3)), 0)))
    for _ in range(rng.integers(4, 30)):
        at, kind = rng.uniform(-0.45, 0.45, 3) * [length, width, 0], rng.integers(4)
        if kind == 0:
            parts.append(tree(rng, rng.uniform(4, 14), at))
        elif kind == 1:
            parts.append(block((0.2, 0.2, rng.uniform(2, 9)), at, 6))
        elif kind == 2:
            parts += [block((4.3, 1.8, 0.9), at), block((2.3, 1.6, 1.5), at)]
        else:
            parts.append(standing(objects.draw(rng, 0.2), rng.uniform(1, 4), rng, at))
    return np.concatenate(parts), np.array([rng.uniform(-0.4, 0.4) * length, 0, 2.2])


def terrain(rng, objects):
    width = log_uniform(rng, 25, 400)
    depth, height = width * rng.uniform(0.4, 1), hills(rng, width, width * log_uniform(rng, 0.012, 0.12))
    land = ground(width, depth, height, 70)
    if rng.random() < 0.3:  # surveys are not all rectangles
        x, y = (land[:, 0, :2] / [width, depth]).T
        land = land[np.hypot(x, y) < 0.45 + 0.08 * np.sin(rng.integers(2, 6) * np.arctan2(y, x))]
    parts, kinds = [land], rng.random(3) < [0.5, 0.25, 0.25]
    for kind in np.flatnonzero(kinds):
        count = int(log_uniform(rng, 3, max(width * (1.5 if kind == 0 else 0.15), 4)))
        places = land[rng.integers(len(land), size=count), 0]
        for at in places:
            if kind == 0:
                parts.append(tree(rng, rng.uniform(4, 10 + min(width / 10, 15)), at, 250 if count < 80 else 60))
            elif kind == 1:
                parts.append(house(rng, rng.uniform(4, 8 + width / 15, 3), at))
            else:
                parts.append(standing(solid(rng), rng.uniform(0.02, 0.2) * width, rng, at - [0, 0, 0.02 * width]))
    return np.concatenate(parts), np.array([0, 0, height(np.zeros(1), np.zeros(1))[0] + 2 + 0.03 * width])


def table_top(rng, objects, with_top=True):
    """Three to eight things that stand apart."""
    places = (rng.permutation(16)[: rng.integers(3, 9), None] // [1, 4, 16] % 4 - [1.5, 1.5, 0]) * rng.uniform(0.3, 0.5)
    parts = [standing(objects.draw(rng), rng.uniform(0.15, 0.28), rng, at) for at in places]
    parts += [ground(*(2 * np.abs(places[:, :2]).max(0) + 0.3) * rng.uniform(1, 2, 2))] * with_top
    return np.concatenate(parts), np.array([rng.uniform(-1, 1), -rng.uniform(0.8, 2), rng.uniform(0.4, 1.5)])
