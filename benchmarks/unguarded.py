"""The denoising network's own moves: the baseline that shows what the limits cost and prevent."""

import numpy as np

import pcfix
from pcfix.geometry.distinct import distinct
from pcfix.geometry.measured import measured
from pcfix.inference.progress import Progress
from pcfix.inference.tiled import Query


def unguarded(points: np.ndarray) -> np.ndarray:
    rows, moved = np.flatnonzero(measured(points)), points.copy()
    first, place = distinct(points[rows])
    (prediction,) = pcfix.Denoiser().predictor.predict([Query(points[rows[first]])], Progress(float, 1), None)
    moved[rows] += prediction.move[place]
    return moved
