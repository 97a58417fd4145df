"""Small holes. The surface around one says more about it than a model can, which sees only a few hundred points."""

from collections.abc import Iterator

import numpy as np

from pcfix.completion.body import Body, evenly
from pcfix.completion.facets import find_facets, sample_facets
from pcfix.completion.implicit import fit_smooth
from pcfix.completion.patch import Patch
from pcfix.completion.rims import facing, is_sheet, rim_directions
from pcfix.geometry.kdtree import KDTree
from pcfix.geometry.neighbourhoods import Neighbourhoods, fit_planes

FEWEST_POINTS = 3000  # in a sparser scan, the model's shape is as fine as the scan
LOPSIDED = 0.18  # a rim point's neighbours have their centre at least this share of their reach away from it
FEWEST_ON_RIM = 6
# In spacings:
RIM_STEP = 5
NARROWEST = 2.2  # a hole's radius
EMPTY, SEAM = 1.5, 0.6  # how far from every point a place is surely in a hole, and may get a new point
# In the hole's radii:
REACH, FINEST_STEP = 1.3, 1 / 30
WIDEST = 0.5  # in the body's radii
MOST_ANCHORS, MOST_SURROUNDINGS = 100, 1500
MET = 0.75  # the share of the rim that must meet the patch, and of the patch's border that must meet the rim
ERROR_SLOPE = 0.05  # the expected error grows by this much with the distance from the rim


def fill_holes(body: Body) -> list[Patch]:
    """A patch for each hole that its surroundings close when they are carried on, at the density around it."""
    near = body.near
    if len(near.points) < FEWEST_POINTS:
        return []
    lopsided = np.linalg.norm(near.planes.centres - near.points, axis=1) > LOPSIDED * near.distances[:, -1]
    flat = is_sheet(near)
    rows = near.tree.order[(lopsided & flat)[near.tree.order]]
    outward = np.zeros_like(near.points)
    outward[rows] = rim_directions(near, rows)
    if len(rows := rows[outward[rows].any(1)]) < FEWEST_ON_RIM:
        return []
    pieces = Neighbourhoods.of(near.points[rows], 12).pieces(RIM_STEP * near.spacing[rows, None])
    rims = [rows[pieces == piece] for piece in np.flatnonzero(np.bincount(pieces) >= 3)]
    rims.sort(key=len, reverse=True)
    patches, closed = list[Patch](), np.zeros(len(near.points), bool)
    centres = np.array([near.points[rim].mean(0) for rim in rims])
    for rim in rims:
        for rows in _groups(near, rim, rims, centres) if len(rim) >= FEWEST_ON_RIM else ():
            if closed[rows].mean() > 0.3 or not _surrounds(near.points[rows], outward[rows]):
                continue
            if (patch := Hole(body, rows, flat).patch()) is not None:
                patches.append(patch)
                closed[patch.beside] = closed[near.rows[patch.beside]] = closed[rows] = True
                break
    return patches


def clear_of_scan(body: Body, patch: Patch) -> Patch:
    """A hole looks wider in a sample than it is, so its patch is trimmed where the whole scan has points."""
    if body.sampled == 1 or not patch.size:
        return patch
    spacing = body.near.spacing[patch.beside]
    margin, scan = 3 * float(spacing.max()), body.pose.enter(body.source)
    scan = scan[((scan > patch.points.min(0) - margin) & (scan < patch.points.max(0) + margin)).all(1)]
    return patch.only(KDTree(scan).query(patch.points, 1)[0][:, 0] > spacing**2 * body.sampled)


def _groups(near: Neighbourhoods, rim: np.ndarray, rims: list[np.ndarray], centres: np.ndarray) -> Iterator[np.ndarray]:
    """The rim alone, then with its neighbours: edges break a rim into arcs, and a cut limb has two."""
    yield rim
    centre, joined = near.points[rim].mean(0), 1
    radius = np.linalg.norm(near.points[rim] - centre, axis=1).max()
    away = np.linalg.norm(centres - centre, axis=1)
    for reach in 2, 4:
        if radius * reach < 2 * WIDEST and joined < (joined := int(np.sum(away < reach * radius))):
            yield np.concatenate([rims[number] for number in np.flatnonzero(away < reach * radius)])


def _surrounds(rim: np.ndarray, outward: np.ndarray) -> bool:
    """The mouth of a tube may be meant to be open, so it is left to the model."""
    return facing(rim, outward) > 0.3 and bool(np.linalg.norm(outward.mean(0)) < 0.75)


class Hole:
    """Its own frame has the rim within the unit sphere."""

    def __init__(self, body: Body, rim: np.ndarray, flat: np.ndarray) -> None:
        self.body, self.rim, self.flat = body, rim, flat
        self.centre = body.points[rim].mean(0).astype(float)
        self.radius = float(np.linalg.norm(body.points[rim] - self.centre, axis=1).max())

    def patch(self) -> Patch | None:
        near, ring = self.body.near, self.rim
        if not NARROWEST * np.median(near.spacing[ring]) / 1.4 < self.radius < WIDEST:
            return None
        for _ in range(int(np.clip(0.3 * self.radius / np.median(near.spacing[ring]), 2, 8))):
            ring = np.unique(near.rows[ring])
        spacing, noise = float(np.median(near.spacing[ring])), float(np.quantile(near.planes.spreads[ring, 0], 0.4))
        step = max(0.55 * spacing, FINEST_STEP * self.radius)
        reach = REACH * self.radius + 2 * spacing
        for surface in self._surfaces(ring[self.flat[ring]], *(np.array([spacing, noise, reach, step]) / self.radius)):
            points = (surface * self.radius + self.centre).astype(np.float32)
            if (inside := self._enclosed(points, spacing, step, reach)) is not None:
                points, area = points[inside], np.count_nonzero(inside) * step**2
                count = round(area / spacing**2 * 1.1)
                points = points[evenly(points, min(count, len(points) * 2 // 5))]
                squared, beside = KDTree(near.points[ring]).query(points, 1)
                patch = Patch(points, ring[beside[:, 0]], noise + np.float32(ERROR_SLOPE) * np.sqrt(squared[:, 0]))
                return patch.resized(round(count / self.body.sampled))
        return None

    def _surfaces(
        self, ring: np.ndarray, spacing: float, noise: float, reach: float, step: float
    ) -> Iterator[np.ndarray]:
        """Points on each way of carrying the ring on: with sharp edges, and smoothly."""
        near, some = self.body.near, ring[:MOST_SURROUNDINGS]
        some = some[np.argsort(near.planes.spreads[some, 0], kind="stable")]
        points, tolerance = (near.points[some] - self.centre) / self.radius, 0.12 * spacing + 3 * noise
        if facets := find_facets(points, near.planes.normals[some].astype(float), tolerance):
            yield sample_facets(facets, reach, step, 0.3 * spacing + tolerance)
        anchors = near.points[ring[evenly(near.points[ring], int(np.clip(len(ring) // 4, 4, MOST_ANCHORS)))]]
        neighbours = int(np.clip(300 * noise / spacing - 8, 12, 64))  # enough to average the noise out
        centres, normals, _ = fit_planes(near.points, near.tree.query(anchors, neighbours)[1])
        if neighbours > 12:
            anchors = anchors - normals * ((anchors - centres) * normals).sum(1, keepdims=True)
        yield fit_smooth((anchors - self.centre) / self.radius, normals.astype(float), noise).sample(reach, step)

    def _enclosed(self, points: np.ndarray, spacing: float, step: float, reach: float) -> np.ndarray | None:
        """Which points are in the hole. None if they run off, leave much of the rim open, or end elsewhere."""
        clearance = np.sqrt(self.body.near.tree.query(points, 1)[0][:, 0])
        if len(empty := np.flatnonzero(clearance > EMPTY * spacing)) < 3:
            return None
        around, rim = Neighbourhoods.of(points[empty], 8), self.body.points[self.rim]
        pieces, near_enough = around.pieces(2.5 * step), (2.5 * spacing + step) ** 2
        squared, nearest = (values[:, 0] for values in around.tree.query(rim, 1))
        sizes, at_limit = np.bincount(pieces), np.linalg.norm(points[empty] - self.centre, axis=1) > reach - step
        touching = np.bincount(pieces[nearest[squared < near_enough]], minlength=len(sizes)) >= 3
        wide = np.bincount(pieces, clearance[empty] > NARROWEST * spacing) > 0
        if not len(empty := empty[(touching & wide & (np.bincount(pieces, at_limit) <= 0.003 * sizes))[pieces]]):
            return None
        core = KDTree(points[empty])
        if np.mean(core.query(rim, 1)[0] < 1.5 * near_enough) < MET:
            return None
        inside = core.query(points, 1)[0][:, 0] < ((EMPTY - SEAM) * spacing + step) ** 2
        inside &= clearance > SEAM * spacing
        from_rim = KDTree(rim).query(points[inside & (clearance < EMPTY * spacing)], 1)[0]
        return inside if np.count_nonzero(from_rim < 2 * near_enough) > MET * len(from_rim) else None
