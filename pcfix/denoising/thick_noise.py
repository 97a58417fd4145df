"""Surfaces with too many points for their noise. Interleaved subsets, each sparser, show the surface again."""

import numpy as np

from pcfix.denoising.limits import is_crowded, surface_share
from pcfix.denoising.prediction import Prediction, Predictor
from pcfix.denoising.prepare import Sites
from pcfix.denoising.settings import TUNING
from pcfix.geometry.cells import Cells
from pcfix.geometry.kdtree import KDTree
from pcfix.inference.progress import Progress
from pcfix.inference.tiled import Query
from pcfix.models.denoising.surface import Kind

SHARING = 8  # neighbouring cells that have one wide region


def resolve_thick_noise(sites: Sites, first: Prediction, predictor: Predictor, progress: Progress) -> Prediction:
    """Where the first prediction has failed, that of the densest subsets in which the points are not crowded."""
    if predictor.denoiser is None or not (crowded := _unresolved(sites, first)).any():
        return first
    merged, cells, count = Prediction(*map(np.copy, first)), sites.cells, 4
    settled = np.zeros_like(crowded)
    while crowded.any() and len(crowded) >= count * TUNING.fewest_in_subset:
        subsets = [np.sort(cells.order[start::count]) for start in range(count)]
        rows, queries = _queries(sites.points, subsets, crowded)
        for some, query, kinds in zip(rows, queries, predictor.classify(queries), strict=True):
            merged.kinds[some] = kinds[query.wanted]
        clear = crowded & ~is_crowded(cells, merged.kinds)
        progress(0, more_planned=2 * int(clear.sum()))  # this pass, and the last one over the union
        rows, queries = _queries(sites.points, subsets, clear)
        for some, query, part in zip(
            rows, queries, predictor.predict(queries, progress, predictor.options.noise), strict=True
        ):
            for whole, values in zip(merged, part, strict=True):
                whole[some] = values[query.wanted]
        crowded, settled, count = crowded & ~clear, settled | clear, 4 * count
    merged.kinds[crowded] = np.eye(len(Kind))[Kind.VOLUME]  # no surface has shown
    if settled.any():  # the subsets of one place must agree on whether it is foliage, and then on where it lies
        merged.kinds[settled, Kind.VOLUME] = cells.smooth(merged.kinds[:, Kind.VOLUME], TUNING.crowd_points)[settled]
        moved = sites.points + merged.move * surface_share(sites, merged)[:, None]
        merged.move[:] += predictor.predict([Query(moved, settled)], progress, None)[0].move
    return merged


def _queries(points: np.ndarray, subsets: list[np.ndarray], wanted: np.ndarray) -> tuple[list[np.ndarray], list[Query]]:
    """The wanted rows of each subset that has any, and a query for them."""
    subsets = [rows for rows in subsets if wanted[rows].any()]
    return [rows[wanted[rows]] for rows in subsets], [Query(points[rows], wanted[rows]) for rows in subsets]


def _unresolved(sites: Sites, prediction: Prediction) -> np.ndarray:
    """Crowded rows in a wide region whose points come in clumps, or are still thick after their moves."""
    cells = sites.cells
    if not (crowded := is_crowded(cells, prediction.kinds)).any():
        return crowded
    region, weight = cells.near(cells.centres[::SHARING], TUNING.wide_points), cells.means(crowded) + 1e-9
    if not (is_widespread := weight[region].mean(1) > TUNING.crowded).any():
        return np.zeros_like(crowded)

    def regional(values: np.ndarray) -> np.ndarray:
        return (values * weight)[region].sum(1) / weight[region].sum(1)

    before, after = (1 / regional(_growth(points, cells)) for points in (sites.points, sites.points + prediction.move))
    noise = regional(cells.medians(prediction.noise / prediction.scale))
    clumpy = (before < TUNING.clumpy[0]) & (noise < TUNING.clumpy[1])
    thick = np.any([(after > dimension) & (noise > level) for dimension, level in TUNING.still_thick], axis=0)
    return crowded & cells.spread(((clumpy | thick) & is_widespread).repeat(SHARING)[: len(cells)])


def _growth(points: np.ndarray, cells: Cells) -> np.ndarray:
    """For each cell, how fast a ball's radius grows with the points in it: one over the dimension."""
    squared = KDTree(points).query(points[cells.sample(2).ravel()], 65)[0].clip(1e-300)
    return (np.log(squared[:, 64] / squared[:, 16]) / np.log(16)).reshape(-1, 2).mean(1).clip(1e-3)
