"""Where a scanned surface ends."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pcfix.completion.settings import SETTINGS
from pcfix.geometry.neighbourhoods import Neighbourhoods, fit_planes
from pcfix.jit import jit


@dataclass(frozen=True)
class Boundary:
    """The boundary points of a cloud, by the angle criterion. Each property is worked out on first use."""

    near: Neighbourhoods

    @cached_property
    def on_sheet(self) -> np.ndarray:
        """(N,) whether a point's neighbours lie on one sheet. Tips, blades and thin limbs would pass for boundary."""
        thin, wide, long = self.near.planes.spreads.T
        thickness = thin / (self.near.spacing + 1e-20)
        thickest = max(SETTINGS.sheet_thickness, 2 * float(np.quantile(thickness, 0.3)))
        return (thickness < thickest) & (wide > SETTINGS.sheet_width * long)

    @cached_property
    def outward(self) -> np.ndarray:
        """(N, 3) the unit vector along the surface in which a boundary point has no neighbours; zero for the others."""
        near = self.near
        lopsided = np.linalg.norm(near.planes.centres - near.points, axis=1) > SETTINGS.lopsided * near.distances[:, -1]
        rows = near.tree.order[(lopsided & self.on_sheet)[near.tree.order]]
        outward = np.zeros_like(near.points)
        outward[rows] = self.directions(rows)
        return outward

    @cached_property
    def rows(self) -> np.ndarray:
        return np.flatnonzero(self.outward.any(1))

    @cached_property
    def arcs(self) -> list[np.ndarray]:
        """The rows of each stretch of boundary, longest first. Sharp edges break a loop into several."""
        return self.linked(self.rows, SETTINGS.boundary_link, fewest=3)

    def linked(self, rows: np.ndarray, spacings: float, fewest: int) -> list[np.ndarray]:
        """`rows` in groups of at least `fewest` that hang together by steps of so many `spacings`, largest first."""
        if len(rows) < fewest:
            return []
        pieces = Neighbourhoods.of(self.near.points[rows], 16).pieces(spacings * self.near.spacing[rows, None])
        return [rows[group] for group in groups_of(pieces, fewest)]

    def directions(self, rows: np.ndarray) -> np.ndarray:
        """(n, 3) for each of `rows`, the middle of its empty sector if that is wide and it is on a sheet; else zero."""
        points = self.near.points
        around = self.near.tree.query(points[rows], min(SETTINGS.boundary_neighbours, len(points)))[1]
        sectors = _empty_sectors(points, around, fit_planes(points, around).normals, np.radians(SETTINGS.open_angle))
        return sectors * self.on_sheet[rows, None]

    def facing(self, rows: np.ndarray) -> float:
        """How far the surface heads for the middle of `rows`: 1 at a hole, 0 at a tube's mouth, -1 round an island."""
        inward = self.near.points[rows].mean(0) - self.near.points[rows]
        return float((self.outward[rows] * inward).sum() / np.linalg.norm(inward, axis=1).sum())

    def has_room(self, rows: np.ndarray) -> bool:
        """Whether there is empty space enough for a hole ahead of `rows`. Chance and noise leave none."""
        near, rows = self.near, rows[:: len(rows) // 64 + 1]
        reach = SETTINGS.narrowest_hole * float(np.median(near.spacing[near.rows[rows]]))
        squared = near.tree.query(near.points[rows] + reach * self.outward[rows], 1)[0]
        return bool(np.mean(squared > (SETTINGS.room_ahead * reach) ** 2) > 0.25)

    def band(self, rows: np.ndarray, steps: int) -> np.ndarray:
        """`rows`, and the points up to so many steps from neighbour to neighbour away."""
        for _ in range(steps):
            rows = np.unique(self.near.rows[rows])
        return rows


def groups_of(labels: np.ndarray, fewest: int) -> list[np.ndarray]:
    """The places of each label that occurs at least `fewest` times, most frequent first."""
    groups = np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])
    return sorted((group for group in groups if len(group) >= fewest), key=len, reverse=True)


@jit(fastmath=True)
def _empty_sectors(points: np.ndarray, around: np.ndarray, normals: np.ndarray, least: float) -> np.ndarray:
    """The middle of the sector that the neighbours `around` each point leave empty, if it is wider than `least`.

    That is over 45 degrees, so the sector lies between the last neighbour of one octant and the first of another.
    """
    middles, first, last = np.zeros_like(normals), np.empty(8), np.empty(8)
    for i in range(len(around)):
        (nx, ny, nz), (x, y, z) = normals[i], points[around[i, 0]]
        a, b, c = points[around[i, -1], 0] - x, points[around[i, -1], 1] - y, points[around[i, -1], 2] - z
        ux, uy, uz = ny * c - nz * b, nz * a - nx * c, nx * b - ny * a
        vx, vy, vz = ny * uz - nz * uy, nz * ux - nx * uz, nx * uy - ny * ux
        first[:], last[:] = 9, -9
        for row in around[i, 1:]:
            a, b, c = points[row, 0] - x, points[row, 1] - y, points[row, 2] - z
            angle = np.arctan2(a * vx + b * vy + c * vz, a * ux + b * uy + c * uz)
            octant = min(int(angle * 4 / np.pi + 4), 7)
            first[octant], last[octant] = min(first[octant], angle), max(last[octant], angle)
        widest, start, before = 0.0, 0.0, last.max() - 2 * np.pi
        for octant in range(8):
            if first[octant] < 9:
                if first[octant] - before > widest:
                    widest, start = first[octant] - before, before
                before = last[octant]
        if widest > least:
            length = np.sqrt(ux * ux + uy * uy + uz * uz) + 1e-20
            a, b = np.cos(start + widest / 2) / length, np.sin(start + widest / 2) / length
            middles[i, 0], middles[i, 1], middles[i, 2] = a * ux + b * vx, a * uy + b * vy, a * uz + b * vz
    return middles
