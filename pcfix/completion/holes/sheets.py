"""Holes of any outline in a floor, wall, road or terrain: in a surface that is a height field around them."""

from collections.abc import Iterator

import numpy as np

from pcfix.completion.holes.boundary import Boundary, groups_of
from pcfix.completion.holes.patches import clearance, noise_of, patch_beside
from pcfix.completion.holes.planar import Outline, PlaneFrame, around_pockets, spline_heights
from pcfix.completion.new_points import NewPoints
from pcfix.completion.settings import SETTINGS
from pcfix.geometry.kdtree import KDTree
from pcfix.geometry.neighbourhoods import Neighbourhoods

SAME_SHEET = np.cos(np.radians(SETTINGS.same_sheet))


def fill_sheets(boundary: Boundary, size: float) -> tuple[list[NewPoints], np.ndarray]:
    """A patch for each such hole up to `size` across, and a mask of the points that border on an enclosed opening."""

    near, patches = boundary.near, list[NewPoints]()
    settled, is_edge = np.zeros(len(near.points), bool), ~boundary.on_sheet
    is_edge[boundary.band(boundary.rows, 2)] = True
    for arc in _smooth_arcs(boundary):
        radius = float(np.linalg.norm(near.points[arc] - near.points[arc].mean(0), axis=1).max())
        spacing = float(np.median(near.spacing[arc]))
        if settled[arc].mean() > 0.5 or radius > size + spacing or boundary.facing(arc) < -SETTINGS.hole_facing:
            continue
        if not boundary.has_room(arc):
            continue
        reach = min(4 * radius, size + radius) + 5 * spacing
        for border, patch in _Sheet(boundary, arc, size, is_edge).holes(reach):
            if patch is not None and patch.size and settled[border].mean() < 0.5:
                patches.append(patch)
            settled[near.rows[border]] = True
    return patches, settled


def _smooth_arcs(boundary: Boundary) -> list[np.ndarray]:
    """Boundary points that hang together on one surface. A shadow's edge also runs up the thing that casts it."""
    near, rows = boundary.near, boundary.rows
    if len(rows) < SETTINGS.fewest_on_boundary:
        return []
    along, normals = Neighbourhoods.of(near.points[rows], 12), _steady_normals(near, rows)
    aligned = np.abs(np.einsum("nd,nkd->nk", normals, normals[along.rows])) > SAME_SHEET
    pieces = along.pieces(aligned * SETTINGS.boundary_link * near.spacing[rows, None])
    return [rows[group] for group in groups_of(pieces, SETTINGS.fewest_on_boundary)]


def _steady_normals(near: Neighbourhoods, rows: np.ndarray) -> np.ndarray:
    """Each row's normal averaged with its neighbours', against noise."""
    normals = near.planes.normals[near.rows[rows]]
    total = (normals * np.sign(normals @ normals[:, 0, :, None])).sum(1)
    return total / (np.linalg.norm(total, axis=1, keepdims=True) + 1e-20)


class _Sheet:
    """The surface that an arc of boundary lies on."""

    def __init__(self, boundary: Boundary, arc: np.ndarray, size: float, is_edge: np.ndarray) -> None:
        """`is_edge` marks the points near a boundary or a crease."""
        self.near, self.arc, self.size, self.is_edge = boundary.near, arc, size, is_edge
        self.boundary = boundary
        band = boundary.band(arc, 1)
        normals = self.near.planes.normals[band].astype(float)
        self.frame = PlaneFrame.through(self.near.points[arc], np.linalg.eigh(normals.T @ normals)[1][:, -1])
        self.spacing = float(np.median(self.near.spacing[band]))
        uneven = np.abs(self.frame.enter(self.near.points[arc])[:, 2]).max()
        self.slab = 2 * (self.spacing + uneven) + 3 * noise_of(self.near, band)

    def holes(self, reach: float) -> Iterator[tuple[np.ndarray, NewPoints | None]]:
        """For each opening beside the arc that is enclosed within `reach`: its border, and its patch if it gets one."""
        near, gap = self.near, SETTINGS.open_edge * self.spacing
        rows = _in_disc(near.tree, self.frame, reach, self.slab)
        # The plain middle of the sheet borders on no hole, and would take most of the time.
        is_upright = np.abs(near.planes.normals[rows] @ self.frame.axes[2]) < SETTINGS.level_sheet
        rows = rows[self.is_edge[rows] | is_upright]
        local = self.frame.enter(near.points[rows])
        steps = gap * np.array([0.6, 0.9, 1.3])[:, None, None] * self.boundary.outward[self.arc]
        ahead = self.frame.enter((near.points[self.arc] + steps).reshape(-1, 3))
        if len(rows) < 2 * SETTINGS.fewest_on_boundary or not (kept := around_pockets(local, ahead, gap)).any():
            return
        rows, local = rows[kept], local[kept]
        outline = Outline(local[:, :2])
        labels, enclosed = outline.regions(gap)
        at_arc = np.isin(rows, self.arc)[outline.mesh.simplices].any(1)
        wide = np.bincount(labels, outline.areas) > np.pi * (SETTINGS.narrowest_hole * self.spacing) ** 2
        for label in np.unique(labels[enclosed & at_arc & wide[labels]]):
            border = rows[np.unique(outline.mesh.simplices[labels == label])]
            yield border, self._patch(outline, labels == label, rows, border)

    def _patch(self, outline: Outline, hole: np.ndarray, rows: np.ndarray, border: np.ndarray) -> NewPoints | None:
        near, band = self.near, self.boundary.band(border, 2)
        if span_of(near.points[border]) > self.size + 2 * self.spacing:
            return None
        level = np.abs(_steady_normals(near, band) @ self.frame.axes[2]) > SETTINGS.level_sheet
        if np.count_nonzero(level) < SETTINGS.fewest_on_loop:
            return None
        band = band[level]
        # A triangulation has two triangles a point. Unlike distances in space, this is not misled by noise.
        beside = np.isin(rows, band)[outline.mesh.simplices].any(1) & ~hole
        beside &= outline.lengths.max(1) < SETTINGS.open_edge * self.spacing
        spacing = float(np.sqrt(2 * outline.areas[beside].mean())) if beside.any() else self.spacing
        if not len(places := outline.lattice(hole, spacing)):
            return None
        points = self.frame.leave(np.c_[places, spline_heights(self.frame.enter(near.points[band]), places)])
        narrowest = SETTINGS.narrowest_hole * max(spacing, float(np.median(near.spacing[band])))
        if (room := clearance(near, points, narrowest)).max() < narrowest:
            return None
        flat = KDTree(self.frame.enter(near.points[border]) * [1, 1, 0]).query(np.c_[places, 0 * room], 1)[0][:, 0]
        return patch_beside(near, band, points[np.minimum(room, np.sqrt(flat)) > SETTINGS.seam * spacing])


def _in_disc(tree: KDTree, frame: PlaneFrame, radius: float, height: float) -> np.ndarray:
    """The rows within `radius` of the frame's centre and `height` of its plane."""
    parts, depth = np.zeros(1, int), 0
    while depth < tree.depth:  # down the tree, six levels at a time
        levels = min(6, tree.depth - depth)
        parts, depth = ((parts[:, None] << levels) + np.arange(1 << levels)).ravel(), depth + levels
        boxes = tree.boxes[(1 << depth) + parts]
        middles, halves = (boxes[:, 3:] + boxes[:, :3]) / 2 - frame.centre, (boxes[:, 3:] - boxes[:, :3]) / 2
        is_near = np.square(np.maximum(np.abs(middles) - halves, 0)) @ np.ones(3) < radius**2
        parts = parts[is_near & (np.abs(middles @ frame.axes[2]) < height + halves @ np.abs(frame.axes[2]))]
    starts, stops = (np.stack([parts, parts + 1]) * len(tree.order)) >> depth
    places = np.repeat(stops - np.cumsum(stops - starts), stops - starts) + np.arange((stops - starts).sum())
    offsets = tree.columns.take(places, 1) - frame.centre[:, None]
    return tree.order[places[(np.square(offsets).sum(0) < radius**2) & (np.abs(frame.axes[2] @ offsets) < height)]]


def span_of(points: np.ndarray) -> float:
    """The greatest distance between two of `points`, to within a few percent."""
    ends = points[:1]
    for _ in range(3):
        distances = np.linalg.norm(points - ends[-1], axis=1)
        ends = points[[distances.argmax()]]
    return float(distances.max())
