"""New points on their way into a result."""

from typing import NamedTuple

import numpy as np
import torch

from pcfix.kernels.farthest import farthest_rows
from pcfix.kernels.packed import Packed
from pcfix.upsampling.subdivision import subdivide


class NewPoints(NamedTuple):
    points: np.ndarray  # (n, 3), in the frame of the scan that they belong to
    parents: np.ndarray  # (n,) the nearest of that scan's points, or one close to it
    error: np.ndarray  # (n,) the expected distance from the true surface

    @classmethod
    def joined(cls, parts: list["NewPoints"]) -> "NewPoints":
        nothing = cls(np.zeros((0, 3), np.float32), np.zeros(0, np.int32), np.zeros(0, np.float32))
        return cls(*map(np.concatenate, zip(nothing, *parts, strict=True)))

    @property
    def size(self) -> int:
        return len(self.points)

    def only(self, rows: np.ndarray) -> "NewPoints":
        return NewPoints(self.points[rows], self.parents[rows], self.error[rows])

    def between(self, count: int) -> "NewPoints":
        """`count` further points among these."""
        centre = self.points[:1]  # float64 would compile every kernel again
        points, beside = subdivide((self.points - centre).astype(np.float32), count)
        return NewPoints(points + centre[: len(points)], self.parents[beside], self.error[beside])

    def resized(self, count: int) -> "NewPoints":
        """The same surface with `count` points."""
        if count > self.size:
            return NewPoints.joined([self, self.between(count - self.size)])
        return self.only(np.sort(np.random.default_rng(0).permutation(self.size)[:count]))


def evenly(points: np.ndarray, count: int) -> np.ndarray:
    """The rows of up to `count` evenly spread points, by farthest-point sampling."""
    cloud = Packed.of([torch.from_numpy(points.astype(np.float32, copy=False))])
    return farthest_rows(cloud, min(len(points), count))[0].numpy()
