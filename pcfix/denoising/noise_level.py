"""The sensor's noise level: what the smoothest parts of a scan show."""

import numpy as np

from pcfix.denoising.limits import surface_share
from pcfix.denoising.prediction import Prediction, Predictor
from pcfix.denoising.prepare import Sites
from pcfix.denoising.settings import TUNING
from pcfix.geometry.extent import typical
from pcfix.geometry.neighbourhoods import fit_planes
from pcfix.inference.progress import Progress
from pcfix.inference.tiled import Query


def sensor_noise(sites: Sites, prediction: Prediction, told: float | None) -> np.ndarray:
    """(M,) each site's level. `told` is the user's.

    Noise grows with range, so a region has a level of its own if all of it is surface and agrees on that level.
    Detail and foliage are never so even.
    """
    cells = sites.cells
    if told:  # a level beyond the size of the neighbourhoods cannot be meant
        return np.minimum(cells.spread(cells.medians(prediction.scale)), min(told, 1e30))
    levels, is_surface = cells.medians(prediction.noise), cells.means(surface_share(sites, prediction) > 0.5) > 0.5
    is_typical = is_surface & (cells.radii > TUNING.densest * np.median(cells.radii))
    overall = _of_smoothest(levels[None, is_typical] if is_typical.any() else levels[None])[0]
    flattest = _of_flattest(sites)
    if flattest < min(overall / TUNING.misread, TUNING.sparse_noise * typical(prediction.scale)):
        return np.full(len(sites.points), flattest)
    noise = np.full(len(cells), overall)
    for points, spread in TUNING.even_regions:
        sharing = min(len(cells), 1 << (points // 2000).bit_length())  # neighbouring cells have one region
        region = cells.near(cells.centres.reshape(-1, sharing, 3).mean(1), points)
        low, high = np.quantile(levels[region], [TUNING.smoothest, 1 - TUNING.smoothest], axis=1)
        is_even = (high <= spread * low) & (is_surface[region].mean(1) > 1 - TUNING.smoothest)
        noise[is_even.repeat(sharing)] = _of_smoothest(levels[region[is_even]]).repeat(sharing)
    return cells.spread(noise)


def told_the_level(
    sites: Sites, first: Prediction, noise: np.ndarray, predictor: Predictor, progress: Progress
) -> Prediction:
    """Predicts again, with the level as a hint, if the noise is so fine that the denoiser took detail for it."""
    level = typical(noise)
    if not predictor.takes_a_hint or level > TUNING.too_fine * typical(first.scale):
        return first
    mistaken = (first.noise > TUNING.mistaken[0] * noise) & (surface_share(sites, first) > 0.5)
    if mistaken.mean() < TUNING.mistaken[1]:
        return first
    wanted = noise <= TUNING.estimate_spread * level
    progress(0, more_planned=int(wanted.sum()))
    (told,) = predictor.predict([Query(sites.points, wanted, sites.cells)], progress, level)
    move, normal = (np.where(wanted[:, None], *pair) for pair in ((told.move, first.move), (told.normal, first.normal)))
    return first._replace(move=move, normal=normal, noise=np.where(wanted, told.noise, first.noise))


def _of_flattest(sites: Sites) -> float:
    """The level from plane fits alone, to so few points that they fit between the houses of a sparse town."""
    cells = sites.cells
    small, large = np.quantile(cells.radii, [TUNING.smoothest, 1 - TUNING.smoothest])
    # A tripod scanner's range steps are flat too, and so are the fitted centres of stacked frames.
    if large > TUNING.even_density * small or sites.stacks:
        return np.inf
    some = slice(None, None, len(cells) // 512 | 1)
    probes = sites.points[cells.sample(5)[some].ravel()]
    thin, narrow, long = fit_planes(sites.points, cells.points_tree.query(probes, 8)[1]).spreads.T
    # The points of one scan line or one depth step are also flat, however noisy the sensor is.
    roundest, widest, thinnest = TUNING.fair_fit
    is_fair = (narrow > roundest * long) & (long > widest * cells.radii[some].repeat(5)) & (thin > thinnest * long)
    return float(np.quantile(np.where(is_fair, thin, np.inf), TUNING.smoothest, method="lower") / TUNING.flattest_fit)


def _of_smoothest(levels: np.ndarray) -> np.ndarray:
    """For each row of estimates, the mean of those that are as low as its lowest, but for chance."""
    is_smooth = levels <= TUNING.estimate_spread * np.quantile(levels, TUNING.smoothest, axis=1, keepdims=True)
    return (levels * is_smooth).sum(1) / is_smooth.sum(1)
