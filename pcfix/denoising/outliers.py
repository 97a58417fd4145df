"""Each point's chance of being junk."""

import numpy as np

from pcfix.denoising.prediction import Prediction
from pcfix.denoising.prepare import Sites
from pcfix.denoising.settings import TUNING
from pcfix.geometry.cells import Cells
from pcfix.geometry.extent import lengths
from pcfix.geometry.kdtree import KDTree
from pcfix.models.denoising.surface import Kind


def outlier_chance(sites: Sites, prediction: Prediction, noise: np.ndarray) -> np.ndarray:
    """The surface model's, or that of low noise. Just off a surface, the denoiser knows better."""
    length = lengths(prediction.move)
    off_surface = np.where(length > TUNING.tail * prediction.scale, length, np.inf)
    kinds, odds = prediction.kinds, TUNING.denoiser_odds * prediction.outlier
    by_denoiser = odds / (odds + 1 - prediction.outlier) * (1 - kinds[:, Kind.VOLUME]) ** 2
    by_classifier = kinds[:, Kind.STRAY] * (off_surface > TUNING.longest_move * noise)
    by_denoiser *= off_surface > TUNING.longest_tail[bool(by_classifier.mean() > TUNING.many_strays)] * noise
    by_height = TUNING.sunken_chance * _sunken(sites.points, sites.cells, prediction)
    return np.maximum(np.maximum(by_classifier, by_denoiser), by_height)


def _sunken(points: np.ndarray, cells: Cells, prediction: Prediction) -> np.ndarray:
    """Small groups far under solid ground, as multipath echoes are.

    The networks do not know which way is up, and take such a group for a roof.
    """
    heights, sunken, from_above = points[:, 2], np.zeros(len(points), np.float32), np.array([1.0, 1, 0])
    ordered, plan = heights[cells.order], KDTree(cells.centres * from_above)
    lowest = np.minimum.reduceat(ordered, cells.starts[:-1])
    places = np.flatnonzero(ordered == lowest.repeat(cells.sizes))
    feet = points[cells.order[places[np.searchsorted(places, cells.starts[:-1])]]] * from_above
    count, scales = min(len(cells), TUNING.sunken_window // int(cells.sizes[0])), cells.medians(prediction.scale)
    pits = np.flatnonzero(lowest <= lowest[plan.query(feet, min(count, 8))[1]].min(1))  # spares most wide searches
    windows = plan.query(feet[pits], count)[1]
    is_deep = np.quantile(lowest[windows], 0.1, axis=1) - lowest[pits] > TUNING.sunken_gap * scales[windows].min(1)
    for pit, window in zip(pits[is_deep], windows[is_deep], strict=True):
        rows = cells.rows(np.union1d(window, pit))
        most, scale = int(TUNING.sunken_share * len(rows)), np.median(scales[window])
        gaps = np.flatnonzero(np.diff(np.sort(heights[rows])[: most + 1]) > TUNING.sunken_gap * scale)
        if len(gaps) and np.median(Cells(points[rows] * from_above).radii) > scale:  # a wall is narrow from above
            rows = rows[np.argsort(heights[rows])]
            if prediction.kinds[rows[most : 5 * most], Kind.SURFACE].mean() > 0.5:
                group = rows[: gaps[-1] + 1]
                sunken[group] = _depth(points, cells, group) > TUNING.sunken_gap * scale
    return sunken


def _depth(points: np.ndarray, cells: Cells, group: np.ndarray) -> float:
    """How far the group lies under the nearest other point; 0 if that is beside it, as on a slope or a floor."""
    squared, rows = cells.points_tree.query(points[group], len(group) + 1)
    member, rank = np.unravel_index(np.where(np.isin(rows, group), np.inf, squared).argmin(), rows.shape)
    depth = points[rows[member, rank], 2] - points[group[member], 2]
    return float(depth) if 2 * depth**2 > squared[member, rank] else 0.0
