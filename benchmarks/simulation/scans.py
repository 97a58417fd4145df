"""Scans of triangle soups, by sampling or by casting rays with Open3D."""

import numpy as np
import open3d as o3d
from scipy.spatial.transform import Rotation

from pcfix.geometry.sampling import uniform
from pcfix.models.screen import Sight
from pcfix.simulation.furniture import table
from pcfix.simulation.shapes import block, log_uniform
from simulation import scenes
from simulation.objects import load, standing


def sample(soup, count, rng):
    corners = soup.reshape(-1, 3)
    return uniform(corners, np.arange(len(corners)).reshape(-1, 3), count, rng)[0]


def direction(rng, lowest=-1.0):
    height, angle = rng.uniform(lowest, 1), rng.uniform(0, 2 * np.pi)
    return np.array([*np.sqrt(1 - height**2) * np.array([np.cos(angle), np.sin(angle)]), height])


class Scanner:
    def __init__(self, soup):
        self.soup, self.scene = soup, o3d.t.geometry.RaycastingScene(nthreads=1)
        corners = soup.reshape(-1, 3).astype(np.float32)
        self.scene.add_triangles(corners, np.arange(len(corners), dtype=np.uint32).reshape(-1, 3))

    def cast(self, eyes, rays, farthest=np.inf):
        """The points that are hit, and their triangles."""
        eyes = np.broadcast_to(eyes, rays.shape)
        hits = self.scene.cast_rays(np.hstack([eyes, rays]).astype(np.float32), nthreads=1)
        depth = hits["t_hit"].numpy()
        hit = depth < farthest
        return eyes[hit] + rays[hit] * depth[hit, None], hits["primitive_ids"].numpy()[hit]

    def camera(self, eye, target, half_width, pixels, farthest=np.inf):
        """`half_width` is that of the picture, at the target's distance."""
        ahead = target - eye
        across = np.linalg.svd(ahead[None])[2][1:] * half_width
        grid = np.stack(np.meshgrid(*[np.linspace(-1, 1, pixels)] * 2), -1).reshape(-1, 2)
        return self.cast(eye, ahead + grid @ across, farthest)

    def station(self, eye, rng, rays=30_000):
        """A turning LiDAR with a few rings, or a tripod scanner."""
        rings = int(rng.choice([16, 32, 64, 120, 120]))
        low, high = (-1, 1.4) if rings > 64 else (-0.43, rng.uniform(0.03, 0.3))
        sweep = rng.uniform(0, 7) + np.linspace(0, rng.choice([1.5, 3, 6.28, 6.28]), rays // rings)
        turn, tilt = (angles.ravel() for angles in np.meshgrid(sweep, np.linspace(low, high, rings)))
        rays = np.stack([np.cos(turn) * np.cos(tilt), np.sin(turn) * np.cos(tilt), np.sin(tilt)], 1)
        return self.cast(eye, rays, rng.uniform(40, 150))[0]

    def visible(self, points, eyes):
        """Of points on the soup, those that one of the eyes sees."""
        rays = (np.hstack([np.broadcast_to(eye, points.shape), points - eye]).astype(np.float32) for eye in eyes)
        return points[np.any([self.scene.cast_rays(r, nthreads=1)["t_hit"].numpy() > 0.995 for r in rays], axis=0)]


def view(soup, rng, pixels=150):
    """A depth image of all of an object, from any side."""
    low, high = soup.min((0, 1)), soup.max((0, 1))
    centre, size = (low + high) / 2, np.linalg.norm(high - low)
    eye = centre + direction(rng) * size * log_uniform(rng, 0.75, 3)
    return Scanner(soup).camera(eye, centre, 0.6 * size, pixels)[0]


def floor_under(soup, rng):
    """A rectangle or a disc that reaches a little or far beyond the object."""
    low, high = soup.min((0, 1)), soup.max((0, 1))
    sides = (high - low)[:2] if rng.random() < 0.4 else np.full(2, (high - low)[: rng.integers(2, 4)].max())
    margin = log_uniform(rng, 0.09, 1.2) * sides.max()
    at = [*(low + high)[:2] / 2 + rng.uniform(-0.5, 0.5, 2) * margin * rng.random(), low[2]]
    if rng.random() < 0.3:
        return block((*sides * 1.2 + 2 * margin, 0), at, 24)
    return scenes.ground(*sides + 2 * margin) + at


def object_scan(objects, rng):
    soup, kind = standing(objects.draw(rng), 1, rng) * np.exp(rng.normal(size=3) * 0.15), rng.random()
    if kind < 0.7:
        points = np.concatenate([view(soup, rng, rng.integers(60, 220)) for _ in range(rng.choice([1, 1, 1, 1, 2, 4]))])
    elif kind < 0.76:
        points = soup.reshape(-1, 3) if len(soup) > 2000 else sample(soup, 3000, rng)
    else:
        points = sample(soup, int(log_uniform(rng, 1000, 20_000)), rng)
    if len(points) and rng.random() < 0.25:
        distance = np.linalg.norm(points - direction(rng) * rng.uniform(0.3, 3), axis=1)
        points = points[distance > np.quantile(distance, rng.uniform(0.02, 0.55))]
    return points


def supported_scan(objects, rng):
    """An object on a floor or table, and which of the points are the object's."""
    soup = objects.draw(rng)
    soup = standing(soup[..., [0, 2, 1]] if rng.random() < 0.15 else soup, 1, rng)
    floor = floor_under(soup, rng)
    if rng.random() < 0.5:
        scanner, reach = Scanner(np.concatenate([soup, floor])), np.abs(floor).max() * rng.uniform(0.8, 1.3)
        eyes = [direction(rng, 0.2) * reach * rng.uniform(1.8, 5) for _ in range(rng.choice([1, 1, 2, 5]))]
        hits = [scanner.camera(eye, np.array([0, 0, 0.2]), max(reach, 0.8), 170) for eye in eyes]
        points, faces = (np.concatenate(part) for part in zip(*hits, strict=True))
        return points, faces < len(soup)
    points = view(soup, rng, rng.integers(80, 200)) if rng.random() < 0.85 else sample(soup, 8000, rng)
    floor = sample(floor, int(len(points) * log_uniform(rng, 0.15, 4)) + 1, rng)
    if len(points) and rng.random() < 0.5:
        floor[:, 2] = points[:, 2].min()
    return np.concatenate([points, floor]), np.arange(len(points) + len(floor)) < len(points)


def scene_scan(soup, eye, rng, from_above=False):
    kind, size = rng.random(), np.ptp(soup, axis=(0, 1)).max()
    if kind < 0.3:
        return sample(soup, 20_000, rng)
    scanner = Scanner(soup)
    if kind < 0.55:
        eyes = [eye + rng.normal(size=3) * [size, size / 3, 0] * 0.15 for _ in range(rng.integers(1, 6))]
        return scanner.visible(sample(soup, 25_000, rng), [eye, *eyes])
    if from_above and kind < 0.8:
        return scanner.camera(np.array([0, 0, 3 * size]), np.zeros(3), size / 2, 150)[0]
    if kind < 0.9:
        step = np.array([size / 9, 0, 0])
        return np.concatenate([scanner.station(eye + i * step, rng) for i in range(rng.choice([1, 1, 3]))])
    target = direction(rng) * [0.1, 0.1, 0] * size - eye * [1, 1, 0]
    return scanner.camera(eye, target, 0.8 * np.linalg.norm(target - eye), 150)[0]


def group_scan(objects, rng):
    soup, eye = scenes.table_top(rng, objects, rng.random() < 0.75)
    if rng.random() < 0.3:
        return sample(soup, 20_000, rng)
    return Scanner(soup).camera(eye, np.zeros(3), rng.uniform(0.8, 1.3), 200)[0]


def scan_of(sight, objects, rng):
    """Points, and which of them are of the floor under a single object."""
    if sight is Sight.SUPPORTED:
        points, on_object = supported_scan(objects, rng)
        return points, ~on_object
    if sight is Sight.OBJECT:
        points = object_scan(objects, rng)
    elif sight is Sight.GROUP:
        points = group_scan(objects, rng)
    else:
        make = scenes.room if sight is Sight.ROOM else (scenes.street, scenes.terrain, scenes.terrain)[rng.integers(3)]
        points = scene_scan(*make(rng, objects), rng, from_above=sight is Sight.OUTDOORS)
        if len(points) and rng.random() < 0.3:  # covered unevenly, as by a walk or by photographs
            walk = points[rng.integers(len(points), size=rng.integers(2, 9))]
            away = np.linalg.norm(points[:, None] - walk, axis=2).min(1)
            points = points[rng.random(len(points)) * (away / (np.quantile(away, 0.4) + 1e-9)) ** 3 < 1]
    return points, np.zeros(len(points), bool)


def profile_of(sight, objects, rng):
    """A few turns of a profile scanner on a vehicle: a slice of a scene. The result is like that of `scan_of`."""
    soup, eye = (scenes.room if sight is Sight.ROOM else (scenes.street, scenes.terrain)[rng.integers(2)])(rng, objects)
    tilt = Rotation.from_euler("yz", [rng.uniform(0.7, 1.6), rng.normal(0, 0.5)])
    angle = np.linspace(0, 2 * np.pi * rng.integers(1, 12), 15_000)
    rays = tilt.apply(np.stack([np.cos(angle), np.sin(angle), 0 * angle], 1))
    points = Scanner(soup).cast(eye + np.outer(angle, [log_uniform(rng, 0.002, 0.05), 0, 0]), rays, 150)[0]
    return points, np.zeros(len(points), bool)


def table_or_floor(sight, objects, rng):
    """The hardest pair, in few points: a table from below, and an object on a floor. Like `scan_of`."""
    if sight is Sight.SUPPORTED:
        points, on_floor = scan_of(sight, objects, rng)
        kept = rng.permutation(len(points))[: rng.integers(900, 4000)]
        return points[kept], on_floor[kept]
    tables = [path for path in objects.clouds if "table" in path.parent.name.lower()]
    soup = standing(load(tables[rng.integers(len(tables))]) if rng.random() < 0.6 else table(rng), 1, rng)
    eye = -direction(rng, 0.1) * rng.uniform(1.2, 3)
    points = Scanner(soup).camera(eye, soup.mean((0, 1)), 0.8, rng.integers(45, 110))[0]
    return points, np.zeros(len(points), bool)


def strays_around(points, rng, share=0.01):
    low, high = points.min(0), points.max(0)
    reach = np.linalg.norm(high - low) * log_uniform(rng, 0.02, 3)
    return rng.uniform(low - reach, high + reach, (int(len(points) * share) + 1, 3))


def as_delivered(points, marks, rng, fewest):
    """Noisy, rounded or thinned, with strays, and in any pose. `marks` follow their rows."""
    size = np.linalg.norm(np.ptp(points, axis=0))
    if rng.random() < 0.7:
        points = points + rng.normal(size=points.shape) * size * log_uniform(rng, 1e-4, 4e-3)
    if rng.random() < 0.15:
        points = np.round(points / size * 400) * size / 400
    if rng.random() < 0.6:
        kept = rng.random(len(points)) * len(points) < log_uniform(rng, fewest, 10_000)
        points, marks = points[kept], marks[kept]
    if rng.random() < 0.25:
        points = np.concatenate([points, strays_around(points, rng, rng.uniform(0, 0.02))])
    return points @ Rotation.random(random_state=rng).as_matrix(), np.pad(marks, (0, len(points) - len(marks)))
