"""Small holes. The surface around one says more about it than a model can, which sees only a few hundred points."""

import numpy as np

from pcfix.completion.body import Body
from pcfix.completion.patch import Patch
from pcfix.completion.rims import is_opening, rim_directions
from pcfix.geometry.kdtree import KDTree
from pcfix.geometry.neighbourhoods import Neighbourhoods, fit_planes

FEWEST_POINTS = 3000  # in a sparser scan, the model's shape is as fine as the scan
LOPSIDED = 0.18  # a rim point's neighbours have their centre at least this share of their reach away from it
RIM_STEP = 4  # in spacings
NARROWEST, WIDEST = 2.2, 0.5  # a hole's radius: in spacings, and in the body's radii
MOST_ANCHORS = 300
ERROR_SLOPE = 0.05  # the expected error grows by this much with the distance from the rim


def fill_holes(body: Body) -> list[Patch]:
    """A patch for each hole that a smooth sheet can span, at the density around it."""
    near = body.near
    if len(near.points) < FEWEST_POINTS:
        return []
    lopsided = np.linalg.norm(near.planes.centres - near.points, axis=1) > LOPSIDED * near.distances[:, -1]
    rows = near.tree.order[lopsided[near.tree.order]]
    outward = rim_directions(near, rows)
    rows, outward = rows[outward.any(1)], outward[outward.any(1)]
    if len(rows) < 8:
        return []
    rim = Neighbourhoods.of(near.points[rows], 12).pieces(RIM_STEP * near.spacing[rows, None])
    members = (rim == number for number in np.flatnonzero(np.bincount(rim) >= 6))
    patches = (_spanned(body, rows[own], outward[own]) for own in members)
    return [patch for patch in patches if patch is not None]


def _spanned(body: Body, rim: np.ndarray, outward: np.ndarray) -> Patch | None:
    near, centre = body.near, body.points[rim].mean(0)
    inward = centre - near.points[rim]
    distances = np.linalg.norm(inward, axis=1)
    radius = float(distances.max())
    is_tube = (outward * inward).sum() < 0.3 * distances.sum()
    if radius > WIDEST or is_tube or not is_opening(near.points[rim], outward):
        return None
    ring = rim
    for _ in range(int(np.clip(0.25 * radius / np.median(near.spacing[rim]), 2, 8))):
        ring = np.unique(near.rows[ring])
    spacing = float(np.median(near.spacing[ring]))
    normal = fit_planes(near.points, ring[None]).normals[0]
    axes = np.linalg.svd(normal[None])[2][[1, 2, 0]]
    edge, anchors = (((near.points[rows] - centre) @ axes.T).astype(float) / radius for rows in (rim, ring))
    noise = float(np.median(near.planes.spreads[ring, 0]))
    sheet = _Sheet(anchors[:MOST_ANCHORS], noise / radius)
    misfit = radius * float(np.sqrt(np.mean((sheet.heights(anchors[:2000]) - anchors[:2000, 2]) ** 2)))
    if misfit > 0.5 * spacing + 1.5 * noise + 0.06 * radius:
        return None
    # On a slope, a grid that is even from above is too sparse.
    step = spacing * np.sqrt(body.sampled * np.abs(near.planes.normals[ring] @ normal).mean())
    grid = _grid_within(edge[:, :2], step / radius)
    points = (np.column_stack([grid, sheet.heights(grid)]) * radius @ axes + centre).astype(np.float32)
    # Only the hole's own surroundings count, because the far side of a thin wall may be nearer than its rim.
    squared, beside = KDTree(near.points[ring]).query(points, 1)
    clearance = np.sqrt(squared[:, 0])
    if not NARROWEST * spacing < clearance.max(initial=0) < 1.2 * radius:
        return None
    patch = Patch(points, ring[beside[:, 0]], np.float32(misfit) + np.float32(ERROR_SLOPE) * clearance)
    return patch.only(near.tree.query(points, 1)[0][:, 0] > max(0.7 * step, 0.5 * spacing) ** 2)


class _Sheet:
    """A smoothing spline: the height over a plane, as a quadric plus a cubic bump at each anchor."""

    def __init__(self, anchors: np.ndarray, noise: float) -> None:
        self.anchors, count = anchors[:, :2], len(anchors)
        terms = self._terms(anchors)
        system = np.vstack([terms, np.hstack([terms[:, count:].T, -1e-9 * np.eye(6)])])
        system[range(count), range(count)] += 1e-3 + 300 * noise**2
        self.weights = np.linalg.solve(system, np.pad(anchors[:, 2], (0, 6)))

    def _terms(self, at: np.ndarray) -> np.ndarray:
        x, y = at[:, :1], at[:, 1:2]
        squared = (x - self.anchors[:, 0]) ** 2 + (y - self.anchors[:, 1]) ** 2
        return np.hstack([squared * np.sqrt(squared), np.ones_like(x), x, y, x * x, x * y, y * y])

    def heights(self, at: np.ndarray) -> np.ndarray:
        return np.concatenate([self._terms(part) @ self.weights for part in np.array_split(at, len(at) // 1024 + 1)])


def _grid_within(outline: np.ndarray, step: float) -> np.ndarray:
    """A triangular grid with one point for each `step` squared, within the convex hull of points in the unit disc."""
    side = step / 0.75**0.25
    count = int(2 / side) + 1
    i, j = np.mgrid[-count : count + 1, -count : count + 1].reshape(2, -1)
    grid = np.stack([i + j / 2, j * 0.75**0.5], 1) * side
    grid = grid[np.square(grid).sum(1) < 1]
    angles = np.arange(24) * np.pi / 12
    directions = np.array([np.cos(angles), np.sin(angles)])
    return grid[(grid @ directions < (outline @ directions).max(0)).all(1)]
