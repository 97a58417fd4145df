"""Where a scanned surface ends."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pcfix.completion.settings import SETTINGS
from pcfix.geometry.neighbourhoods import Neighbourhoods, fit_planes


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
        offsets, normals = points[around[:, 1:]] - points[rows, None], fit_planes(points, around).normals
        first = np.cross(normals, offsets[:, -1])
        first /= np.linalg.norm(first, axis=1, keepdims=True) + 1e-20
        second = np.cross(normals, first)
        width, middle = _widest_sector(np.arctan2(offsets @ second[..., None], offsets @ first[..., None])[..., 0])
        is_open = (width > np.radians(SETTINGS.open_angle)) & self.on_sheet[rows]
        return (first * np.cos(middle)[:, None] + second * np.sin(middle)[:, None]) * is_open[:, None]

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


def _widest_sector(angles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The width and the middle of the widest empty sector in each row of angles."""
    angles = np.sort(angles, axis=1)
    widths = np.diff(angles, axis=1, append=angles[:, :1] + 2 * np.pi)
    widest = np.arange(len(angles)), widths.argmax(1)
    return widths[widest], angles[widest] + widths[widest] / 2
