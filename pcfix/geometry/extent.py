"""A cloud's size, as the denoising and completion literature define it."""

from typing import NamedTuple

import numpy as np


class Extent(NamedTuple):
    centre: np.ndarray  # of the bounding box
    radius: float  # around that centre
    diagonal: float

    @classmethod
    def of(cls, points: np.ndarray) -> "Extent":
        # NumPy reduces a column much faster than the first axis of a narrow array.
        low, high = np.array([(column.min(), column.max()) for column in points.T]).T
        centre = (low + high) / 2
        squares = np.zeros(len(points))
        for column, middle in zip(points.T, centre, strict=True):
            squares += (column - middle) ** 2
        return cls(centre, float(np.sqrt(squares.max())), float(np.linalg.norm(high - low)))


def in_unit_sphere(points: np.ndarray) -> np.ndarray:
    centre, radius, _ = Extent.of(points)
    return (points - centre) / radius


def robust_diagonal(points: np.ndarray) -> float:
    """The diagonal of the box that holds 96% of `points` (N, 3) along each axis, so that strays do not count."""
    low, high = np.percentile(points, [2, 98], axis=0)
    return float(np.linalg.norm(high - low))


def lengths(vectors: np.ndarray) -> np.ndarray:
    """Of (N, 3) vectors, in float64."""
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=float))


def typical(values: np.ndarray) -> float:
    """The median of (N,) `values`, from a sample where they are many."""
    return float(np.median(values[:: len(values) // 20_000 | 1]))
