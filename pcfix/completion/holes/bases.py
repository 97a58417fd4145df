"""Wide openings whose boundary is a loop, such as the underside that a turntable hides."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pcfix.completion.holes.boundary import Boundary
from pcfix.completion.holes.patches import clearance, noise_of, patch_beside
from pcfix.completion.holes.planar import Outline, PlaneFrame, spline_heights
from pcfix.completion.new_points import NewPoints
from pcfix.completion.settings import SETTINGS
from pcfix.geometry.kdtree import KDTree
from pcfix.geometry.neighbourhoods import fit_planes


@dataclass(frozen=True)
class Loop:
    """Boundary points that may go round an opening."""

    boundary: Boundary
    rows: np.ndarray

    @cached_property
    def band(self) -> np.ndarray:
        return self.boundary.band(self.rows, 2)

    @cached_property
    def spacing(self) -> float:
        """Of the surface behind the loop: a boundary point has neighbours on one side only, and seems sparser."""
        behind = np.setdiff1d(self.boundary.band(self.band, 2), self.band)
        return float(np.median(self.boundary.near.spacing[behind if len(behind) else self.band]))

    @cached_property
    def frame(self) -> PlaneFrame:
        """Its normal points out of the opening. Stray boundary points beside the loop are left out of the fit."""
        points = self.boundary.near.points[self.rows]
        off = np.abs(PlaneFrame.through(points).enter(points)[:, 2])
        frame = PlaneFrame.through(points[off <= np.quantile(off, 0.85)])
        out = (self.boundary.outward[self.rows] @ frame.axes[2]).sum() > 0
        return frame if out else PlaneFrame(frame.centre, -frame.axes)

    @cached_property
    def local(self) -> np.ndarray:
        return self.frame.enter(self.boundary.near.points[self.rows])

    @property
    def is_flat(self) -> bool:
        allowed = SETTINGS.flat_loop * self.spacing + 2 * noise_of(self.boundary.near, self.band)
        return bool(np.quantile(np.abs(self.local[:, 2]), 0.85) < allowed)

    @property
    def is_steep(self) -> bool:
        """Whether the surface meets the loop's plane at an angle, as a wall meets its base."""
        normals = self.boundary.near.planes.normals[self.band]
        return bool(np.median(np.abs(normals @ self.frame.axes[2])) < SETTINGS.steep_wall)

    @property
    def is_lip(self) -> bool:
        """Whether a thin wall that was scanned on both sides ends here: its points lie in two layers."""
        near = self.boundary.near
        around = near.tree.query(near.points[self.band[:500]], min(48, len(near.points)))[1]
        centres, normals, spreads = fit_planes(near.points, around)
        heights = ((near.points[around] - centres[:, None]) @ normals[..., None])[..., 0]
        kurtosis = np.mean((heights / (spreads[:, :1] + 1e-12)) ** 4, axis=1)  # 1 for two layers, 3 for noise
        return bool(
            np.median(kurtosis) < SETTINGS.two_layers
            and np.median(spreads[:, 0]) > SETTINGS.sheet_thickness * self.spacing
        )

    @property
    def is_sparse(self) -> bool:
        """Whether its points lack the neighbours that they would have if the surface only turned a sharp edge."""
        near = self.boundary.near
        reach = near.tree.query(near.points[self.rows], SETTINGS.boundary_neighbours)[0][:, -1]
        return bool(
            np.median(reach) * np.pi / (SETTINGS.boundary_neighbours - 1) > (SETTINGS.sparser * self.spacing) ** 2
        )

    def inside(self) -> tuple[Outline, np.ndarray] | None:
        """The loop in its plane and a mask of the triangles within it, or None if it does not close."""
        outline, flat = Outline(self.local[:, :2]), self.local * [1, 1, 0]
        gap = SETTINGS.open_edge * self.spacing
        while gap <= max(0.3 * np.ptp(flat, axis=0)[:2].min(), SETTINGS.boundary_link * self.spacing):
            labels, enclosed = outline.regions(gap)
            if (wide := (np.bincount(labels, outline.areas * enclosed) > gap**2)[labels]).any():
                corners = flat[np.unique(outline.mesh.simplices[wide])]
                away = np.sqrt(KDTree(corners).query(flat, 1)[0][:, 0]) / self.spacing
                if np.mean(away < max(1.5, gap / self.spacing / 2)) > SETTINGS.boundary_met:
                    is_double = np.mean(away > 1.5) > 0.4 and np.mean(away < SETTINGS.boundary_link) > 0.95
                    # Two loops, one just within the other, are the two sides of a wall round a mouth.
                    return outline, enclosed & ~(wide & is_double)
            gap *= 1.5
        return None

    def flat_part(self) -> "Loop | None":
        """Those of its points that lie in one plane, if many do: the soles of a figure, among its other gaps."""
        points = self.local
        a, b, c = points[np.random.default_rng(0).integers(len(points), size=(3, 200))]
        normals = np.cross(b - a, c - a)
        heights = normals @ points.T - (normals * a).sum(1, keepdims=True)
        members = np.abs(heights) < self.spacing * np.linalg.norm(normals, axis=1, keepdims=True)
        rows = self.rows[members[members.sum(1).argmax()]]
        return Loop(self.boundary, rows) if len(rows) > max(len(points) / 3, SETTINGS.fewest_on_loop) else None


def close_loops(boundary: Boundary, rows: np.ndarray, up: np.ndarray | None) -> list[NewPoints]:
    """A patch for each opening that the boundary points `rows` go round: flat if they are, and else a membrane.

    `up` is a unit vector, if it is known. A scanner would have seen a lid, so an opening that faces up stays.
    """
    near, patches, lengths = boundary.near, list[NewPoints](), list[int]()
    area = float(np.square(np.minimum(near.spacing, 2 * np.median(near.spacing))).sum())
    # Noise scatters lone boundary points everywhere.
    rows = np.concatenate([rows[:0], *boundary.linked(rows, SETTINGS.boundary_link, SETTINGS.fewest_on_boundary)])
    tried = set[bytes]()
    for link in SETTINGS.boundary_link * np.array([1, 2, 4]):  # corners and thin parts break a loop
        for group in boundary.linked(rows, link, SETTINGS.fewest_on_loop):
            if (key := np.sort(group).tobytes()) in tried:
                continue
            tried.add(key)
            whole = Loop(boundary, group)
            for loop in filter(None, [None if whole.is_flat else whole.flat_part(), whole]):
                if _close(loop, patches, area, up):
                    rows, lengths = np.setdiff1d(rows, loop.rows), [*lengths, len(loop.rows)]
                    break
    # A longer, uneven boundary that stays open is the outline of a single view, in which a mug's mouth is a loop too.
    left = boundary.linked(rows, link, max(lengths)) if patches else []
    outlines = (Loop(boundary, group) for group in left)
    return [] if any(one.is_sparse and not one.is_flat for one in outlines) else patches


def _close(loop: Loop, patches: list[NewPoints], scan_area: float, up: np.ndarray | None) -> bool:
    """Adds the loop's patch to `patches`, or cuts it out of one. False if it is no opening that should be closed."""
    faces_up = up is not None and loop.is_steep and loop.frame.axes[2] @ up > SETTINGS.steep_wall
    if faces_up or (inside := loop.inside()) is None or not inside[1].any() or loop.is_lip:
        return False
    if _cut_out(loop, inside, patches):
        return True
    if (patch := _cap(loop, *inside, scan_area)) is not None:
        patches.append(patch)
    return patch is not None


def _cut_out(loop: Loop, inside: tuple[Outline, np.ndarray], patches: list[NewPoints]) -> bool:
    """A loop that lies in an earlier patch is the inner edge of a ring, so what it surrounds is taken out of that."""
    for number, patch in enumerate(patches):
        squared = KDTree(patch.points).query(loop.boundary.near.points[loop.rows], 1)[0]
        if np.median(squared) < (2 * loop.spacing) ** 2:
            patches[number] = patch.only(~inside[0].holds(inside[1], loop.frame.enter(patch.points)[:, :2]))
            return True
    return False


def _cap(loop: Loop, outline: Outline, inside: np.ndarray, scan_area: float) -> NewPoints | None:
    """None if the loop is the outline of what was scanned, not of an opening in it."""
    near = loop.boundary.near
    surely_flat = loop.is_flat and len(near.points) >= SETTINGS.dense_points
    if outline.areas[inside].sum() > scan_area * (SETTINGS.widest_flat_base if surely_flat else SETTINGS.widest_base):
        return None
    if not len(places := outline.lattice(inside, loop.spacing)):
        return None
    if loop.is_flat:  # the boundary points are the last before the cut, so the base lies at the outermost
        heights = np.full(len(places), np.quantile(loop.local[:, 2], 0.85))
    else:  # a surface that is not steep runs on into the opening
        heights = spline_heights(loop.local if loop.is_steep else loop.frame.enter(near.points[loop.band]), places)
    points = loop.frame.leave(np.c_[places, heights])
    room = clearance(near, points, SETTINGS.narrowest_hole * loop.spacing) / loop.spacing
    if room.max() < SETTINGS.narrowest_hole or np.median(room) < 1:
        return None
    return patch_beside(near, loop.band, points[room > SETTINGS.seam])
