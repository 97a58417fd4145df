"""The new points: between those of a sparse scan, in its small holes, and on its unseen side."""

from dataclasses import dataclass

import numpy as np

from pcfix.completion.body import NEIGHBOURS, Body
from pcfix.completion.holes import clear_of_scan, fill_holes
from pcfix.completion.patch import Patch
from pcfix.completion.unseen import compare
from pcfix.geometry.neighbourhoods import Neighbourhoods

WHOLE_POINTS, MOST_UNSEEN_POINTS = 16_384, 1_000_000
CONFIDENT = 0.7  # the share of the model's points, least doubtful first, that further points are put between
FEWEST_UNSEEN = 8
KEPT = 0.96  # of them, beside a dense scan: the rest are a scatter far from any surface
LEAST_SEEN = 0.1  # a scan is taken to span at least this share of its shape


@dataclass(frozen=True)
class Filling:
    between: Patch
    holes: Patch
    unseen: Patch
    hole_count: int


def fill(body: Body, shape: np.ndarray, error: np.ndarray, allowed: np.ndarray, count: int | None) -> Filling:
    """`shape` is the model's, in the body's frame. Of its rows, only those `allowed` may be used."""
    patches = fill_holes(body)
    holes = Patch.joined(patches)
    scan = Patch(body.points, np.arange(len(body.points), dtype=np.int32), body.near.planes.spreads[:, 0])
    known = Patch.joined([scan, holes.resized(round(holes.size * body.sampled))])
    holes = clear_of_scan(body, holes)
    missing, nearest, seen = compare(Neighbourhoods.of(known.points, NEIGHBOURS) if patches else body.near, shape)
    wanted = missing & allowed
    unseen = Patch(shape, known.beside[nearest], error).only(wanted & (np.count_nonzero(wanted) >= FEWEST_UNSEEN))
    scanned = round(len(body.points) / body.sampled) + body.strays
    counts = _counts(scanned, holes.size, max(seen, LEAST_SEEN), unseen.size / len(shape), count)
    return Filling(
        known.between(counts[0]), holes.resized(counts[1]), _confidently_resized(unseen, counts[2]), len(patches)
    )


def _confidently_resized(unseen: Patch, count: int) -> Patch:
    """Doubtful points still show where a part may be, but more of them would only thicken the fog."""
    if count <= unseen.size or not unseen.error.any():
        return unseen.resized(count)
    order = np.argsort(unseen.error, kind="stable")
    kept, confident = (unseen.only(order[: round(share * unseen.size)]) for share in (KEPT, CONFIDENT))
    return Patch.joined([kept, confident.between(count - kept.size)])


def _counts(scanned: int, in_holes: int, seen: float, unseen: float, asked: int | None) -> tuple[int, int, int]:
    """The three kinds' numbers, for one density over the whole shape. `seen` and `unseen` are shares of that."""
    known = scanned + in_holes
    whole = max(known / seen, WHOLE_POINTS) if asked is None else (scanned + asked) / (seen + unseen)
    between, beyond = max(round(whole * seen) - known, 0), round(whole * unseen)
    if asked is None:
        beyond = min(beyond, MOST_UNSEEN_POINTS)
        return max(between, WHOLE_POINTS - known - beyond), in_holes, beyond
    if not between:  # too few to match the scan's density, so the gaps share them
        in_holes = round(asked * in_holes / max(in_holes + known * unseen / seen, 1e-9))
    beyond = asked - between - in_holes if unseen else 0
    return asked - in_holes - beyond, in_holes, beyond
