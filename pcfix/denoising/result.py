"""What denoising gives back."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from pcfix.cloud import Cloud
from pcfix.errors import UsageError


class Status(IntEnum):
    """What became of a row."""

    DENOISED = 0
    LIMITED = 1  # moved, but less far than the model wanted
    NOT_SURFACE = 2  # foliage, wires, or what lies just under them
    OUTLIER = 3
    NOT_MEASURED = 4  # NaN, infinity, or a LiDAR's repeated (0, 0, 0)
    TOO_FEW = 5  # the cloud is too small to denoise


@dataclass(frozen=True, eq=False)
class Denoised:
    """Row i of each array belongs to row i of the input. Distances are in its unit, or in metres for degrees."""

    points: np.ndarray  # (N, 3) float64
    noise: np.ndarray  # (N,) the estimated RMS distance of the input from its surface; NaN where there is none
    move: np.ndarray  # (N,) how far each point went
    status: np.ndarray  # (N,) of Status
    input: Cloud

    @property
    def outliers(self) -> np.ndarray:
        return self.status == Status.OUTLIER

    def to_cloud(self, outliers: str = "keep", diagnostics: bool = False) -> Cloud:
        """The input with its new positions, to be written. `outliers` is "keep", "flag" or "remove"."""
        if outliers not in ("keep", "flag", "remove"):
            raise UsageError(f"outliers must be keep, flag or remove, not {outliers!r}")
        cloud = self.input.with_points(self.points)
        if diagnostics:
            cloud = cloud.with_fields(noise=self.noise, move=self.move)
        if outliers == "flag":
            cloud = cloud.with_fields(outlier=self.outliers.astype(np.uint8))
        return cloud.without_rows(self.outliers) if outliers == "remove" else cloud

    def summary(self) -> dict[str, Any]:
        """Counts by status, and figures over the points that were denoised."""
        counts, moved = np.bincount(self.status, minlength=len(Status)), self.status <= Status.LIMITED
        noise = self.noise[np.isfinite(self.noise)]
        median, p95 = np.percentile(self.move[moved], [50, 95]) if moved.any() else (0, 0)
        return {
            "points": len(self.points),
            **{status.name.lower(): int(counts[status]) for status in Status},
            "unit": "m" if self.input.crs and self.input.crs.in_degrees else None,
            "noise": float(np.median(noise)) if len(noise) else None,
            "move_median": float(median),
            "move_p95": float(p95),
            "move_max": float(self.move.max(initial=0)),
        }
