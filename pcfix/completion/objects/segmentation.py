"""Splits a scan into its ground plane and the objects that stand on it."""

from dataclasses import dataclass

import numpy as np

from pcfix.completion.holes.boundary import groups_of
from pcfix.completion.objects.ground_plane import GroundPlane, candidate_planes
from pcfix.completion.objects.scan import NormalisedScan
from pcfix.completion.settings import SETTINGS
from pcfix.geometry.kdtree import KDTree
from pcfix.geometry.neighbourhoods import Neighbourhoods


@dataclass(frozen=True)
class Segmentation:
    objects: list[np.ndarray]  # for each, largest first, its rows of the scan's source
    ground: GroundPlane | None = None
    ground_points: int = 0


@dataclass
class _Cluster:
    """Points that hang together."""

    rows: np.ndarray
    points: np.ndarray  # (n, 3) some of them
    area: float

    @property
    def size(self) -> float:
        """Twice the distance from its centre that holds nearly all of it."""
        return 2 * float(np.quantile(np.linalg.norm(self.points - self.points.mean(0), axis=1), 0.98))

    def gap_to(self, other: "_Cluster") -> float:
        return float(np.sqrt(KDTree(other.points).query(self.points, 1)[0].min()))

    def absorb(self, other: "_Cluster") -> None:
        self.rows, self.points = np.r_[self.rows, other.rows], np.r_[self.points, other.points]
        self.area += other.area


def segment(
    scan: NormalisedScan, up: np.ndarray | None, viewpoint: np.ndarray | None, keep_floor: bool
) -> Segmentation:
    """The objects in `scan`. See `candidate_planes` for `up` and `viewpoint`; with `keep_floor` no plane is ground."""
    is_unclear = up is None and viewpoint is None and len(scan.points) < SETTINGS.fewest_with_ground
    found = None
    for plane in [] if keep_floor or is_unclear else candidate_planes(scan, up, viewpoint):
        if found is None or (viewpoint is not None and _is_table(scan, plane, found)):
            found = _standing_on(scan, plane, viewpoint is not None) or found
    return found or Segmentation(_far_apart(scan) or [np.arange(len(scan.source))])


def _is_table(scan: NormalisedScan, plane: GroundPlane, found: Segmentation) -> bool:
    """Whether the plane holds most of what stands out from a larger one, which is then the wall or the floor."""
    return bool(np.mean(np.abs(plane.height(scan.source[np.concatenate(found.objects)])) <= plane.thickness) > 2 / 3)


def _standing_on(scan: NormalisedScan, plane: GroundPlane, one_view: bool) -> Segmentation | None:
    """None if nothing stands on the plane, or if it is part of the object, as a table's own top is."""
    height = plane.height(scan.source)
    above, sample = np.flatnonzero(height > plane.thickness), scan.source[scan.rows[: SETTINGS.sketch_points]]
    own = sample[np.abs(plane.height(sample)) <= plane.thickness]
    if len(above) < SETTINGS.fewest_points or len(own) < SETTINGS.fewest_points:
        return None
    clusters, labels = _clusters(scan.source[above])
    # Noise and warp lift bits of the ground out of its slab.
    clusters = [one for one in clusters if plane.height(one.points).max() > 3 * plane.thickness]
    outline, total = np.quantile(plane.bearings(own), 0.998, axis=0), sum(one.area for one in clusters)
    objects = _merged([one for one in clusters if not _is_background(one, plane, outline)], plane)
    if not objects or not _reaches_beyond(plane, outline, objects):
        return None
    # A camera also sees what is behind a table. Without one, a plane under a small part of the scan is no ground.
    if not one_view and sum(one.area for one in objects) < 0.6 * total:
        return None
    rows = [above[np.isin(labels, one.rows)] for one in objects]
    on_ground = int(np.count_nonzero(np.abs(height) <= plane.thickness))
    return Segmentation(rows, plane, on_ground)


def _clusters(points: np.ndarray) -> tuple[list[_Cluster], np.ndarray]:
    """The clusters of a sample of `points`, largest first, and for each point its nearest row of that sample."""
    order = np.random.default_rng(0).permutation(len(points))[: SETTINGS.sample_points]
    near = Neighbourhoods.of(points[order], SETTINGS.neighbours)
    spacing = np.minimum(near.spacing, 3 * np.median(near.spacing))
    groups = groups_of(near.pieces(SETTINGS.open_edge * spacing[:, None]), 3)
    clusters = [_Cluster(rows, near.points[rows[:2000]], float(np.square(spacing[rows]).sum())) for rows in groups]
    nearest = np.argsort(order) if len(order) == len(points) else near.tree.query(points, 1)[1][:, 0]
    return sorted(clusters, key=lambda one: -one.area), nearest


def _is_background(cluster: _Cluster, plane: GroundPlane, outline: np.ndarray) -> bool:
    """Whether it lies well outside the ground's outline, or runs along its edge as a wall does."""
    bearings, top = plane.bearings(cluster.points), plane.height(cluster.points).max()
    outside = np.median((bearings - outline).max(1))
    width = outline[: len(outline) // 2] + outline[len(outline) // 2 :]
    is_wall = outside > -0.03 * width.min() and np.ptp(bearings, axis=0).max() > SETTINGS.wall_length * width.min()
    return bool(is_wall or outside > top)


def _merged(clusters: list[_Cluster], plane: GroundPlane) -> list[_Cluster]:
    """One view cuts an object into pieces. A piece that cannot stand alone joins its nearest neighbour."""
    objects = list[_Cluster]()
    for one in clusters[: 10 * SETTINGS.most_objects]:
        bearings, height = plane.bearings(one.points), plane.height(one.points)
        is_small = len(one.rows) < SETTINGS.fewest_points or one.area < SETTINGS.smallest_object * clusters[0].area
        hovers = height.min() > max(3 * plane.thickness, SETTINGS.hovering * height.max())
        for other in sorted(objects, key=one.gap_to)[:3]:
            reach = SETTINGS.fragment_reach * other.size
            # The far inner wall of a cup ends above the ground, and is as high as the near outer one.
            is_inner = (
                height.min() > 2 * plane.thickness and abs(plane.height(other.points).max() / height.max() - 1) < 0.15
            )
            overlap = (bearings < plane.bearings(other.points).max(0)).all(1).mean()
            if overlap > SETTINGS.footprint_overlap or ((is_small or hovers or is_inner) and one.gap_to(other) < reach):
                other.absorb(one)
                break
        else:
            objects += [] if is_small else [one]
    return objects


def _reaches_beyond(plane: GroundPlane, outline: np.ndarray, objects: list[_Cluster]) -> bool:
    """Ground shows around what stands on it. An object's own top, seat or side ends where its other parts do."""
    points = np.concatenate([one.points for one in objects])
    margins = outline - np.quantile(plane.bearings(points), 0.99, axis=0)
    return bool(np.median(margins) > SETTINGS.ground_margin * max(one.size for one in objects))


def _far_apart(scan: NormalisedScan) -> list[np.ndarray] | None:
    """Objects whose ground was cut away, if they are further apart than the pieces of one object could be."""
    coarse = Neighbourhoods.of(scan.points[scan.even], SETTINGS.neighbours)
    groups = groups_of(coarse.pieces(SETTINGS.open_edge * np.median(coarse.spacing)), SETTINGS.fewest_points)
    parts = [_Cluster(rows, coarse.points[rows], len(rows)) for rows in groups]
    if len(parts) < 2 or not scan.is_dense:
        return None
    for number, one in enumerate(parts):
        if any(one.gap_to(other) < SETTINGS.objects_apart * max(one.size, other.size) for other in parts[:number]):
            return None
    labels = np.repeat(np.arange(len(parts)), [len(one.rows) for one in parts])
    nearest = KDTree(np.concatenate([one.points for one in parts])).query(scan.pose.enter(scan.source), 1)[1][:, 0]
    return groups_of(labels[nearest], 1)
