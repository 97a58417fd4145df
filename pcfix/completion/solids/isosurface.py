"""From a signed distance to one closed, consistently oriented mesh."""

import numpy as np
import scipy  # its parts load on first use
from skimage import measure

from pcfix.completion.settings import SETTINGS
from pcfix.completion.solids.grid import read
from pcfix.completion.solids.volume import filled
from pcfix.errors import PcfixError
from pcfix.geometry.kdtree import KDTree

NEAREST_ZERO = 0.02  # voxels; corners of the mesh then never coincide, even as float32


def closed_surface(field: np.ndarray, measured: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Vertices (V, 3) in voxels, and triangles (F, 3) that face outward. It changes `field`, which is positive inside.

    Loose parts are joined to the largest by a strut if they hold some of the `measured` places, and else dropped.
    """
    for axis in range(3):
        np.moveaxis(field, axis, 0)[[0, -1]] = -1
    parts, count = scipy.ndimage.label(field > 0)
    if not count:
        raise PcfixError("its points enclose no volume, so there is no mesh")
    if count > 1:
        _join(field, parts, measured)
        parts = scipy.ndimage.label(field > 0)[0]
    inside = filled(parts == np.bincount(parts[parts > 0]).argmax())
    size = np.maximum(np.abs(field), NEAREST_ZERO)
    # Lorensen's table depends on signs alone. Lewiner's tests on values can disagree between two cubes.
    signed = np.where(inside, size, -size)
    vertices, triangles, *_ = measure.marching_cubes(signed, 0, gradient_direction="ascent", method="lorensen")
    return vertices, triangles


def _join(field: np.ndarray, parts: np.ndarray, measured: np.ndarray) -> None:
    places = np.argwhere((parts > 0) & (field < 1.5))
    labels = parts[tuple(places.T)]
    near = measured[:: len(measured) // 20_000 + 1]
    near = near[np.abs(read(field, near)) < 2]
    nearest = KDTree(places.astype(float)).query(near, 1)[1][:, 0]
    sizes, shares = np.bincount(labels), np.bincount(labels[nearest], minlength=labels.max() + 1) / max(len(near), 1)
    wanted = (shares > SETTINGS.smallest_part) | (sizes > 10 * SETTINGS.smallest_part * sizes.sum())
    joined = KDTree(main := places[labels == sizes.argmax()].astype(float))
    for label in np.setdiff1d(np.flatnonzero(wanted), sizes.argmax()):
        own = places[labels == label].astype(float)
        squared, rows = joined.query(own, 1)
        start, end = own[squared.argmin()], main[rows[squared.argmin(), 0]]
        for x, y, z in np.linspace(start, end, 2 + int(2 * np.sqrt(squared.min()))).round().astype(int):
            ball = field[max(x - 1, 1) : x + 2, max(y - 1, 1) : y + 2, max(z - 1, 1) : z + 2]
            np.maximum(ball, 0.2, out=ball)
