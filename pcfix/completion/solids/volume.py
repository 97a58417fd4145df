"""A coarse signed distance to an object: what its points hide from outside, with the surface pulled onto them."""

from typing import NamedTuple

import numpy as np
import scipy  # its parts load on first use

from pcfix.completion.settings import SETTINGS
from pcfix.completion.solids.grid import Grid, read
from pcfix.jit import jit


class Samples(NamedTuple):
    """Points of a surface, in voxels."""

    voxels: np.ndarray  # (n, 3)
    areas: np.ndarray  # (n,) that each stands for
    error: np.ndarray  # (n,) expected distance from the true surface; 0 where it was measured


def enclosed_by(grid: Grid, samples: Samples, is_dense: bool) -> np.ndarray:
    """A mask of the voxels at the samples or hidden behind them. Unlike a flood fill, it survives gaps.

    Light comes from all round, and then also from the brighter side of each surface. So the space over a seat is
    outside, though it sees no more sky than the space within a box that lacks a side.
    """
    voxels, areas, error = samples
    guessed, trust = error > 0, _trust(error / 2)
    sure = grid.spread(voxels, areas * trust, 0.7)
    # Where the model is unsure its points lie far apart, so they are smeared out to close the gaps between them.
    haze = grid.spread(voxels, areas * (1 - trust), SETTINGS.guess_blur) if guessed.any() else 0
    clear, unlit = np.exp(-SETTINGS.opacity * sure - SETTINGS.haze_opacity * haze), np.zeros((3, *grid.shape), "f4")
    openness, clearest = _light(clear, unlit)
    # A mug's cavity is dark too, but there is a clear view into it. A sparse scan cannot show so much.
    hollow = np.zeros(grid.shape, bool)
    if is_dense:
        measured = grid.spread(voxels, areas * ~guessed, 0.7)
        walled = _light(np.exp(-SETTINGS.opacity * measured), unlit)[0] if guessed.any() else openness
        hollow = scipy.ndimage.binary_opening((clearest > 0.5) & (walled < SETTINGS.hollow_openness), iterations=2)
        hollow = scipy.ndimage.binary_dilation(hollow, iterations=3, mask=sure < SETTINGS.shell_density)
    for _ in range(2):
        brighter = np.array(np.gradient(scipy.ndimage.gaussian_filter(openness, 1.2, truncate=2.5)))
        brighter *= SETTINGS.glow / (np.linalg.norm(brighter, axis=0) + 0.015)
        openness = _light(clear, brighter)[0]
    dark = scipy.ndimage.gaussian_filter(openness, 1.2, truncate=2.5) < SETTINGS.inside_openness
    return (dark & ~hollow) | (sure > SETTINGS.shell_density)


def signed_distance(grid: Grid, inside: np.ndarray, samples: Samples) -> np.ndarray:
    """In voxels, and positive inside. Its zeros are those of the mask `inside`, pulled to the samples near them."""
    voxels, areas, error = samples
    inside = filled(inside)
    depth = np.where(
        inside, scipy.ndimage.distance_transform_edt(inside), 1 - scipy.ndimage.distance_transform_edt(~inside)
    )
    depth = depth.astype(np.float32) - 2  # the mask reaches that far beyond the samples
    weights = areas * (read(depth, voxels) < SETTINGS.pull_depth)
    field = scipy.ndimage.gaussian_filter(depth, 0.7)
    field = _pulled(grid, field, voxels, weights * _trust(error / 2), 2.5)
    if error.any():
        field = _pulled(grid, _smoothed(grid, field, samples), voxels, weights * _trust(error / 2), 2)
    return _pulled(grid, field, voxels, weights * _trust(error), 1)


def _trust(error: np.ndarray) -> np.ndarray:
    return 1 / (1 + (error / SETTINGS.trusted_error) ** 4)


def _pulled(grid: Grid, field: np.ndarray, voxels: np.ndarray, weights: np.ndarray, blur: float) -> np.ndarray:
    """The field less its local mean at the places `voxels`, so that its zeros move to them."""
    offsets = grid.spread(voxels, weights * (read(field, voxels) - SETTINGS.pull_level), blur)
    field = field - offsets / (grid.spread(voxels, weights, blur) + np.float32(SETTINGS.pull_damping / blur))
    return scipy.ndimage.gaussian_filter(field, blur / 3)


def _smoothed(grid: Grid, field: np.ndarray, samples: Samples) -> np.ndarray:
    """Takes the lumps out where the model is unsure."""
    voxels, areas, error = samples
    blur = SETTINGS.guess_blur
    doubt = (grid.spread(voxels, areas * error, blur) + 1e-3) / (grid.spread(voxels, areas, blur) + 1e-4)
    once = scipy.ndimage.gaussian_filter(field, blur, truncate=3)
    smooth = 2 * once - scipy.ndimage.gaussian_filter(once, blur, truncate=3)  # one blur alone would shrink it
    return field + np.clip(doubt / SETTINGS.trusted_error - 0.3, 0, 1) * (smooth - field)


def filled(inside: np.ndarray) -> np.ndarray:
    """The mask without its cavities."""
    rooms = scipy.ndimage.label(np.pad(~inside, 1, constant_values=True))[0]
    return rooms[1:-1, 1:-1, 1:-1] != rooms[0, 0, 0]


@jit(fastmath=True)
def _light(clear: np.ndarray, glow: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the most of the light that reaches each voxel along 26 directions.

    A voxel passes on the share `clear` of it. For the rest it shines, by the cosine law around its vector in `glow`.
    """
    mean, most, light = np.zeros_like(clear), np.zeros_like(clear), np.ones_like(clear)
    rows, columns, layers = clear.shape
    dimmest, full = np.float32(1e-6), np.float32(1)  # subnormal numbers are slow
    for direction in range(27):
        a, b, c = direction // 9 - 1, direction // 3 % 3 - 1, direction % 3 - 1
        if direction == 13:
            continue
        u, v, w = (np.array([a, b, c]) / np.sqrt(a * a + b * b + c * c)).astype(np.float32)
        for i in range(1, rows - 1):
            x = i if a >= 0 else rows - 1 - i
            for j in range(1, columns - 1):
                y = j if b >= 0 else columns - 1 - j
                before, here, passed = light[x - a, y - b], light[x, y], clear[x, y]
                along_x, along_y, along_z = glow[0, x, y], glow[1, x, y], glow[2, x, y]
                for k in range(1, layers - 1):
                    z = np.uint64(k if c >= 0 else layers - 1 - k)
                    own = min(max(along_x[z] * u + along_y[z] * v + along_z[z] * w, dimmest), full)
                    here[z] = own + (before[np.uint64(np.int64(z) - c)] - own) * passed[z]
        mean += light
        np.maximum(most, light, most)
    return mean / np.float32(26), most
