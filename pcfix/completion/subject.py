"""Finds the object in a cloud: sets strays and its floor aside, and says no to scenes."""

from dataclasses import dataclass

import numpy as np
import torch

from pcfix.additions import usable_points
from pcfix.cloud import Cloud
from pcfix.completion.body import Body
from pcfix.completion.pose import Pose
from pcfix.completion.support import Support, find_support
from pcfix.completion.traits import traits
from pcfix.errors import PcfixError
from pcfix.geometry.sampling import uniform
from pcfix.models.network import Network
from pcfix.models.screen import Sight

FEWEST_POINTS = 32
MESH_SAMPLES = 32_768
SURE_OF_FLOOR = 0.85
# How sure the screen must be to refuse a cloud of so many points. It does not see the count, and few scenes are small.
SURE_OF_SCENE = {2048: 0.98, 8192: 0.88, 65_536: 0.5}
SCENES = {
    Sight.GROUP: "several separate things",
    Sight.ROOM: "a room",
    Sight.OUTDOORS: "terrain or a street",
}


@dataclass(frozen=True)
class Floor:
    support: Support
    pose: Pose  # the frame that the support is in
    points: int

    def is_above(self, points: np.ndarray) -> np.ndarray:
        return self.support.height(self.pose.enter(points)) > -2 * self.support.thickness


@dataclass(frozen=True)
class Subject:
    cloud: Cloud
    body: Body
    rows: np.ndarray  # for each of the body's points, its row in the cloud
    unmeasured: int
    floor: Floor | None


def find_subject(cloud: Cloud, screen: Network, up: np.ndarray | None, force: bool, keep_floor: bool) -> Subject:
    """Raises PcfixError for a cloud that holds no single object, unless `force` is set."""
    points, rows, measured = usable_points(cloud)
    points, rows = _surface_of(cloud, rows) or (points, rows)
    if len(points) < FEWEST_POINTS:
        raise PcfixError(f"{len(points)} distinct points are too few to complete; it takes {FEWEST_POINTS}")
    body, floor = Body.of(points), None
    odds, support = _screened(body, screen, up)
    if not force:
        _refuse_scene(odds, len(points))
    if (
        support
        and not keep_floor
        and odds[Sight.SUPPORTED] > SURE_OF_FLOOR * (odds[Sight.SUPPORTED] + odds[Sight.OBJECT])
    ):
        clear = support.height(body.pose.enter(points)) > support.thickness
        if np.count_nonzero(clear) >= FEWEST_POINTS:
            floor = Floor(support, body.pose, int(np.count_nonzero(~clear)))
            body, rows = Body.of(points[clear]), rows[clear]
            if not force:
                _refuse_scene(_screened(body, screen, up)[0], len(rows))
    return Subject(cloud, body, rows[body.rows], len(cloud) - measured, floor)


def _surface_of(cloud: Cloud, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """A mesh has no gap where it has faces, however far apart its corners are. So samples of them stand for it."""
    triangles = cloud.triangles()
    if triangles is None or 3 * len(triangles) < len(rows):
        return None
    try:
        corners, count = cloud.metric_frame().to_metric(cloud.points), max(MESH_SAMPLES, len(rows))
        points, faces = uniform(corners, triangles, count, np.random.default_rng(0))
    except ValueError:  # no area, or a corner without coordinates
        return None
    return points, triangles[faces, 0]


def _screened(body: Body, screen: Network, up: np.ndarray | None) -> tuple[np.ndarray, Support | None]:
    """The probability of each Sight, and the plane that is the floor if there is one."""
    support = find_support(body, None if up is None else up @ body.pose.axes)
    odds = screen(torch.from_numpy(traits(body, support))[None])[0].softmax(0).numpy()
    if odds.argmax() == Sight.ROOM and _is_empty_box(body):
        odds[Sight.OBJECT], odds[Sight.ROOM] = odds[Sight.OBJECT] + odds[Sight.ROOM], 0
    return odds, support


def _is_empty_box(body: Body) -> bool:
    """Convex and evenly sampled. With nothing in it, and no scanner's trace, there is no sign that a box is a room."""
    even, normals = body.points[body.even], body.near.planes.normals[body.even]
    heights = normals @ even[:256].T - (normals * even).sum(1)[:, None]
    inside = np.minimum((heights > 0.1).mean(1), (heights < -0.1).mean(1)) > 0.12
    densest, sparsest = np.quantile(body.near.spacing[body.even], [0.1, 0.9])
    return bool(inside.mean() < 0.015 and sparsest < 3 * densest)


def _refuse_scene(odds: np.ndarray, points: int) -> None:
    needed = np.interp(np.log(points), np.log(list(SURE_OF_SCENE)), list(SURE_OF_SCENE.values()))
    if sum(odds[sight] for sight in SCENES) > needed:
        raise PcfixError(
            f"this looks like {SCENES[max(SCENES, key=lambda sight: odds[sight])]}, and completion is for a single "
            "object: crop the scan to one, use 'pcfix upsample' to make a scene denser, or pass --force"
        )
