"""What a scanner would record if it made no error."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from pcfix.simulation.shapes.primitives import UP


class Material(IntEnum):
    SOLID = 0
    FOLIAGE = 1
    THIN = 2  # wires, poles, and things with too few points to show a surface
    JUNK = 3  # nothing is there


class Returns(NamedTuple):
    """One row a point. Lengths are in point spacings."""

    points: np.ndarray  # (N, 3)
    normals: np.ndarray  # (N, 3) of either sign; only those of solids mean anything
    sensors: np.ndarray  # (N, 3) where the ray started
    materials: np.ndarray  # (N,) of Material
    lines: np.ndarray  # (N,) the number of the scan line
    passes: np.ndarray  # (N,) the number of the strip or station

    @classmethod
    def placed(cls, points: np.ndarray, material: Material, normals: np.ndarray = UP) -> "Returns":
        """Points that no ray was cast for, as if seen from far along their normals."""
        normals, zeros = np.broadcast_to(normals, points.shape), np.zeros(len(points), int)
        return cls(points, normals, points + 1000 * normals, zeros + material, zeros, zeros)

    @classmethod
    def joined(cls, parts: Sequence["Returns"]) -> "Returns":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: np.ndarray) -> "Returns":
        return Returns(*(column[rows] for column in self))
