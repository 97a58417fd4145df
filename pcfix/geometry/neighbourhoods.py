"""What each point's nearest neighbours say about it: its plane, its spacing, and whether it is a stray."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numba
import numpy as np

from pcfix.geometry.components import connected_components
from pcfix.geometry.kdtree import KDTree
from pcfix.geometry.spacing import spacing_from
from pcfix.jit import jit


class Planes(NamedTuple):
    centres: np.ndarray  # (Q, 3)
    normals: np.ndarray  # (Q, 3) unit vectors of either sign; may be zero where the points lie on a line
    spreads: np.ndarray  # (Q, 3) standard deviations along the principal axes, least first


@dataclass(frozen=True)
class Neighbourhoods:
    points: np.ndarray  # (N, 3) finite and distinct
    tree: KDTree
    distances: np.ndarray  # (N, k) nearest first; column 0 is the point itself
    rows: np.ndarray  # (N, k)

    @classmethod
    def of(cls, points: np.ndarray, k: int) -> "Neighbourhoods":
        tree = KDTree(points)
        squared, rows = tree.query(points[tree.order], min(k, len(points)))
        place = np.empty_like(tree.order)
        place[tree.order] = np.arange(len(points))
        return cls(points, tree, np.sqrt(squared, out=squared).take(place, 0), rows.take(place, 0))

    @cached_property
    def planes(self) -> Planes:
        return fit_planes(self.points, self.rows)

    @cached_property
    def spacing(self) -> np.ndarray:
        """The side of the square of surface that each point stands for, (N,)."""
        return spacing_from(self.distances[:, -1], self.rows.shape[1] - 1)

    def isolation(self, rank: int) -> np.ndarray:
        """How many times farther a point's neighbour of that rank is than is usual among its neighbours, (N,)."""
        reach = self.distances[:, min(rank, self.rows.shape[1] - 1)]
        usual = np.sort(reach[self.rows], axis=1)[:, self.rows.shape[1] // 2]
        return reach / np.maximum(usual, np.finfo(usual.dtype).tiny ** 0.5)

    def pieces(self, reach: float | np.ndarray) -> np.ndarray:
        """Numbers the groups that hang together by steps of at most `reach`, one value or (N, 1), to a neighbour."""
        return connected_components(self.rows, self.distances <= reach)


def fit_planes(points: np.ndarray, rows: np.ndarray) -> Planes:
    """The least-squares plane of each group of `rows`, (Q, k)."""
    found = np.empty((3, len(rows), 3), points.dtype)
    _fit_planes(np.ascontiguousarray(points), np.ascontiguousarray(rows), found)
    return Planes(*found)


@jit(parallel=True)
def _fit_planes(points: np.ndarray, rows: np.ndarray, found: np.ndarray) -> None:
    """Solves each 3 x 3 eigenproblem in closed form, which is far quicker than a call to LAPACK."""
    k = rows.shape[1]
    for i in numba.prange(len(rows)):
        x = y = z = xx = yy = zz = xy = xz = yz = 0.0
        for j in range(k):
            x, y, z = x + points[rows[i, j], 0], y + points[rows[i, j], 1], z + points[rows[i, j], 2]
        x, y, z = x / k, y / k, z / k
        for j in range(k):
            a, b, c = points[rows[i, j], 0] - x, points[rows[i, j], 1] - y, points[rows[i, j], 2] - z
            xx, yy, zz, xy, xz, yz = xx + a * a, yy + b * b, zz + c * c, xy + a * b, xz + a * c, yz + b * c
        total = max(xx + yy + zz, 1e-300)
        xx, yy, zz = xx / total - 1 / 3, yy / total - 1 / 3, zz / total - 1 / 3
        xy, xz, yz = xy / total, xz / total, yz / total
        size = np.sqrt((xx * xx + yy * yy + zz * zz + 2 * (xy * xy + xz * xz + yz * yz)) / 6) + 1e-30
        determinant = xx * (yy * zz - yz * yz) - xy * (xy * zz - yz * xz) + xz * (xy * yz - yy * xz)
        angle = np.arccos(min(max(determinant / (2 * size**3), -1.0), 1.0)) / 3
        least, most = 2 * size * np.cos(angle + 2 * np.pi / 3), 2 * size * np.cos(angle)
        found[0, i, 0], found[0, i, 1], found[0, i, 2] = x, y, z
        found[1, i, 0], found[1, i, 1], found[1, i, 2] = _null_vector(xx - least, yy - least, zz - least, xy, xz, yz)
        found[2, i, 0] = np.sqrt(max(1 / 3 + least, 0.0) * total / k)
        found[2, i, 1] = np.sqrt(max(1 / 3 - least - most, 0.0) * total / k)
        found[2, i, 2] = np.sqrt(max(1 / 3 + most, 0.0) * total / k)


@jit()
def _null_vector(xx: float, yy: float, zz: float, xy: float, xz: float, yz: float) -> tuple[float, float, float]:
    """Of a singular symmetric matrix: the longest column of its adjugate. Zero where that is not unique."""
    a, b, c = yy * zz - yz * yz, xx * zz - xz * xz, xx * yy - xy * xy
    if a >= b and a >= c:
        x, y, z = a, xz * yz - xy * zz, xy * yz - xz * yy
    elif b >= c:
        x, y, z = xz * yz - xy * zz, b, xy * xz - yz * xx
    else:
        x, y, z = xy * yz - xz * yy, xy * xz - yz * xx, c
    length = np.sqrt(x * x + y * y + z * z) + 1e-100
    return x / length, y / length, z / length
