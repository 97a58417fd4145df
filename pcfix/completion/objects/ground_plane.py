"""The plane that objects may be standing on: a large one that has nearly everything else on one side."""

from dataclasses import dataclass

import numpy as np

from pcfix.completion.objects.scan import NormalisedScan
from pcfix.completion.settings import SETTINGS
from pcfix.geometry.neighbourhoods import fit_planes

TRIALS, TRIAL_NEIGHBOURS, MOST_PLANES, DIRECTIONS = 96, 40, 3, 24  # these bound the time of the search


@dataclass(frozen=True)
class GroundPlane:
    """In the frame of the input's points."""

    point: np.ndarray  # (3,) on the plane
    normal: np.ndarray  # (3,) towards the objects
    thickness: float  # how far its own points lie from it

    def height(self, points: np.ndarray) -> np.ndarray:
        return (points - self.point) @ self.normal

    def bearings(self, points: np.ndarray) -> np.ndarray:
        """(n, 24) how far each point lies along 24 directions in the plane. Their maxima describe a convex outline."""
        angles = np.arange(DIRECTIONS) * 2 * np.pi / DIRECTIONS
        across = np.linalg.svd(self.normal[None])[2][1:]
        return (points - self.point) @ across.T @ np.array([np.cos(angles), np.sin(angles)])


def candidate_planes(scan: NormalisedScan, up: np.ndarray | None, viewpoint: np.ndarray | None) -> list[GroundPlane]:
    """The planes that could be ground, largest first.

    Args:
        scan: the whole scan.
        up: a unit vector in the input's frame, if it is known. Only a level plane can then be ground.
        viewpoint: the sensor's position, if it is known. A plane's top is then the side that was seen.
    """
    even, sketch, pose = scan.points[scan.even], scan.sketch, scan.pose
    # Even points stand for area, and the first ones for density: a small floor can be much the denser.
    seeds = np.concatenate([even[: TRIALS * 2 // 3], sketch[: TRIALS // 3]])
    squared = np.square(even).sum(1) - 2 * seeds @ even.T
    count = min(TRIAL_NEIGHBOURS, len(even) - 1)
    centres, normals, _ = fit_planes(even, np.argpartition(squared, count, axis=1)[:, :count].astype(np.int32))
    levels, planes, places = (centres * normals).sum(1), [], pose.leave(even)
    for trial in _unlike(np.abs(normals @ even.T - levels[:, None]) < SETTINGS.plane_slab):
        normal, level, thickness = _refitted(sketch, normals[trial], levels[trial])
        plane = GroundPlane(pose.leave(normal * level), pose.axes @ normal, thickness * pose.radius)
        if viewpoint is not None and plane.height(viewpoint) < 0:
            plane = GroundPlane(plane.point, -plane.normal, plane.thickness)
        height = plane.height(places)
        beneath, own = height < -2 * plane.thickness, np.abs(height) <= plane.thickness
        # A thick slab is a curved part or terrain, unless a camera saw it.
        if own.mean() < SETTINGS.plane_share or (viewpoint is None and thickness > 2 * SETTINGS.plane_slab):
            continue
        top = own & (np.abs(scan.near.planes.normals[scan.even] @ normal) > SETTINGS.level_sheet)  # without walls
        if viewpoint is not None and top.any():  # a camera also sees the floor beside a table, and far under it
            bearings = plane.bearings(places)
            beneath &= (bearings < bearings[top].max(0)).all(1) & (height > -np.ptp(bearings[top], axis=0).min() / 4)
        is_level = up is None or plane.normal @ up > np.cos(np.radians(SETTINGS.steepest_ground))
        if beneath.mean() < SETTINGS.stray_share and is_level:
            planes.append(plane)
    return planes


def _unlike(members: np.ndarray) -> list[int]:
    """The trials that hold the most points, each counting only those that no earlier one holds."""
    chosen, free = [], np.ones(members.shape[1], bool)
    for _ in range(MOST_PLANES):
        sizes = np.count_nonzero(members & free, axis=1)
        if sizes.max() < max(SETTINGS.plane_share * len(free), 8):
            break
        chosen.append(int(sizes.argmax()))
        free &= ~members[chosen[-1]]
    return chosen


def _refitted(points: np.ndarray, normal: np.ndarray, level: float) -> tuple[np.ndarray, float, float]:
    """The normal, level and thickness of a plane fitted to its own points, as its thickness settles at their noise."""
    thickness = 2 * SETTINGS.plane_slab
    for _ in range(5):
        rows = np.flatnonzero(np.abs(points @ normal - level) <= thickness).astype(np.int32)
        if len(rows) < 3:
            break
        (centre,), (fitted,), _ = fit_planes(points, rows[None])
        normal = fitted if fitted.any() else normal
        level = float(centre @ normal)
        deviation = 1.48 * float(np.median(np.abs(points[rows] @ normal - level)))  # as a Gaussian's
        thickness = min(max(3.5 * deviation, SETTINGS.thinnest_ground), 3 * SETTINGS.plane_slab)
    height = points @ normal - level
    side = 1 if np.count_nonzero(height > thickness) >= np.count_nonzero(height < -thickness) else -1
    return side * normal.astype(float), side * level, thickness
