"""How much of its predicted move each point makes: what the sensor's noise explains, and no more."""

from typing import NamedTuple

import numpy as np

from pcfix.denoising.outliers import outlier_chance
from pcfix.denoising.prediction import Prediction
from pcfix.denoising.prepare import Sites
from pcfix.denoising.result import Status
from pcfix.denoising.settings import TUNING, DenoisingOptions
from pcfix.geometry.cells import Cells
from pcfix.geometry.extent import lengths, typical
from pcfix.models.denoising.surface import Kind


class Correction(NamedTuple):
    """One row a site."""

    move: np.ndarray  # (M, 3)
    noise: np.ndarray  # (M,) the sensor's level
    outlier_chance: np.ndarray  # (M,)
    status: np.ndarray  # (M,) of Status
    # (M, 3) as in Prediction, if the noise is so far under the spacing that a slide along the surface is an error
    normal: np.ndarray | None


def limit(sites: Sites, prediction: Prediction, noise: np.ndarray, options: DenoisingOptions) -> Correction:
    """Roughness or a move beyond what the noise explains is detail. The further beyond, the less the point moves."""
    length, share = lengths(prediction.move), surface_share(sites, prediction)
    needed = np.maximum(prediction.noise / TUNING.roughest, length / TUNING.longest_move)
    explained = np.divide(noise, needed, out=np.ones_like(needed), where=needed > noise) ** 2
    # A lone point just off a bare surface looks like a leaf, but is the tail of the noise.
    is_bare = sites.cells.spread(sites.cells.means(share) > 1 - TUNING.smoothest) & (sites.foliage == 0)
    share[is_bare & (explained > 0.5) & (length > TUNING.tail * prediction.scale)] = 1
    share *= typical(prediction.noise) < TUNING.drowned * _radius(sites.points)
    chance = outlier_chance(sites, prediction, length, noise)
    status = np.select([chance > options.outlier_threshold, share == 0], [Status.OUTLIER, Status.NOT_SURFACE])
    status[(status == Status.DENOISED) & (share * explained < 0.9)] = Status.LIMITED
    share = share * explained * (status <= Status.LIMITED)
    is_fine = bool(typical(noise / prediction.scale) < TUNING.fine_noise) and not sites.stacks
    if sites.stacks:
        share, noise = share * ~sites.stacks.fitted, np.hypot(noise, sites.stacks.scatter())
    normal = prediction.normal if is_fine else None
    return Correction(prediction.move * share[:, None], noise, chance, status.astype(np.uint8), normal)


def surface_share(sites: Sites, prediction: Prediction) -> np.ndarray:
    """(M,) from 1 on a surface to 0 in foliage, by the surface model and by the file."""
    # A thin limb under heavy noise looks like a branch, but lies amid crowded surface.
    by_model = _fade(
        prediction.kinds[:, Kind.VOLUME] * ~is_crowded(sites.cells, prediction.kinds), *TUNING.foliage_by_model
    )
    return np.minimum(by_model, _fade(sites.foliage, *TUNING.foliage_by_file))


def is_crowded(cells: Cells, kinds: np.ndarray) -> np.ndarray:
    """Decided by region, so that the thin fringe of a thick surface goes with its middle."""
    if kinds[:, Kind.CROWDED].max() <= TUNING.crowded:
        return np.zeros(len(kinds), bool)
    return cells.smooth(kinds[:, Kind.CROWDED], TUNING.crowd_points) > TUNING.crowded


def _radius(points: np.ndarray) -> float:
    """Of the bulk of the cloud, whatever its strays."""
    some = points[:: len(points) // 2000 + 1]
    middle, most = np.quantile(lengths(some - np.median(some, axis=0)), [0.5, 0.95])
    return float(max(middle, most / 3))


def _fade(chance: np.ndarray, start: float, end: float) -> np.ndarray:
    return ((end - chance) / (end - start)).clip(0, 1)
