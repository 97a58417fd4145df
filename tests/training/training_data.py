"""Small shapes for the training tests."""

import numpy as np

from pcfix.cloud import Cloud
from pcfix.formats import write

CUBE = np.array([[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)], float)
QUADS = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])
TRIANGLES = np.r_[QUADS[:, :3], QUADS[:, [0, 2, 3]]]


def sphere(count, seed=0):
    points = np.random.default_rng(seed).normal(size=(count, 3))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def noisy(points, sigma=0.02):
    return points + np.random.default_rng(1).normal(0, sigma, points.shape)


def box(*sides):
    return Cloud(CUBE * (sides or 1), faces=TRIANGLES)


def save(folder, files):
    for name, content in files.items():
        write(folder / name, content)
    return str(folder)
