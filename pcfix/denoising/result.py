"""What denoising gives back."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from pcfix.cloud import Cloud
from pcfix.cloud.fields import ABOVE_SURFACE
from pcfix.errors import UsageError


class Status(IntEnum):
    """What became of a row."""

    DENOISED = 0
    LIMITED = 1  # moved, but less far than the model wanted: the noise does not explain more, or a limit holds
    NOT_SURFACE = 2  # foliage, wires, or what lies just under them
    OUTLIER = 3
    NOT_MEASURED = 4  # NaN, infinity, a no-data height, or a LiDAR's repeated (0, 0, 0)
    TOO_FEW = 5  # the cloud is too small to denoise
    MARKED_NOISE = 6  # of class 7 or 18 in the file; not used as a neighbour
    WITHHELD = 7  # likewise
    FIXED = 8  # of a class that may not move, or any point if the longest move is 0
    CLEAN_MESH = 9  # a vertex of a mesh that shows no noise
    KEY_POINT = 10  # marked so in the file; it is never an outlier either


@dataclass(frozen=True, eq=False)
class Denoised:
    """Row i of each array belongs to row i of the input. Distances are in its unit, or in metres for degrees."""

    points: np.ndarray  # (N, 3) float64
    noise: np.ndarray  # (N,) the sensor's noise level, as RMS distance from the surface; NaN if left alone
    move: np.ndarray  # (N,) how far each point went
    status: np.ndarray  # (N,) of Status
    outlier_chance: np.ndarray  # (N,) from 0 to 1
    above_surface: np.ndarray  # (N,) whether the point is an outlier that lies higher than its surroundings
    input: Cloud
    normals: np.ndarray | None  # (N, 3), or None if there are none or they are to be kept

    @classmethod
    def unchanged(cls, cloud: Cloud, status: np.ndarray, normals: str) -> "Denoised":
        """A result in which nothing has moved yet. `normals` is as in DenoisingOptions."""
        own = None if normals == "keep" else cloud.normals
        own = np.zeros_like(cloud.points) if own is None and normals == "add" else own
        noise, (move, chance) = np.full(len(cloud), np.nan, np.float32), np.zeros((2, len(cloud)), np.float32)
        return cls(cloud.points.copy(), noise, move, status, chance, np.zeros(len(cloud), bool), cloud, own)

    @property
    def outliers(self) -> np.ndarray:
        return self.status == Status.OUTLIER

    def to_cloud(self, outliers: str = "keep", diagnostics: bool = False) -> Cloud:
        """The input with its new positions and normals, to be written.

        Args:
            outliers: "keep"; "flag" adds the field `outlier`; "remove" drops them, and what the file marks as noise.
            diagnostics: adds the fields `noise`, `move` and `outlier_chance`.
        """
        if outliers not in ("keep", "flag", "remove"):
            raise UsageError(f"outliers must be keep, flag or remove, not {outliers!r}")
        cloud = self.input.with_points(self.points)
        if self.normals is not None:
            cloud = cloud.with_normals(self.normals)
        if diagnostics:
            cloud = cloud.with_fields(noise=self.noise, move=self.move, outlier_chance=self.outlier_chance)
        if outliers == "flag":
            cloud = cloud.with_fields(outlier=self.outliers.astype(np.uint8), **{ABOVE_SURFACE: self.above_surface})
        return (
            cloud.without_rows(self.outliers | (self.status == Status.MARKED_NOISE)) if outliers == "remove" else cloud
        )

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
