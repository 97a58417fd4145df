"""The measured surface in full detail, by implicit moving least squares: distances to the points' tangent planes."""

import numpy as np

from pcfix.completion.settings import SETTINGS
from pcfix.jit import jit


def with_detail(field: np.ndarray, voxels: np.ndarray, normals: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """Replaces a signed distance near measured points, and changes `field` to do so.

    Args:
        field: in voxels, and positive inside.
        voxels: (n, 3) the points' places on its grid.
        normals: (n, 3) facing outward.
        spacing: (n,) in voxels.
    """
    weights, distances = np.zeros_like(field), np.zeros_like(field)
    reach = np.minimum(SETTINGS.detail_reach * np.maximum(spacing, 1), 6).astype(float)
    # With these, the weights add up to about 1 on a surface, whatever its density.
    shares = np.square(np.minimum(spacing, reach) / reach) * 4 / np.pi
    _add_planes(voxels.astype(float), normals.astype(float), reach, shares.astype(float), weights, distances)
    near = weights > 0
    coarse, weight, distance = field[near], weights[near], distances[near] / weights[near]
    # Deep behind a point, only the coarse field knows whether the part goes on.
    blend = np.minimum(weight / SETTINGS.detail_weight, 1) * np.clip(SETTINGS.thinnest_wall + 1 - distance, 0, 1)
    field[near] = coarse + blend * (distance - coarse)
    return field


@jit()
def _add_planes(
    voxels: np.ndarray,
    normals: np.ndarray,
    reach: np.ndarray,
    shares: np.ndarray,
    weights: np.ndarray,
    distances: np.ndarray,
) -> None:
    rows, columns, layers = weights.shape
    for i in range(len(voxels)):
        (u, v, w), r = voxels[i], reach[i]
        for x in range(max(int(u - r) + 1, 0), min(int(u + r) + 1, rows)):
            for y in range(max(int(v - r) + 1, 0), min(int(v + r) + 1, columns)):
                for z in range(max(int(w - r) + 1, 0), min(int(w + r) + 1, layers)):
                    closeness = 1 - ((u - x) ** 2 + (v - y) ** 2 + (w - z) ** 2) / r**2
                    if closeness > 0:
                        weight = shares[i] * closeness**3
                        depth = (u - x) * normals[i, 0] + (v - y) * normals[i, 1] + (w - z) * normals[i, 2]
                        weights[x, y, z] += weight
                        distances[x, y, z] += weight * depth
