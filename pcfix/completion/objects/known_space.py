"""What is known of the space around an object, and so where none of its unseen parts can be."""

from dataclasses import dataclass

import numpy as np

from pcfix.completion.objects.free_space import FreeSpace
from pcfix.completion.objects.ground_plane import GroundPlane


@dataclass(frozen=True)
class KnownSpace:
    """In the frame of the input's points."""

    up: np.ndarray | None = None  # a unit vector
    ground: GroundPlane | None = None
    free_space: FreeSpace | None = None

    def allows(self, points: np.ndarray, margin: float) -> np.ndarray:
        """Whether each point is above the ground, and no more than `margin` in front of what the sensor saw."""
        allowed = np.ones(len(points), bool)
        if self.ground:
            allowed &= self.ground.height(points) >= 0
        if self.free_space:
            allowed &= self.free_space.clearance(points) < margin
        return allowed

    def onto_ground(self, points: np.ndarray, tolerance: float) -> np.ndarray:
        """Lifts the points that are at most `tolerance` under the ground: they are the underside, drawn too low."""
        if not self.ground:
            return points
        lift = self.ground.thickness / 4 - self.ground.height(points)
        return points + np.outer(lift * ((lift > 0) & (lift < tolerance)), self.ground.normal)
