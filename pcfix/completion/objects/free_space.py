"""Where the sensor stood, and the space that it saw through."""

from dataclasses import dataclass

import numpy as np

from pcfix.cloud import Cloud
from pcfix.completion.holes.patches import noise_of
from pcfix.completion.objects.scan import NormalisedScan
from pcfix.completion.settings import SETTINGS
from pcfix.geometry.kdtree import KDTree
from pcfix.geometry.neighbourhoods import Neighbourhoods

MOST_RAYS = 1_000_000  # this bounds the time


@dataclass(frozen=True)
class FreeSpace:
    """The rays from one viewpoint to the measured points."""

    viewpoint: np.ndarray  # (3,)
    rays: KDTree  # of unit vectors
    ranges: np.ndarray  # (N,) each ray's length
    step: float  # the usual angle between neighbouring rays

    @classmethod
    def of(cls, points: np.ndarray, viewpoint: np.ndarray) -> "FreeSpace":
        directions, ranges = _polar(points[:: len(points) // MOST_RAYS + 1], viewpoint)
        rays = KDTree(directions)
        squared = rays.query(directions[:: len(directions) // 2000 + 1], 5)[0][:, -1]
        return cls(viewpoint, rays, ranges, float(np.sqrt(np.median(squared))))

    def clearance(self, points: np.ndarray, rays: int = 1) -> np.ndarray:
        """How far beyond each point all of its nearest `rays` went on; -inf where none passed."""
        directions, ranges = _polar(points, self.viewpoint)
        squared, nearest = self.rays.query(directions, rays)
        return np.where(squared[:, 0] < self.step**2, self.ranges[nearest].min(1) - ranges, -np.inf)


def _polar(points: np.ndarray, viewpoint: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    ranges = np.linalg.norm(points - viewpoint, axis=1)
    return (points - viewpoint) / np.maximum(ranges, 1e-300)[:, None], ranges


def evident_viewpoint(cloud: Cloud, scan: NormalisedScan) -> np.ndarray | None:
    """The sensor's position in the metric frame, if the file or the points themselves show it."""
    stated = cloud.sensor_positions()
    for place in _camera_centre(cloud), stated if stated is not None and stated.ndim == 1 else None:
        if place is not None and is_one_view(scan, place := cloud.metric_frame().to_metric(place[None])[0]):
            return place
    origin = scan.pose.enter(np.zeros(3))
    nearest, farthest = SETTINGS.sensor_distances
    is_apart = nearest < np.linalg.norm(origin) < farthest
    in_front = _thins_out_from(scan, origin) or (is_apart and _bulges_towards(scan, origin))
    return np.zeros(3) if in_front and is_one_view(scan, np.zeros(3)) else None


def _camera_centre(cloud: Cloud) -> np.ndarray | None:
    """Of the pinhole camera that takes an organised cloud's points to their pixels, by direct linear transformation."""
    rows = np.flatnonzero(np.isfinite(cloud.points).all(1) & cloud.points.any(1))
    if not cloud.grid or min(cloud.grid) < 8 or len(rows) < SETTINGS.fewest_points:
        return None
    rows = np.random.default_rng(0).choice(rows, 4000)
    centre, size = cloud.points[rows].mean(0), cloud.points[rows].std(0).max()
    points = np.c_[(cloud.points[rows] - centre) / size, np.ones(len(rows))]
    pixels = np.stack(np.divmod(rows, cloud.grid[1]), 1) / max(cloud.grid) - 0.5
    equations = np.block([[points, 0 * points, -pixels[:, :1] * points], [0 * points, points, -pixels[:, 1:] * points]])
    _, misfits, solutions = np.linalg.svd(equations, full_matrices=False)
    eye = np.linalg.svd(solutions[-1].reshape(3, 4))[2][-1]
    if misfits[-1] > 0.05 * misfits[-2] or abs(eye[3]) < 1e-6:  # no camera fits, or many do
        return None
    return centre + size * eye[:3] / eye[3]


def is_one_view(scan: NormalisedScan, viewpoint: np.ndarray) -> bool:
    """Whether the scan faces `viewpoint`, in the input's frame, with hardly any point hidden behind another."""
    directions, ranges = _polar(scan.points[: 4 * SETTINGS.sketch_points].astype(float), scan.pose.enter(viewpoint))
    around = Neighbourhoods.of(directions, 7)
    margin = 3 * noise_of(scan.near, scan.even) + SETTINGS.same_surface
    in_front = ranges[:, None] - ranges[around.rows] > margin + 4 * around.distances * ranges[:, None]
    offsets = scan.points[around.rows] - scan.points[: len(ranges), None]
    in_front &= np.abs(offsets @ scan.near.planes.normals[: len(ranges), :, None])[..., 0] > margin  # not just grazed
    rays = _polar(scan.points[scan.even], scan.pose.enter(viewpoint))[0]
    is_edge_on = np.quantile(np.abs((rays * scan.near.planes.normals[scan.even]).sum(1)), 0.3) < SETTINGS.edge_on
    return bool(np.mean(in_front.sum(1) >= 2) < SETTINGS.most_hidden and not is_edge_on)


def _thins_out_from(scan: NormalisedScan, viewpoint: np.ndarray) -> bool:
    """Whether the spacing grows with the distance from there, as it does from a sensor."""
    near, far = np.quantile(ranges := _polar(scan.points[scan.even], viewpoint)[1], [0.1, 0.9])
    spacing = scan.near.spacing[scan.even]
    return bool(far > 1.5 * near and np.median(spacing[ranges >= far]) > 1.5 * np.median(spacing[ranges <= near]))


def _bulges_towards(scan: NormalisedScan, viewpoint: np.ndarray) -> bool:
    """One view is also a single layer from straight behind. But objects, and things on a table, stand out."""
    directions, ranges = _polar(scan.points[scan.even].astype(float), viewpoint)
    ahead = directions.mean(0) / (np.linalg.norm(directions.mean(0)) + 1e-20)
    if (directions @ ahead).min() < 0.3:
        return False
    pixels, nearness = directions / (directions @ ahead)[:, None], 1 / (ranges * (directions @ ahead))
    relief = nearness - pixels @ np.linalg.lstsq(pixels, nearness)[0]  # a plane's nearness is linear in the pixel
    middle = np.linalg.norm(pixels - pixels.mean(0), axis=1)
    return bool(np.mean(relief * (middle.mean() - middle)) > 0)
