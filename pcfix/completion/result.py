"""What completion gives back."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pcfix.additions import Extended
from pcfix.cloud import Cloud
from pcfix.cloud.fields import NORMALS, find_field


@dataclass(frozen=True, eq=False)
class Completed(Extended):
    """With `shape_only`, `points` holds the new points alone."""

    expected_error: np.ndarray | None  # a distance for each of `points`, 0 if measured; None if the model gives none
    between: int  # the new points come in this order: between measured ones, in small holes, and from the model
    in_holes: int
    holes: int
    unmeasured: int  # these three were set aside, and are still among the points
    strays: int
    floor: int

    def to_cloud(self) -> Cloud:
        """With the input's fields, `generated` and `expected_error`, to be written."""
        cloud = super().to_cloud()
        if self.expected_error is not None:
            cloud = self._marked(cloud, "expected_error", self.expected_error[self.generated])
        # The nearest measured point often faces the other way. A zero normal tells other tools that there is none.
        first_unseen = len(self.input) + self.between + self.in_holes
        for meaning in (*NORMALS, "normal", "normals"):
            if name := find_field(cloud.fields, meaning):
                cloud.fields[name][first_unseen:] = 0
        return cloud if len(cloud) == len(self.points) else cloud.without_rows(np.arange(len(cloud)) < len(self.input))

    def summary(self) -> dict[str, Any]:
        unseen = len(self.parents) - self.between - self.in_holes
        errors = self.expected_error[self.generated] if self.expected_error is not None else ()
        return {
            "points": len(self.input),
            "added": len(self.parents),
            "added_unseen": unseen,
            "added_in_holes": self.in_holes,
            "added_between": self.between,
            "holes": self.holes,
            "already_complete": not unseen and not self.in_holes,
            "not_measured": self.unmeasured,
            "strays": self.strays,
            "floor": self.floor,
            "unit": "m" if self.input.metric_frame().in_degrees else None,
            "expected_error": float(np.median(errors)) if len(errors) else None,
        }
