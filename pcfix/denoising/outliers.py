"""Each point's chance of being junk."""

import numpy as np

from pcfix.denoising.prediction import Prediction
from pcfix.denoising.settings import TUNING
from pcfix.geometry.cells import Cells
from pcfix.geometry.extent import lengths
from pcfix.models.denoising.surface import Kind


def outlier_chance(points: np.ndarray, prediction: Prediction, noise: np.ndarray) -> np.ndarray:
    """The surface model's, or that of low noise. Just off a surface, the denoiser knows better."""
    length = lengths(prediction.move)
    off_surface = np.where(length > TUNING.tail * prediction.scale, length, np.inf)
    kinds, odds = prediction.kinds, TUNING.denoiser_odds * prediction.outlier
    by_denoiser = odds / (odds + 1 - prediction.outlier) * (1 - kinds[:, Kind.VOLUME]) ** 2
    by_denoiser = np.minimum(by_denoiser, TUNING.most_raised * kinds[:, Kind.STRAY])
    by_classifier = kinds[:, Kind.STRAY] * (off_surface > TUNING.longest_move * noise)
    by_denoiser *= off_surface > TUNING.longest_tail[bool(by_classifier.mean() > TUNING.many_strays)] * noise
    return np.maximum.reduce([by_classifier, by_denoiser, TUNING.sunken_chance * _sunken(points, prediction)])


def _sunken(points: np.ndarray, prediction: Prediction) -> np.ndarray:
    """Small groups far under solid ground, as multipath echoes are.

    The networks do not know which way is up, and take such a group for a roof.
    """
    columns, heights = Cells(points * [1, 1, 0]), points[:, 2]
    lowest = np.minimum.reduceat(heights[columns.order], columns.starts[:-1])
    windows, sunken = columns.near(columns.centres, TUNING.sunken_window), np.zeros(len(points), np.float32)
    around, scales = lowest[windows], columns.medians(prediction.scale)[windows]
    is_deep = np.median(around, axis=1) - lowest > TUNING.sunken_gap * scales.min(1)
    for window in windows[is_deep & (lowest == around.min(1))]:
        rows = columns.rows(window)
        rows = rows[np.argsort(heights[rows])]
        most, scale = int(TUNING.sunken_share * len(rows)), np.median(prediction.scale[rows])
        gaps = np.flatnonzero(np.diff(heights[rows[: most + 1]]) > TUNING.sunken_gap * scale)
        is_ground = np.median(columns.radii[window]) > scale  # the columns of a wall are narrow
        if len(gaps) and is_ground and prediction.kinds[rows[most : 5 * most], Kind.SURFACE].mean() > 0.5:
            sunken[rows[: gaps[-1] + 1]] = 1
    return sunken
