"""Small holes in any surface: the planes, quadrics or least bent implicit surface around one are carried on."""

from collections.abc import Iterator

import numpy as np

from pcfix.completion.holes.bases import Loop
from pcfix.completion.holes.boundary import Boundary
from pcfix.completion.holes.facets import find_facets, sample_facets
from pcfix.completion.holes.implicit import fit_smooth
from pcfix.completion.holes.patches import clearance, noise_of, patch_beside
from pcfix.completion.new_points import NewPoints, evenly
from pcfix.completion.settings import SETTINGS
from pcfix.geometry.kdtree import KDTree
from pcfix.geometry.neighbourhoods import Neighbourhoods, fit_planes

MOST_ANCHORS, MOST_SURROUNDINGS, MOST_STEPS = 100, 1500, 20  # these bound the time that one hole takes


def fill_curved(boundary: Boundary, widest: float, closed: np.ndarray) -> list[NewPoints]:
    """A patch for each hole that its surroundings close when they are carried on, at the density around it.

    `widest` is the largest radius of a hole. The mask `closed` marks the points whose boundary is dealt with, and
    gains those round each patch.
    """
    near, patches = boundary.near, list[NewPoints]()
    if not (arcs := [arc for arc in boundary.arcs if closed[arc].mean() < 0.5]):
        return []
    centres = np.array([near.points[arc].mean(0) for arc in arcs])
    for arc in (arc for arc in arcs if len(arc) >= SETTINGS.fewest_on_boundary and boundary.has_room(arc)):
        for rows in _with_neighbours(near, arc, arcs, centres, widest):
            if closed[rows].mean() > 0.3 or not _surrounds(boundary, rows):
                continue
            if (patch := _Hole(boundary, rows).patch(widest)) is not None:
                patches.append(patch)
                closed[near.rows[patch.parents]] = closed[rows] = True
                break
    return patches


def _with_neighbours(
    near: Neighbourhoods, arc: np.ndarray, arcs: list[np.ndarray], centres: np.ndarray, widest: float
) -> Iterator[np.ndarray]:
    """The arc alone, then with those near it: edges break a boundary into arcs, and a cut limb has two."""
    yield arc
    centre, joined = near.points[arc].mean(0), 1
    radius = np.linalg.norm(near.points[arc] - centre, axis=1).max()
    away = np.linalg.norm(centres - centre, axis=1)
    for reach in 2, 4:
        if radius * reach < 2 * widest and joined < (joined := int(np.sum(away < reach * radius))):
            yield np.concatenate([arcs[number] for number in np.flatnonzero(away < reach * radius)])


def _surrounds(boundary: Boundary, rows: np.ndarray) -> bool:
    """Whether the surface heads for the middle of `rows` from all sides."""
    one_sided = np.linalg.norm(boundary.outward[rows].mean(0))
    return boundary.facing(rows) > SETTINGS.hole_facing and bool(one_sided < 0.75)


class _Hole:
    """Its own frame has the boundary within the unit sphere."""

    def __init__(self, boundary: Boundary, rows: np.ndarray) -> None:
        self.boundary, self.near, self.rows = boundary, boundary.near, rows
        self.centre = self.near.points[rows].mean(0).astype(float)
        self.radius = float(np.linalg.norm(self.near.points[rows] - self.centre, axis=1).max())

    def patch(self, widest: float) -> NewPoints | None:
        near, in_spacings = self.near, self.radius / np.median(self.near.spacing[self.rows])
        if in_spacings < SETTINGS.narrowest_hole / np.sqrt(2) or self.radius > widest:  # a boundary seems sparser
            return None
        band = self.boundary.band(self.rows, int(np.clip(0.3 * in_spacings, 2, 8)))
        spacing, noise = float(np.median(near.spacing[band])), noise_of(near, band)
        step, reach = max(0.55 * spacing, self.radius / MOST_STEPS), 1.3 * self.radius + 2 * spacing
        lengths = np.array([spacing, noise, reach, step]) / self.radius
        for surface in self._surfaces(band[self.boundary.on_sheet[band]], *lengths):
            points = (surface * self.radius + self.centre).astype(near.points.dtype)
            if (inside := self._enclosed(points, spacing, step, reach)) is not None:
                points, count = points[inside], round(1.1 * np.count_nonzero(inside) * (step / spacing) ** 2)
                spread = evenly(surface[inside], min(count, len(points) * 2 // 5))
                return patch_beside(near, band, points[spread]).resized(count)
        return None

    def _surfaces(
        self, band: np.ndarray, spacing: float, noise: float, reach: float, step: float
    ) -> Iterator[np.ndarray]:
        """Points on each way of carrying the band on: with sharp edges, and smoothly. Lengths are in the own frame."""
        near, some = self.near, band[:: len(band) // MOST_SURROUNDINGS + 1]
        loop = Loop(self.boundary, self.rows)
        if loop.is_flat and loop.is_steep:  # a base, which the walls must not be carried on over
            return
        some = some[np.argsort(near.planes.spreads[some, 0], kind="stable")]
        points, tolerance = (near.points[some] - self.centre) / self.radius, 0.12 * spacing + 3 * noise
        if facets := find_facets(points, near.planes.normals[some].astype(float), tolerance):
            yield sample_facets(facets, reach, step, 0.3 * spacing + tolerance)
        count = int(np.clip(len(band) // 4, 4, MOST_ANCHORS))
        anchors = near.points[band[evenly(near.points[band] - self.centre, count)]]
        neighbours = int(np.clip(300 * noise / spacing - 8, 12, min(64, len(near.points))))  # to average the noise out
        normals = fit_planes(near.points, near.tree.query(anchors, neighbours)[1]).normals
        yield fit_smooth((anchors - self.centre) / self.radius, normals.astype(float), noise).sample(reach, step)

    def _enclosed(self, points: np.ndarray, spacing: float, step: float, reach: float) -> np.ndarray | None:
        """Which points are in the hole. None if they run off, leave much of the boundary open, or end elsewhere."""
        room = clearance(self.near, points, SETTINGS.narrowest_hole * spacing) / spacing
        surely_empty = SETTINGS.surely_empty
        if len(empty := np.flatnonzero(room > surely_empty)) < 3:
            return None
        around, border = Neighbourhoods.of(points[empty], 8), self.near.points[self.rows]
        pieces, near_enough = around.pieces(2.5 * step), (2.5 * spacing + step) ** 2
        squared, nearest = (values[:, 0] for values in around.tree.query(border, 1))
        sizes, at_limit = np.bincount(pieces), np.linalg.norm(points[empty] - self.centre, axis=1) > reach - step
        touching = np.bincount(pieces[nearest[squared < near_enough]], minlength=len(sizes)) >= 3
        wide = np.bincount(pieces, room[empty] > SETTINGS.narrowest_hole) > 0
        if not len(empty := empty[(touching & wide & (np.bincount(pieces, at_limit) <= 0.003 * sizes))[pieces]]):
            return None
        core = KDTree(points[empty])
        if np.mean(core.query(border, 1)[0] < 1.5 * near_enough) < SETTINGS.boundary_met:
            return None
        inside = core.query(points, 1)[0][:, 0] < ((surely_empty - SETTINGS.seam) * spacing + step) ** 2
        inside &= room > SETTINGS.seam
        from_border = KDTree(border).query(points[inside & (room < surely_empty)], 1)[0]
        met = np.count_nonzero(from_border < 2 * near_enough)
        return inside if met > SETTINGS.boundary_met * len(from_border) else None
