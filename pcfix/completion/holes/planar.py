"""Openings as seen square on: their outline in a plane, and the heights over that plane that close them."""

from dataclasses import dataclass

import numpy as np
import scipy  # its parts load on first use

from pcfix.completion.new_points import evenly
from pcfix.geometry.components import connected_components

MOST_ANCHORS, MOST_CELLS = 120, 1000  # these bound the time that one hole takes


@dataclass(frozen=True)
class PlaneFrame:
    """Coordinates along a plane, and the height over it as the third."""

    centre: np.ndarray  # (3,)
    axes: np.ndarray  # (3, 3) as rows; the last is the normal

    @classmethod
    def through(cls, points: np.ndarray, normal: np.ndarray | None = None) -> "PlaneFrame":
        """The least-squares plane of `points`, or the one with that `normal`."""
        centre = points.mean(0, dtype=float)
        offsets = points - centre
        spread = offsets.T @ offsets if normal is None else -np.outer(normal, normal)
        return cls(centre, np.linalg.eigh(spread)[1].T[::-1])

    def enter(self, points: np.ndarray) -> np.ndarray:
        return (points - self.centre) @ self.axes.T

    def leave(self, points: np.ndarray) -> np.ndarray:
        return points @ self.axes + self.centre


class Outline:
    """The empty regions among points in a plane: Delaunay triangles that hang together by long edges."""

    def __init__(self, points: np.ndarray) -> None:
        """`points` are (n, 2), and at least three."""

        self.mesh = scipy.spatial.Delaunay(points, qhull_options="QJ")
        corners = points[self.mesh.simplices]
        sides = np.roll(corners, -1, 1) - np.roll(corners, 1, 1)  # each is opposite the corner of its number
        self.lengths = np.linalg.norm(sides, axis=2)
        self.areas = np.abs(sides[:, 0, 0] * sides[:, 1, 1] - sides[:, 0, 1] * sides[:, 1, 0]) / 2

    def regions(self, gap: float) -> tuple[np.ndarray, np.ndarray]:
        """Each triangle's region, and whether that is enclosed: whether no gap wider than `gap` leads out of it."""

        beyond, is_open = self.mesh.neighbors, self.lengths > gap
        labels = connected_components(beyond, is_open & (beyond >= 0))
        return labels, np.bincount(labels, (is_open & (beyond < 0)).any(1))[labels] == 0

    def holds(self, triangles: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Whether each of `points` (n, 2) lies in one of the triangles that the mask `triangles` picks."""
        return np.append(triangles, False)[self.mesh.find_simplex(points)]

    def lattice(self, triangles: np.ndarray, spacing: float) -> np.ndarray:
        """(n, 2) points of a hexagonal lattice in those triangles, one for each `spacing` squared."""
        corners = self.mesh.points[self.mesh.simplices[triangles]].reshape(-1, 2)
        low, high, side = corners.min(0), corners.max(0), spacing * (4 / 3) ** 0.25
        x, y = np.meshgrid(np.arange(low[0], high[0] + side, side), np.arange(low[1], high[1], spacing**2 / side))
        x[1::2] -= side / 2
        points = np.stack([x.ravel(), y.ravel()], 1)
        return points[self.holds(triangles, points)]


def around_pockets(points: np.ndarray, places: np.ndarray, gap: float) -> np.ndarray:
    """A mask of the `points` near those `places` that they may enclose, with no wider `gap` to the outside.

    Both are (n, 2 or more). On a raster, this costs far less than an `Outline`, and most boundaries enclose nothing.
    """
    low, high = points[:, :2].min() - gap, points[:, :2].max() + gap
    if (side := int((high - low) * 3 / gap) + 1) > MOST_CELLS:
        return np.ones(len(points), bool)
    cells, starts = (((at[:, :2] - low) * 3 / gap).astype(int).clip(0, side - 1) @ [side, 1] for at in (points, places))
    free = np.ones(side * side, bool)
    # Squares of three cells touch wherever two points are within the gap.
    free[cells[:, None] + np.add.outer([-side, 0, side], [-1, 0, 1]).ravel()] = False
    labels = scipy.ndimage.label(free.reshape(side, side))[0]
    pockets = labels.ravel()[starts]
    if not len(pockets := pockets[pockets > 1]):  # 1 is the outside
        return np.zeros(len(points), bool)
    return scipy.ndimage.maximum_filter(np.isin(labels, pockets), 19).ravel()[cells]


def spline_heights(anchors: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Heights at `places` (n, 2) of a thin-plate spline through `anchors` (m, 3).

    It is fitted to the means of evenly spread groups of the anchors, so that their noise does not tilt it.
    """

    size = np.ptp(anchors[:, :2], axis=0).max()
    seeds = anchors[evenly(anchors * [1, 1, 0] / size, int(np.clip(len(anchors) // 8, 4, MOST_ANCHORS))), :2]
    group = np.unique(scipy.spatial.KDTree(seeds).query(anchors[:, :2])[1], return_inverse=True)[1]
    means = np.stack([np.bincount(group, column) / np.bincount(group) for column in anchors.T], 1)
    try:
        return scipy.interpolate.RBFInterpolator(means[:, :2] / size, means[:, 2], smoothing=1e-3)(places / size)
    except (np.linalg.LinAlgError, ValueError):  # the anchors lie in a line
        return np.full(len(places), np.median(anchors[:, 2]))
