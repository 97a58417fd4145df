"""Tells by plain geometry whether a scan is of a scene, which has no whole shape to complete."""

from enum import Enum

import numpy as np

from pcfix.cloud import Cloud
from pcfix.completion.holes.boundary import groups_of
from pcfix.completion.holes.planar import PlaneFrame
from pcfix.completion.objects.scan import NormalisedScan
from pcfix.completion.objects.segmentation import Segmentation
from pcfix.completion.settings import SETTINGS
from pcfix.errors import PcfixError
from pcfix.geometry.neighbourhoods import Neighbourhoods

GROUND_CLASS = 2  # in the LAS specification


class SceneClass(Enum):
    SURVEY = "a survey of a site"
    ROOM = "a room"
    TERRAIN = "terrain"
    SURROUNDINGS = "a room or a street"


def refuse_scene(cloud: Cloud, scan: NormalisedScan, found: Segmentation, one_view: bool) -> None:
    """Raises PcfixError if `scene_class` finds a scene."""
    if scene := scene_class(cloud, scan, found, one_view):
        raise PcfixError(
            f"this looks like {scene.value}, which has no whole shape: use --holes SIZE to close its holes, "
            "crop it to the objects, or pass --force"
        )


def scene_class(cloud: Cloud, scan: NormalisedScan, found: Segmentation, one_view: bool) -> SceneClass | None:
    """None unless the scan is plainly a scene. `one_view` says that all of it was seen from a known viewpoint."""
    if len(scan.source) < SETTINGS.fewest_in_scene:
        return None
    if _is_survey(cloud, scan):
        return SceneClass.SURVEY
    spacing = scan.near.spacing
    falloff = np.quantile(spacing[scan.even], 0.9) / np.median(spacing)
    if len(found.objects) > SETTINGS.most_objects:
        return SceneClass.SURROUNDINGS
    if _is_woodland(scan, found):
        return SceneClass.TERRAIN
    is_close_up = falloff < SETTINGS.scene_falloff or len(found.objects) <= SETTINGS.few_objects
    if found.ground and (is_close_up or one_view):
        return None
    if _is_furnished_room(scan):
        return SceneClass.ROOM
    even = scan.points[scan.even]
    _, width, depth = np.linalg.svd(even - even.mean(0), compute_uv=False)
    thin, _, long = Neighbourhoods.of(even, SETTINGS.neighbours).planes.spreads.T
    roughness = np.median(thin / (long + 1e-20))
    if depth < SETTINGS.terrain_relief * width and roughness > SETTINGS.terrain_roughness and _is_one_layer(scan):
        return SceneClass.TERRAIN
    is_cluttered = roughness > SETTINGS.clutter and len(scan.source) > SETTINGS.sample_points
    if falloff > (SETTINGS.cluttered_falloff if is_cluttered else SETTINGS.scene_falloff):
        return SceneClass.SURROUNDINGS
    return None


def _is_survey(cloud: Cloud, scan: NormalisedScan) -> bool:
    """Georeferenced or classified, so that its unit is the metre or the foot, and too large for an object."""
    classes = cloud.field("classification")
    is_mapped = cloud.crs is not None or (classes is not None and np.mean(classes == GROUND_CLASS) > 0.05)
    return bool(is_mapped and scan.pose.radius > SETTINGS.largest_object)


def _is_woodland(scan: NormalisedScan, found: Segmentation) -> bool:
    """Many things that fill volumes, on ground that does not."""
    if not found.ground or len(found.objects) < 5:
        return False
    thin, _, long = scan.near.planes.spreads.T
    fills = thin > SETTINGS.foliage * long
    above = found.ground.height(scan.source[scan.rows]) > found.ground.thickness
    return bool(fills[above].mean() > 0.6 and fills[~above].mean() < 0.1)


def _is_furnished_room(scan: NormalisedScan) -> bool:
    """Three or more planes at right angles that bound the scan and hold most of it, around several small things."""
    even, normals, slab = scan.points[scan.even], scan.near.planes.normals[scan.even], SETTINGS.plane_slab
    on_plane = np.abs(normals @ even.T - (normals * even).sum(1)[:, None]) < slab
    on_plane &= np.abs(normals @ normals.T) > np.cos(np.radians(SETTINGS.same_sheet / 2))
    walls, held, free, inside = np.zeros((0, 3)), 0.0, np.ones(len(even), bool), np.ones(len(scan.sketch), bool)
    for _ in range(12):
        if np.mean(members := on_plane[(on_plane & free).sum(1).argmax()] & free) < SETTINGS.wall_share:
            break
        frame, free = PlaneFrame.through(even[members]), free & ~members
        height, cosines = frame.enter(scan.sketch)[:, 2], np.abs(walls @ frame.axes[2])
        is_outermost = min(np.mean(height > 2 * slab), np.mean(height < -2 * slab)) < SETTINGS.stray_share
        if is_outermost and ((cosines < 0.1) | (cosines > 0.99)).all():
            walls, held = np.r_[walls, frame.axes[2:]], held + members.mean()
            inside &= height * np.sign(height.mean()) > slab
    if len(walls) < 3 or held < 0.5 or inside.mean() < 0.01:
        return False
    contents = Neighbourhoods.of(scan.sketch[inside], SETTINGS.neighbours)
    things = groups_of(contents.pieces(3 * np.median(contents.spacing)), 15)
    return sum(float(np.linalg.norm(np.ptp(contents.points[rows], axis=0))) < SETTINGS.furniture for rows in things) > 1


def _is_one_layer(scan: NormalisedScan) -> bool:
    """Whether it lacks an underside, which a flat object that was scanned all round has. Foliage is none."""
    centred = scan.sketch - scan.sketch.mean(0)
    local = centred @ np.linalg.svd(centred, full_matrices=False)[2].T
    above = Neighbourhoods.of(np.ascontiguousarray(local * np.array([1, 1, 0], np.float32)), 4)
    step = np.ptp(local[above.rows, 2], axis=1) / above.distances[:, -1]
    thin, _, long = scan.near.planes.spreads.T
    return bool(np.quantile(step, 0.3) < 1 or np.median(thin / (long + 1e-20)) > SETTINGS.clutter)
