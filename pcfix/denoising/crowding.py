"""Surfaces with too many points for their noise. Interleaved subsets, each sparser, show the surface again."""

import numpy as np

from pcfix.denoising.passes import Look, Meter, Passes, Survey
from pcfix.geometry.cells import Cells
from pcfix.models.surface import Kind

FEWEST_IN_SUBSET = 500
REGION_POINTS = 1000
LIKELY = 0.3


def crowded_rows(cells: Cells, kinds: np.ndarray) -> np.ndarray:
    """Decided by region, so that the thin fringe of a thick surface goes with its middle."""
    return cells.smooth(kinds[:, Kind.CROWDED], REGION_POINTS) > LIKELY


def look_at_subsets(
    survey: Survey, cells: Cells, passes: Passes, classify: Look, denoise: Look, meter: Meter
) -> np.ndarray:
    """Replaces the findings of crowded rows by those in the densest subsets that are not. Returns which rows."""
    crowded, count = crowded_rows(cells, survey.found["kinds"]), 4
    settled = np.zeros_like(crowded)
    while crowded.any() and len(crowded) >= count * FEWEST_IN_SUBSET:
        subsets = [np.sort(cells.order[first::count]) for first in range(count)]
        _look_again(survey, subsets, crowded, passes, classify, Meter(lambda share: None, 1))
        clear = crowded & ~crowded_rows(cells, survey.found["kinds"])
        meter(0, more_planned=2 * int(clear.sum()))  # this pass, and the last one over the union
        _look_again(survey, subsets, clear, passes, denoise, meter)
        crowded, settled, count = crowded & ~clear, settled | clear, 4 * count
    kinds = survey.found["kinds"]
    kinds[crowded] = np.eye(len(Kind))[Kind.VOLUME]  # no surface has shown, however sparse the subsets
    if settled.any():  # the subsets of one place must agree on whether it is foliage
        kinds[settled, Kind.VOLUME] = cells.smooth(kinds[:, Kind.VOLUME], REGION_POINTS)[settled]
    return settled


def _look_again(
    survey: Survey, subsets: list[np.ndarray], wanted: np.ndarray, passes: Passes, look: Look, meter: Meter
) -> None:
    subsets = [rows for rows in subsets if wanted[rows].any()]
    parts = [Survey(survey.points[rows], wanted[rows]) for rows in subsets]
    passes.run(parts, look, meter)
    for rows, part in zip(subsets, parts, strict=True):
        for name, values in part.found.items():
            survey.found[name][rows[part.wanted]] = values[part.wanted]
