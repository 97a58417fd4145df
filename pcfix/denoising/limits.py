"""How much of its predicted move each point makes: what the sensor's noise explains, and no more."""

from typing import NamedTuple

import numpy as np

from pcfix.denoising.outliers import outlier_chance
from pcfix.denoising.prediction import Prediction
from pcfix.denoising.prepare import Sites
from pcfix.denoising.result import Status
from pcfix.denoising.settings import TUNING, Options
from pcfix.geometry.cells import Cells
from pcfix.models.surface import Kind


class Correction(NamedTuple):
    """One row a site."""

    move: np.ndarray  # (M, 3)
    noise: np.ndarray  # (M,) the sensor's level
    outlier_chance: np.ndarray  # (M,)
    status: np.ndarray  # (M,) of Status


def limit(sites: Sites, prediction: Prediction, options: Options) -> Correction:
    """Roughness or a move beyond what the noise explains is detail. The further beyond, the less the point moves."""
    share = np.minimum(surface_share(prediction), _fade(sites.foliage, *TUNING.foliage_by_file))
    if options.noise:  # a level beyond the size of the neighbourhoods cannot be meant
        noise = np.minimum(sites.cells.spread(sites.cells.medians(prediction.scale)), min(options.noise, 1e30))
    else:
        noise = sensor_noise(prediction.noise, share > 0.5, sites.cells)
    length = lengths(prediction.move)
    needed = np.maximum(prediction.noise / TUNING.roughest, length / TUNING.longest_move)
    explained = np.divide(noise, needed, out=np.ones_like(needed), where=needed > noise) ** 2
    chance = outlier_chance(sites.points, prediction, (explained == 1) & (length > TUNING.tail * prediction.scale))
    status = np.select([chance > options.outlier_threshold, share == 0], [Status.OUTLIER, Status.NOT_SURFACE])
    status[(status == Status.DENOISED) & (share * explained < 0.9)] = Status.LIMITED
    share = share * explained * (status <= Status.LIMITED)
    if sites.stacks:
        share, noise = share * ~sites.stacks.fitted, np.hypot(noise, sites.stacks.scatter())
    return Correction(prediction.move * share[:, None], noise, chance, status.astype(np.uint8))


def surface_share(prediction: Prediction) -> np.ndarray:
    """(N,) from 1 on a surface to 0 in foliage."""
    return _fade(prediction.kinds[:, Kind.VOLUME], *TUNING.foliage_by_model)


def sensor_noise(estimates: np.ndarray, on_surface: np.ndarray, cells: Cells) -> np.ndarray:
    """The level that the smoothest parts of the scan show, for each point.

    Noise grows with range, so a region has a level of its own if all of it is surface and agrees on that level.
    Detail and foliage are never so even.
    """
    levels, is_surface = cells.medians(estimates), cells.means(on_surface) > 0.5
    noise = np.full(len(cells), _level_of_smoothest(levels[None, is_surface] if is_surface.any() else levels[None])[0])
    for points, spread in TUNING.even_regions:
        region = cells.near(cells.centres, points)
        low, high = np.quantile(levels[region], [TUNING.smoothest, 1 - TUNING.smoothest], axis=1)
        is_even = (high <= spread * low) & (is_surface[region].mean(1) > 1 - TUNING.smoothest)
        noise[is_even] = _level_of_smoothest(levels[region[is_even]])
    return cells.spread(noise)


def _level_of_smoothest(levels: np.ndarray) -> np.ndarray:
    """For each row of estimates, the mean of those that are as low as its lowest, but for chance."""
    is_smooth = levels <= TUNING.estimate_spread * np.quantile(levels, TUNING.smoothest, axis=1, keepdims=True)
    return (levels * is_smooth).sum(1) / is_smooth.sum(1)


def lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=float))


def _fade(chance: np.ndarray, start: float, end: float) -> np.ndarray:
    return ((end - chance) / (end - start)).clip(0, 1)
