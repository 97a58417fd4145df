"""Each point's chance of being junk."""

import numpy as np

from pcfix.denoising.prediction import Prediction
from pcfix.denoising.prepare import Sites
from pcfix.denoising.settings import TUNING
from pcfix.geometry.cells import Cells
from pcfix.geometry.kdtree import KDTree
from pcfix.models.denoising.surface import Kind

FROM_ABOVE = np.array([1.0, 1, 0])


def outlier_chance(sites: Sites, prediction: Prediction, length: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The surface model's, or that of low noise. Just off a surface, the denoiser knows better.

    `length` is that of each predicted move.
    """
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
    heights, sunken, scales = points[:, 2], np.zeros(len(points), np.float32), cells.medians(prediction.scale)
    for window in _around_pits(points, cells, scales):
        rows = cells.rows(window)
        most, scale = int(TUNING.sunken_share * len(rows)), np.median(scales[window])
        gaps = np.flatnonzero(np.diff(np.sort(heights[rows])[: most + 1]) > TUNING.sunken_gap * scale)
        if len(gaps) and np.median(Cells(points[rows] * FROM_ABOVE).radii) > scale:  # a wall is narrow from above
            rows = rows[np.argsort(heights[rows])]
            if prediction.kinds[rows[most : 5 * most], Kind.SURFACE].mean() > 0.5:
                group = rows[: gaps[-1] + 1]
                sunken[group] = _depth(points, cells, group) > TUNING.sunken_gap * scale
    return sunken


def _around_pits(points: np.ndarray, cells: Cells, scales: np.ndarray) -> list[np.ndarray]:
    """The cells around each locally lowest point, seen from above, if the heights of its nearest have a gap."""
    heights, plan = points[cells.order, 2], KDTree(cells.centres * FROM_ABOVE)
    lowest = np.minimum.reduceat(heights, cells.starts[:-1])
    places = np.flatnonzero(heights == lowest.repeat(cells.sizes))
    feet = points[cells.order[places[np.searchsorted(places, cells.starts[:-1])]]]
    around = plan.query(feet * FROM_ABOVE, min(len(cells), 8))[1]
    pits = np.flatnonzero(lowest <= lowest[around].min(1))
    nearest = cells.points_tree.query(feet[pits], min(len(points), int(TUNING.sunken_share * TUNING.sunken_window) + 2))
    pits = pits[np.diff(np.sort(points[nearest[1], 2])).max(1) > TUNING.sunken_gap * scales[around[pits]].min(1)]
    windows = plan.query(feet[pits] * FROM_ABOVE, min(len(cells), TUNING.sunken_window // int(cells.sizes[0])))[1]
    return list(map(np.union1d, windows, pits))


def _depth(points: np.ndarray, cells: Cells, group: np.ndarray) -> float:
    """How far the group lies under the nearest other point; 0 if that is beside it, as on a slope or a floor."""
    squared, rows = cells.points_tree.query(points[group], len(group) + 1)
    member, rank = np.unravel_index(np.where(np.isin(rows, group), np.inf, squared).argmin(), rows.shape)
    depth = points[rows[member, rank], 2] - points[group[member], 2]
    return float(depth) if 2 * depth**2 > squared[member, rank] else 0.0
