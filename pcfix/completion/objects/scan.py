"""A scan as the rest of completion sees it: a sample of its points, without strays, in a frame of its own."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pcfix.completion.holes.boundary import Boundary
from pcfix.completion.new_points import evenly
from pcfix.completion.objects.pose import Pose
from pcfix.completion.settings import SETTINGS
from pcfix.geometry.neighbourhoods import Neighbourhoods

TIE_BREAK = 1e-4  # radii


@dataclass(frozen=True)
class NormalisedScan:
    pose: Pose
    source: np.ndarray  # (N, 3) the points that it was made from, in their own frame
    rows: np.ndarray  # (n,) of those, in random order
    near: Neighbourhoods  # of those rows, in the pose's frame
    even: np.ndarray  # up to 1,024 places in `rows`, in farthest-point order
    sampled: float  # the share of the points that was looked at
    strays: int  # estimated for all the points, where only a sample was looked at

    @classmethod
    def of(cls, points: np.ndarray) -> "NormalisedScan":
        """`points` (N, 3) are finite and distinct."""
        rng = np.random.default_rng(0)
        sample = rng.choice(len(points), min(len(points), SETTINGS.sample_points), replace=False)
        pose = Pose.of(points[sample[:512]])
        # On a grid, rounding would otherwise choose among equal distances, and differently in each pose.
        local = pose.enter(points[sample]) + TIE_BREAK * (rng.random((len(sample), 3), np.float32) - 0.5)
        near = Neighbourhoods.of(local, SETTINGS.neighbours)
        kept = np.flatnonzero(~_lone_strays(near))
        even = evenly(local[kept][: SETTINGS.sketch_points], SETTINGS.even_points)
        if (clumps := _in_far_clumps(local[kept], even)).any():
            kept = kept[~clumps]
            even = evenly(local[kept][: SETTINGS.sketch_points], SETTINGS.even_points)
        if len(kept) < len(local):
            near = Neighbourhoods.of(local[kept], SETTINGS.neighbours)
        sampled = len(sample) / len(points)
        return cls(pose, points, sample[kept], near, even, sampled, round((len(sample) - len(kept)) / sampled))

    @property
    def points(self) -> np.ndarray:
        """(n, 3) float32, in radii from the scan's centre."""
        return self.near.points

    @property
    def sketch(self) -> np.ndarray:
        """A few thousand of the points, at random."""
        return self.points[: SETTINGS.sketch_points]

    @property
    def is_dense(self) -> bool:
        """Whether a gap in it is more than chance."""
        return len(self.points) >= SETTINGS.dense_points

    @cached_property
    def boundary(self) -> Boundary:
        return Boundary(self.near)


def _lone_strays(near: Neighbourhoods) -> np.ndarray:
    """A clean scan has lone points too, where it grazed a surface or caught a far corner, and they tell the model much.

    So they count as strays only where three or more have no companion at all, or where they are far from everything.
    """
    reach = near.distances[:, 3]
    sparseness, remote = reach / np.median(reach), SETTINGS.remote * np.median(reach)
    if np.count_nonzero(near.distances[:, 1] > remote) < 3:
        return near.distances[:, 1] > max(0.5, remote)
    out_of_place = (sparseness > SETTINGS.sparse) & (near.isolation(3) > SETTINGS.isolated)
    return (sparseness > SETTINGS.remote) | out_of_place


def _in_far_clumps(points: np.ndarray, even: np.ndarray) -> np.ndarray:
    """Strays that keep each other company a radius or more from the rest, such as a reflection or "no data" rows."""
    from_centre = np.linalg.norm(points, axis=1)
    outermost = np.sort(from_centre)[int(len(points) * (1 - SETTINGS.stray_share))]
    if from_centre.max() < outermost + 0.5:
        return np.zeros(len(points), bool)
    coarse = Neighbourhoods.of(points[even], SETTINGS.neighbours)
    squared, nearest = coarse.tree.query(points, 1)
    piece = coarse.pieces(1.0)[nearest[:, 0]]
    small = (np.bincount(piece) < SETTINGS.stray_share * len(points))[piece] | (squared[:, 0] > 1)
    if small.all() or not small.any():
        return np.zeros(len(points), bool)
    rest = Neighbourhoods.of(points[~small][: SETTINGS.sketch_points], 1).tree
    small[small] = rest.query(points[small], 1)[0][:, 0] > 1
    return small
