"""What a LiDAR file's own fields say about foliage."""

import numpy as np

from pcfix.cloud import Cloud
from pcfix.geometry.cells import Cells

# ASPRS classes: low, medium and high vegetation; shield and conductor wires.
NOT_SURFACE_CLASSES = (3, 4, 5, 13, 14)
NEIGHBOURS = 64


def foliage_share(cloud: Cloud, rows: np.ndarray, points: np.ndarray) -> np.ndarray | None:
    """For these rows, which lie at `points`, the share of neighbours that a pulse went through or that are classed
    as plants or wires; 1 for a row so classed itself. None where the file says nothing."""
    returns, classes = (_numbers(cloud, meaning, rows) for meaning in ("number_of_returns", "classification"))
    classed = np.isin(classes, NOT_SURFACE_CLASSES)
    # A writer's constant, or a sensor that reports every pulse twice, tells nothing.
    leafy = classed | ((returns > 1) & (returns.min() < returns.max()))
    if not leafy.any():
        return None
    cells = Cells(points, halvings=2)
    share = np.empty(len(points), np.float32)
    share[cells.order] = cells.means(leafy)[cells.near(points[cells.order], NEIGHBOURS)].mean(1)
    return np.where(classed, 1, share)


def _numbers(cloud: Cloud, meaning: str, rows: np.ndarray) -> np.ndarray:
    values = cloud.field(meaning)
    is_usable = values is not None and values.ndim == 1 and values.dtype.kind in "iuf"
    return values[rows] if values is not None and is_usable else np.zeros(len(rows), np.uint8)
