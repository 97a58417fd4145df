"""Histograms and thinned clouds, which is all that the HTML report keeps of the distances."""

import base64
from dataclasses import dataclass
from typing import Any

import numpy as np

from pcfix.evaluation.view.scene import bulk, colour_limit, thinned

BINS = 48
MOST_VIEWS = 50  # files that get a 3D view: those with the largest mean distance
MOST_POINTS = 120_000  # in a view, so that it turns smoothly
POINT_BUDGET = 1_200_000  # in a report, which keeps it near 13 MB
REACH = 4  # radii of the bulk that 16-bit coordinates cover


@dataclass(frozen=True)
class Histogram:
    limit: float  # where the colours end
    shares: dict[str, np.ndarray]  # by stage: BINS equal bins up to `limit`, and one for the rest


class Previews:
    def __init__(self, files: int) -> None:
        self.histograms: dict[str, Histogram] = {}
        self.views: dict[str, dict[str, Any]] = {}
        self._files = min(max(files, 1), MOST_VIEWS)

    def add(self, name: str, points: dict[str, np.ndarray], distances: dict[str, np.ndarray]) -> None:
        """Both are by stage, the result last. Rows whose distance is NaN are left out."""
        limit, most = colour_limit(distances.values()), min(MOST_POINTS, POINT_BUDGET // self._files // len(points))
        shares, shown = {}, {}
        for stage, values in distances.items():
            rows = np.flatnonzero(~np.isnan(values))
            bins = np.minimum(values[rows] / limit * BINS, BINS).astype(np.int64)
            shares[stage] = np.bincount(bins, minlength=BINS + 1) / len(rows)
            shown[stage], mean = (rows[thinned(len(rows), most)], len(rows)), float(values[rows].mean())
        centre, radius = bulk(points[stage][rows] for stage, (rows, _) in shown.items())
        clouds = [
            {"title": stage, "total": total}
            | _packed((points[stage][rows] - centre) / radius, distances[stage][rows] / limit)
            for stage, (rows, total) in shown.items()
        ]
        self.histograms[name] = Histogram(limit, shares)
        self.views[name] = {"mean": mean, "radius": radius, "clouds": clouds}
        if len(self.views) > MOST_VIEWS:
            del self.views[min(self.views, key=lambda name: self.views[name]["mean"])]


def _packed(points: np.ndarray, shares: np.ndarray) -> dict[str, str]:
    """Four 16-bit numbers a point: its position, where the bulk's radius is 8192, and its colour from 0 to 255."""
    near = (np.abs(points) < REACH * 0.999).all(axis=1)
    rows = np.column_stack([points[near] * (32768 / REACH), np.minimum(shares[near], 1) * 255])
    return {"data": base64.b64encode(rows.round().astype("<i2").tobytes()).decode()}
