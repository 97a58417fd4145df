"""Voxel grids: values spread from points onto one, and read back at points."""

from dataclasses import dataclass

import numpy as np
import scipy  # its parts load on first use

from pcfix.jit import jit

MARGIN = 5  # voxels around the points


@dataclass(frozen=True)
class Grid:
    corner: np.ndarray  # (3,) the place of voxel (0, 0, 0)
    step: float
    shape: tuple[int, ...]

    @classmethod
    def around(cls, points: np.ndarray, voxels: int) -> "Grid":
        """With so many `voxels` along the diagonal of the points' box."""
        sides = np.ptp(points, axis=0)
        step = float(np.linalg.norm(sides)) / voxels
        return cls(points.min(0) - MARGIN * step, step, tuple((sides / step).astype(int) + 2 * MARGIN + 2))

    def refined(self, field: np.ndarray) -> tuple["Grid", np.ndarray]:
        """The grid of half the step, and a signed distance in voxels carried over to it."""
        for axis in range(3):
            coarse = np.moveaxis(field, axis, 0)
            fine = np.empty((2 * len(coarse) - 1, *coarse.shape[1:]), np.float32)
            fine[::2], fine[1::2] = coarse, (coarse[1:] + coarse[:-1]) / 2
            field = np.moveaxis(fine, 0, axis)
        return Grid(self.corner, self.step / 2, field.shape), np.ascontiguousarray(2 * field)

    def enter(self, points: np.ndarray) -> np.ndarray:
        return (points - self.corner) / self.step

    def leave(self, voxels: np.ndarray) -> np.ndarray:
        return voxels * self.step + self.corner

    def spread(self, voxels: np.ndarray, values: np.ndarray, blur: float) -> np.ndarray:
        """The sum of `values` at places `voxels` (n, 3), each under a Gaussian of `blur` voxels."""
        field = np.zeros(self.shape, np.float32)
        _splat(voxels.astype(float), values.astype(float), field)
        return scipy.ndimage.gaussian_filter(field, blur, truncate=3)


def read(field: np.ndarray, voxels: np.ndarray) -> np.ndarray:
    """The field at places `voxels` (n, 3), by trilinear interpolation."""
    return scipy.ndimage.map_coordinates(field, voxels.T, order=1, mode="nearest")


def slope(field: np.ndarray, voxels: np.ndarray, reach: float) -> np.ndarray:
    """(n, 3) its gradient there, by differences over `reach` voxels to either side."""
    return (
        np.stack([read(field, voxels + step) - read(field, voxels - step) for step in reach * np.eye(3)], 1) / reach / 2
    )


@jit()
def _splat(voxels: np.ndarray, values: np.ndarray, field: np.ndarray) -> None:
    for i in range(len(voxels)):
        u, v, w = voxels[i]
        for x in range(int(u), int(u) + 2):
            for y in range(int(v), int(v) + 2):
                for z in range(int(w), int(w) + 2):
                    field[x, y, z] += values[i] * (1 - abs(u - x)) * (1 - abs(v - y)) * (1 - abs(w - z))
