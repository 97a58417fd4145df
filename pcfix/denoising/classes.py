"""What a LiDAR file's classes, flags and return counts say about its points."""

from collections.abc import Collection

import numpy as np

from pcfix.cloud import Cloud
from pcfix.cloud.fields import find_field
from pcfix.denoising.result import Status
from pcfix.denoising.settings import TUNING
from pcfix.geometry.cells import Cells

FIELDS = ("classification", "number_of_returns", "withheld", "key_point")  # all that is read here
# ASPRS classes
NOISE = (7, 18)
KEY_POINT = 8  # before LAS 1.4; reserved since
NOT_SURFACE = (3, 4, 5, 13, 14)  # low, medium and high vegetation; shield and conductor wires


def status_by_file(cloud: Cloud, movable: Collection[int] | None) -> np.ndarray:
    """(N,) of Status: why a point must stay, or DENOISED."""
    classes, withheld, key_point = (numbers(cloud, name) for name in ("classification", "withheld", "key_point"))
    # A field that is merely called "class" may number cars as 7.
    standard = classes * ("classification" in (find_field(cloud.fields, "classification") or "").lower())
    reasons = {
        Status.MARKED_NOISE: np.isin(standard, NOISE),
        Status.WITHHELD: withheld != 0,
        Status.KEY_POINT: (key_point != 0) | (standard == KEY_POINT),
        Status.FIXED: ~np.isin(classes, list(movable)) if movable is not None else np.zeros(len(cloud), bool),
    }
    return np.select(list(reasons.values()), list(reasons), Status.DENOISED).astype(np.uint8)


def foliage_share(cloud: Cloud, rows: np.ndarray, points: np.ndarray) -> np.ndarray:
    """For these rows, which lie at `points`, the share of neighbours that a pulse went through or that are classed
    as plants or wires; 1 for a row so classed itself."""
    returns, classes = (numbers(cloud, name)[rows] for name in ("number_of_returns", "classification"))
    classed, share = np.isin(classes, NOT_SURFACE), np.zeros(len(points), np.float32)
    # A writer's constant, or a sensor that reports every pulse twice, tells nothing.
    if (leafy := classed | ((returns > 1) & (returns.min() < returns.max()))).any():
        cells = Cells(points, halvings=2)
        share[cells.order] = cells.means(leafy)[cells.near(points[cells.order], TUNING.foliage_neighbours)].mean(1)
    return np.where(classed, 1, share)


def numbers(cloud: Cloud, meaning: str) -> np.ndarray:
    """A field that holds one number a point, or zeros."""
    values = cloud.field(meaning)
    is_usable = values is not None and values.ndim == 1 and values.dtype.kind in "biuf"
    return values if values is not None and is_usable else np.zeros(len(cloud), np.uint8)
