"""The scanned thing as the models see it: a sample of its points, without strays, in a frame of its own."""

from dataclasses import dataclass

import numpy as np
import torch

from pcfix.completion.pose import Pose
from pcfix.geometry.neighbourhoods import Neighbourhoods
from pcfix.kernels.farthest import farthest_rows
from pcfix.kernels.packed import Packed

MOST_POINTS, SKETCH_POINTS, EVEN_POINTS = 100_000, 8192, 1024
NEIGHBOURS = 12
ISOLATED, SPARSE, REMOTE = 2.0, 2.2, 5.0  # times the usual distance to the third neighbour: nearby, and over all
FEWEST_LONERS = 3
HARMLESS = 0.015  # in radii: a point with company this near cannot mislead a model
CLUMP_SHARE, CLUMP_DISTANCE = 0.04, 1.0  # a smaller group, more radii than this from all the rest, is astray too
TIE_BREAK = 1e-4


@dataclass(frozen=True)
class Body:
    pose: Pose
    source: np.ndarray  # (N, 3) the points that it was made from, in their own frame
    rows: np.ndarray  # (n,) of those, in random order
    near: Neighbourhoods  # of those rows, in the pose's frame
    even: np.ndarray  # up to 1,024 places in `rows`, in farthest-point order
    sampled: float  # the share of the points that was looked at
    strays: int  # estimated for all the points, where only a sample was looked at

    @classmethod
    def of(cls, points: np.ndarray) -> "Body":
        """`points` (N, 3) are finite and distinct."""
        rng = np.random.default_rng(0)
        sample = rng.choice(len(points), min(len(points), MOST_POINTS), replace=False)
        pose = Pose.of(points[sample[:512]])
        # On a grid, rounding would otherwise choose among equal distances, and differently in each pose.
        local = pose.enter(points[sample]) + TIE_BREAK * (rng.random((len(sample), 3), np.float32) - 0.5)
        near = Neighbourhoods.of(local, NEIGHBOURS)
        kept = np.flatnonzero(~_lonely(near))
        even = evenly(local[kept][:SKETCH_POINTS], EVEN_POINTS)
        if (clumps := _in_far_clumps(local[kept], even)).any():
            kept = kept[~clumps]
            even = evenly(local[kept][:SKETCH_POINTS], EVEN_POINTS)
        if len(kept) < len(local):
            near = Neighbourhoods.of(local[kept], NEIGHBOURS)
        sampled = len(sample) / len(points)
        return cls(pose, points, sample[kept], near, even, sampled, round((len(sample) - len(kept)) / sampled))

    @property
    def points(self) -> np.ndarray:
        return self.near.points


def evenly(points: np.ndarray, count: int) -> np.ndarray:
    """The rows of up to `count` evenly spread points."""
    return farthest_rows(Packed.of([torch.from_numpy(points)]), min(len(points), count))[0].numpy()


def _lonely(near: Neighbourhoods) -> np.ndarray:
    """A clean scan has lone points too, where it grazed a surface or caught a far corner, and they tell the model much.

    So they count as strays only where several have no companion at all, or where they are far from everything.
    """
    reach = near.distances[:, 3]
    sparseness = reach / np.median(reach)
    if np.count_nonzero(near.distances[:, 1] > REMOTE * np.median(reach)) < FEWEST_LONERS:
        return near.distances[:, 1] > max(CLUMP_DISTANCE / 2, REMOTE * np.median(reach))
    return (reach > HARMLESS) & ((sparseness > REMOTE) | (sparseness > SPARSE) & (near.isolation(3) > ISOLATED))


def _in_far_clumps(points: np.ndarray, even: np.ndarray) -> np.ndarray:
    """Strays that keep each other company, such as a reflection or a bit of the background."""
    from_centre = np.linalg.norm(points, axis=1)
    outermost = np.sort(from_centre)[int(len(points) * (1 - CLUMP_SHARE))]
    if from_centre.max() < outermost + CLUMP_DISTANCE / 2:
        return np.zeros(len(points), bool)
    coarse = Neighbourhoods.of(points[even], NEIGHBOURS)
    squared, nearest = coarse.tree.query(points, 1)
    piece = coarse.pieces(CLUMP_DISTANCE)[nearest[:, 0]]
    small = (np.bincount(piece) < CLUMP_SHARE * len(points))[piece] | (squared[:, 0] > CLUMP_DISTANCE**2)
    if small.all() or not small.any():
        return np.zeros(len(points), bool)
    rest = Neighbourhoods.of(points[~small][:SKETCH_POINTS], 1).tree
    small[small] = rest.query(points[small], 1)[0][:, 0] > CLUMP_DISTANCE**2
    return small
