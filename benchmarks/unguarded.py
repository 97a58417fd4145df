"""The denoising network's moves with no guard: the baseline that shows what the guards cost and prevent."""

import numpy as np

import pcfix
from pcfix.denoising.passes import Survey
from pcfix.geometry.distinct import distinct, measured


def unguarded(points: np.ndarray) -> np.ndarray:
    denoiser, rows = pcfix.Denoiser(), np.flatnonzero(measured(points))
    first, place = distinct(points[rows])
    survey, moved = Survey(points[rows[first]]), points.copy()
    denoiser.passes.run([survey], denoiser.looks.denoise, lambda count: None)
    moved[rows] += survey.found["move"][place]
    return moved
