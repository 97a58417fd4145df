"""New points on their way into a result."""

from typing import NamedTuple

import numpy as np

from pcfix.upsampling.subdivision import subdivide


class Patch(NamedTuple):
    points: np.ndarray  # (n, 3) float32, in the body's frame
    beside: np.ndarray  # (n,) the nearest of the body's points, or one close to that
    error: np.ndarray  # (n,) the expected distance from the true surface

    @classmethod
    def joined(cls, patches: list["Patch"]) -> "Patch":
        nothing = cls(np.zeros((0, 3), np.float32), np.zeros(0, np.int32), np.zeros(0, np.float32))
        return cls(*map(np.concatenate, zip(nothing, *patches, strict=True)))

    @property
    def size(self) -> int:
        return len(self.points)

    def only(self, rows: np.ndarray) -> "Patch":
        return Patch(self.points[rows], self.beside[rows], self.error[rows])

    def between(self, count: int) -> "Patch":
        """Further points among these."""
        points, parents = subdivide(self.points, count)
        return Patch(points, self.beside[parents], self.error[parents])

    def resized(self, count: int) -> "Patch":
        """The same surface with `count` points."""
        if count > self.size:
            return Patch.joined([self, self.between(count - self.size)])
        return self.only(np.sort(np.random.default_rng(0).permutation(self.size)[:count]))
