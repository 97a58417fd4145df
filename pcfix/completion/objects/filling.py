"""An object's new points: between those of a sparse scan, in its holes, and on its unseen side."""

from dataclasses import dataclass

import numpy as np

from pcfix.completion.holes.patches import noise_of
from pcfix.completion.new_points import NewPoints
from pcfix.completion.objects.inference import WholeShape
from pcfix.completion.objects.scan import NormalisedScan
from pcfix.completion.objects.scanned_object import ScannedObject
from pcfix.completion.objects.unseen import compare
from pcfix.completion.settings import SETTINGS
from pcfix.geometry.kdtree import KDTree

NOTHING = NewPoints.joined([])


@dataclass(frozen=True)
class Filling:
    """In the frame of the object's normalised scan."""

    between: NewPoints
    holes: NewPoints
    unseen: NewPoints
    guess: NewPoints  # the model's points that the scan lacks, before their number was fitted to its density


def fill(one: ScannedObject, shape: WholeShape | None, count: int | None) -> Filling:
    """`count` new points, or as many as match the scan's density. Without a `shape`, nothing is taken to be unseen."""
    scan, patches = one.scan, [*one.small_holes, *one.bases]
    holes = NewPoints.joined(
        [_clear_of_scan(scan, patch.resized(round(patch.size / scan.sampled))) for patch in patches]
    )
    holes = _allowed(one, holes)
    guess, seen = _missing_part(one, shape) if shape else (NOTHING, 1.0)
    scanned, unseen = (
        round(len(scan.points) / scan.sampled) + scan.strays,
        guess.size / len(shape.points) if shape else 0,
    )
    between, in_holes, beyond = _counts(scanned, holes.size, max(seen, SETTINGS.least_seen), unseen, count)
    parts = one.known.between(between), holes.resized(in_holes), _confidently_resized(guess, beyond)
    among, holes, beyond_scan = (_allowed(one, part, keep_count=True) for part in parts)
    return Filling(among, holes, beyond_scan, guess)


def shape_alone(one: ScannedObject, shape: WholeShape, count: int | None) -> Filling:
    """The model's whole shape, whatever the scan has."""
    whole = NewPoints(shape.points, one.scan.near.tree.query(shape.points, 1)[1][:, 0], shape.error)
    return Filling(NOTHING, NOTHING, whole.resized(whole.size if count is None else count), whole)


def _missing_part(one: ScannedObject, shape: WholeShape) -> tuple[NewPoints, float]:
    """The points of the shape that the scan lacks and its surroundings allow, and the share that the scan spans."""
    pose, points = one.scan.pose, shape.points
    if one.space.ground:
        points = pose.enter(one.space.onto_ground(pose.leave(points), SETTINGS.sunken * pose.radius))
    missing, nearest, seen = compare(one.boundary, points)
    part = _allowed(one, NewPoints(points, one.known.parents[nearest], shape.error).only(missing))
    return part if part.size >= SETTINGS.neighbours else NOTHING, seen


def _allowed(one: ScannedObject, new: NewPoints, keep_count: bool = False) -> NewPoints:
    """Without the points under the ground or in free space. With `keep_count`, others are put among the rest."""
    scan = one.scan
    margin = float(np.median(scan.near.spacing[scan.even])) + 2 * noise_of(scan.near, scan.even)
    allowed = one.space.allows(scan.pose.leave(new.points), margin * scan.pose.radius)
    if not keep_count:
        return new.only(allowed)
    return new.only(allowed).resized(new.size) if 1 < allowed.sum() < new.size else new


def _clear_of_scan(scan: NormalisedScan, patch: NewPoints) -> NewPoints:
    """A hole looks wider in a sample than it is, so its patch is trimmed where the whole scan has points."""
    if scan.sampled == 1 or not patch.size:
        return patch
    # Its error grows with the distance from the scan. Searching from the middle of a wide hole is slow, and needless.
    spacing = scan.near.spacing[patch.parents]
    is_near = patch.error < patch.error.min() + SETTINGS.error_slope * 3 * spacing
    margin, points = 3 * float(spacing.max()), scan.pose.enter(scan.source)
    points = points[((points > patch.points.min(0) - margin) & (points < patch.points.max(0) + margin)).all(1)]
    is_near[is_near] = KDTree(points).query(patch.points[is_near], 1)[0][:, 0] <= spacing[is_near] ** 2 * scan.sampled
    return patch.only(~is_near)


def _confidently_resized(unseen: NewPoints, count: int) -> NewPoints:
    """Doubtful points still show where a part may be, but more of them would only thicken the fog."""
    if count <= unseen.size or not unseen.error.any():
        return unseen.resized(count)
    confident = unseen.only(np.argsort(unseen.error, kind="stable")[: round(SETTINGS.confident * unseen.size)])
    return NewPoints.joined([unseen, confident.between(count - unseen.size)])


def _counts(scanned: int, in_holes: int, seen: float, unseen: float, asked: int | None) -> tuple[int, int, int]:
    """The three kinds' numbers, for one density over the whole shape. `seen` and `unseen` are shares of that."""
    known = scanned + in_holes
    whole = max(known / seen, SETTINGS.whole_points) if asked is None else (scanned + asked) / (seen + unseen)
    between, beyond = max(round(whole * seen) - known, 0), round(whole * unseen)
    if asked is None:
        beyond = min(beyond, SETTINGS.most_unseen_points)
        return max(between, SETTINGS.whole_points - known - beyond), in_holes, beyond
    if not between:  # too few to match the scan's density, so the gaps share them
        in_holes = round(asked * in_holes / max(in_holes + known * unseen / seen, 1e-9))
    beyond = max(asked - between - in_holes, 0) if unseen else 0
    return asked - in_holes - beyond, in_holes, beyond
