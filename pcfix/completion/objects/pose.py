"""A frame that turns, moves and scales with a cloud. All later steps work in it, so none can depend on the pose."""

from dataclasses import dataclass

import numpy as np

from pcfix.geometry.extent import Extent

USUAL_DIAGONAL = 0.9  # of a partial scan, in that of its shape
FARTHEST = 1e6  # in radii; keeps squared distances within float32


@dataclass(frozen=True)
class Pose:
    centre: np.ndarray  # (3,)
    axes: np.ndarray  # (3, 3), as columns
    radius: float  # holds nine points in ten

    @classmethod
    def of(cls, points: np.ndarray) -> "Pose":
        """From some distinct points in random order. Strays hardly move it, and no symmetry leaves it undecided."""
        start = np.median(points, axis=0)  # it depends on the pose, so it may only be a first guess
        offsets, centre = points - start, np.zeros(3)
        radius = np.median(np.linalg.norm(np.diff(offsets, axis=0), axis=1))
        offsets /= radius
        for _ in range(24):  # a mean that gives far points little weight
            weights = 1 / np.sqrt(np.square(offsets - centre) @ np.ones(3) + 1)
            centre = weights @ offsets / weights.sum()
        offsets -= centre
        mixes = np.random.default_rng(0).normal(size=(2, len(offsets))) * weights @ offsets
        two, signs = np.linalg.qr(mixes.T)
        first, second = (two * np.where(np.diag(signs) < 0, -1, 1)).T
        spread = np.quantile(np.linalg.norm(offsets, axis=1), 0.9)
        return cls(start + centre * radius, np.stack([first, second, np.cross(first, second)], 1), radius * spread)

    @classmethod
    def as_learnt(cls, points: np.ndarray) -> "Pose":
        """For models that know only the whole shape's frame, where its box is centred and that box's diagonal is 1.

        A scan that can be in that frame is left there. For any other, its own box is the best guess.
        """
        centre, _, diagonal = Extent.of(points)
        if np.linalg.norm(points, axis=1).max() < 0.65 and diagonal > 0.15:
            return cls(np.zeros(3), np.eye(3), 1.0)
        return cls(centre, np.eye(3), diagonal / USUAL_DIAGONAL)

    def enter(self, points: np.ndarray) -> np.ndarray:
        return ((points - self.centre) @ (self.axes / self.radius)).clip(-FARTHEST, FARTHEST).astype(np.float32)

    def leave(self, points: np.ndarray) -> np.ndarray:
        return points @ (self.axes.T * self.radius) + self.centre
