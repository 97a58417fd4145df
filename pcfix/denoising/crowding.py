"""Surfaces with too many points for their noise. Interleaved subsets, each sparser, show the surface again."""

import numpy as np

from pcfix.denoising.passes import Look, Meter, Passes, Survey
from pcfix.geometry.cells import Cells
from pcfix.geometry.kdtree import KDTree
from pcfix.models.surface import Kind

FEWEST_IN_SUBSET = 500
REGION_POINTS = 1000
WIDE_REGION_POINTS = 20_000
SHARING = 8  # neighbouring cells that have one wide region
LIKELY = 0.4
DROWNED = 0.135  # noise over the cloud's radius
CLUMPY = 2.7  # a dimension: 2 is a surface, and 3 a volume
MODERATE = 1.05  # estimated noise in local scales, which stops rising at about 1.7
THICK = ((2.55, 0), (2.38, 1.5), (2.12, 1.63))  # a dimension after the moves, with the noise that must go with it


def crowded_rows(cells: Cells, kinds: np.ndarray) -> np.ndarray:
    """Decided by region, so that the thin fringe of a thick surface goes with its middle."""
    return cells.smooth(kinds[:, Kind.CROWDED], REGION_POINTS) > LIKELY


def unresolved_rows(survey: Survey, cells: Cells) -> np.ndarray:
    """Crowded rows where the first pass has failed: the points come in clumps, or are still thick after their moves.

    Subsets would drown thin walls and limbs, which also look crowded. So the evidence must hold over a wide region.
    """
    crowded, found = crowded_rows(cells, survey.found["kinds"]), survey.found
    if not crowded.any():
        return crowded
    region, weight = cells.near(cells.centres[::SHARING], WIDE_REGION_POINTS), cells.means(crowded) + 1e-9
    if not (is_widespread := weight[region].mean(1) > LIKELY).any():
        return np.zeros_like(crowded)

    def regional(values: np.ndarray) -> np.ndarray:
        return (values * weight)[region].sum(1) / weight[region].sum(1)

    before, after = (1 / regional(_growth(points, cells)) for points in (survey.points, survey.points + found["move"]))
    noise = regional(cells.medians(found["noise"] / found["scale"]))
    clumpy = (before < CLUMPY) & (noise < MODERATE)
    thick = np.any([(after > dimension) & (noise > level) for dimension, level in THICK], axis=0)
    return crowded & cells.spread(((clumpy | thick) & is_widespread).repeat(SHARING)[: len(cells)])


def _growth(points: np.ndarray, cells: Cells) -> np.ndarray:
    """For each cell, how fast a ball's radius grows with the points in it: one over the dimension."""
    squared = KDTree(points).query(points[cells.sample(2).ravel()], 65)[0].clip(1e-300)
    return (np.log(squared[:, 64] / squared[:, 16]) / np.log(16)).reshape(-1, 2).mean(1).clip(1e-3)


def look_at_subsets(
    survey: Survey, cells: Cells, passes: Passes, classify: Look, denoise: Look, meter: Meter
) -> np.ndarray:
    """Replaces the findings of crowded rows by those in the densest subsets that are not. Returns which rows."""
    crowded, count = unresolved_rows(survey, cells), 4
    settled = np.zeros_like(crowded)
    while crowded.any() and len(crowded) >= count * FEWEST_IN_SUBSET:
        subsets = [np.sort(cells.order[first::count]) for first in range(count)]
        _look_again(survey, subsets, crowded, passes, classify, Meter(lambda share: None, 1))
        clear = crowded & ~crowded_rows(cells, survey.found["kinds"])
        meter(0, more_planned=2 * int(clear.sum()))  # this pass, and the last one over the union
        _look_again(survey, subsets, clear, passes, denoise, meter)
        crowded, settled, count = crowded & ~clear, settled | clear, 4 * count
    kinds = survey.found["kinds"]
    kinds[crowded | (~settled & _is_drowned(survey))] = np.eye(len(Kind))[Kind.VOLUME]  # no surface has shown
    if settled.any():  # the subsets of one place must agree on whether it is foliage
        kinds[settled, Kind.VOLUME] = cells.smooth(kinds[:, Kind.VOLUME], REGION_POINTS)[settled]
    return settled


def _is_drowned(survey: Survey) -> bool:
    """Whether the noise seems as large as the cloud, as it does in a small filled volume."""
    some = survey.points[:: len(survey.points) // 2000 + 1]
    middle, most = np.quantile(np.linalg.norm(some - np.median(some, axis=0), axis=1), [0.5, 0.95])
    return bool(np.median(survey.found["noise"]) > DROWNED * max(middle, most / 3))


def _look_again(
    survey: Survey, subsets: list[np.ndarray], wanted: np.ndarray, passes: Passes, look: Look, meter: Meter
) -> None:
    subsets = [rows for rows in subsets if wanted[rows].any()]
    parts = [Survey(survey.points[rows], wanted[rows]) for rows in subsets]
    passes.run(parts, look, meter)
    for rows, part in zip(subsets, parts, strict=True):
        for name, values in part.found.items():
            survey.found[name][rows[part.wanted]] = values[part.wanted]
