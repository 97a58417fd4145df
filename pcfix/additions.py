"""What completion and upsampling share: which points they start from, and how invented points join a cloud."""

from dataclasses import dataclass

import numpy as np

from pcfix.cloud import Cloud
from pcfix.geometry.distinct import distinct
from pcfix.geometry.measured import measured


def usable_points(cloud: Cloud) -> tuple[np.ndarray, np.ndarray, int]:
    """The distinct measured positions in the metric frame, their rows, and how many rows were measured."""
    rows = np.flatnonzero(measured(cloud.points))
    points = cloud.points if len(rows) == len(cloud) else cloud.points[rows]
    first = distinct(points)[0]
    return cloud.metric_frame().to_metric(points if len(first) == len(rows) else points[first]), rows[first], len(rows)


@dataclass(frozen=True, eq=False)
class Extended:
    """Every row of the input, as it was and in order, and then the new points."""

    points: np.ndarray  # (N + n, 3) float64
    parents: np.ndarray  # (n,) for each new point, the row of the input that it takes its fields from
    input: Cloud

    @property
    def generated(self) -> np.ndarray:
        """True for each new point."""
        return np.arange(len(self.points)) >= len(self.points) - len(self.parents)

    def to_cloud(self) -> Cloud:
        """With the input's fields, and `generated`, to be written."""
        cloud = self.input.with_added(self.points[self.generated], self.parents)
        return self._marked(cloud, "generated", np.ones(len(self.parents), np.uint8))

    def _marked(self, cloud: Cloud, name: str, new_values: np.ndarray, old_values: np.ndarray | None = None) -> Cloud:
        """Old rows get `old_values` or 0, or keep what an earlier run gave them."""
        earlier = self.input.fields.get(name)
        if earlier is None or earlier.ndim != 1 or earlier.dtype.kind not in "biuf":
            earlier = np.zeros(len(self.input), new_values.dtype) if old_values is None else old_values
        return cloud.with_fields(**{name: np.concatenate([earlier, new_values])})
