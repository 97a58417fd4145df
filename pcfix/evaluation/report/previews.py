"""Histograms and thinned clouds, which is all that the HTML report keeps of the distances."""

import base64
from dataclasses import dataclass
from typing import Any

import numpy as np

from pcfix.evaluation.measure import ErrorMap
from pcfix.evaluation.report.summary import Measured
from pcfix.evaluation.view.colours import ColourScale
from pcfix.evaluation.view.scene import bulk
from pcfix.geometry.sampling import shuffled

BINS = 48
MOST_VIEWS = 50  # previews that get a 3D view: those with the largest mean distance
MOST_POINTS = 120_000  # in a view, so that it turns smoothly
POINT_BUDGET = 1_200_000  # in a report, which keeps it near 13 MB
REACH = 4  # radii of the bulk that 16-bit coordinates cover


@dataclass
class Preview:
    """One result with its input, or several methods' results for one subject, on one colour scale."""

    files: list[Measured]
    scale: ColourScale
    shares: dict[str, np.ndarray]  # by title: of the points below the scale, in its BINS equal bins, and above it
    view: dict[str, Any] | None  # as the page's script reads it

    @property
    def name(self) -> str:
        case = self.files[0].case
        return case.subject if case.method else case.name


class Previews:
    """Collects the previews of a run that will have `count` of them."""

    def __init__(self, count: int) -> None:
        self.items: list[Preview] = []
        self._views = min(max(count, 1), MOST_VIEWS)

    def add(self, files: list[Measured], maps: dict[str, ErrorMap], scale: ColourScale) -> None:
        """`maps` are by title, with the input first if there is one."""
        most = min(MOST_POINTS, POINT_BUDGET // self._views // len(maps))
        shown = {title: shuffled(np.arange(len(errors)), most) for title, (_, errors) in maps.items()}
        centre, radius = bulk(maps[title].points[rows] for title, rows in shown.items())
        shares, clouds = {}, []
        for title, (points, errors) in maps.items():
            bins = np.clip(scale.shares(errors) * BINS + 1, 0, BINS + 1).astype(np.int64)
            shares[title] = np.bincount(bins, minlength=BINS + 2) / len(errors)
            data = _packed((points[shown[title]] - centre) / radius, scale.levels(errors[shown[title]]))
            clouds.append({"title": title, "total": len(errors), "data": data})
        view = {"mean": float(np.abs(errors).mean()), "radius": radius, "clouds": clouds}
        self.items.append(Preview(files, scale, shares, view))
        means = [(item.view["mean"], number) for number, item in enumerate(self.items) if item.view]
        if len(means) > MOST_VIEWS:
            self.items[min(means)[1]].view = None


def _packed(points: np.ndarray, levels: np.ndarray) -> str:
    """Four 16-bit numbers a point: its position, where the bulk's radius is 8192, and its row of the palette."""
    near = (np.abs(points) < REACH * 0.999).all(axis=1)
    rows = np.column_stack([points[near] * (32768 / REACH), levels[near]])
    return base64.b64encode(rows.round().astype("<i2").tobytes()).decode()
