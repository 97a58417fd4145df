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


def enclosed_by(grid: Grid, samples: Samples) -> np.ndarray:
    """A mask of the voxels at the samples or hidden behind them. Unlike a flood fill, it survives gaps."""
    voxels, areas, error = samples
    guessed = error > 0
    measured = grid.spread(voxels[~guessed], areas[~guessed], 0.7)
    density, opacity = measured, SETTINGS.measured_opacity * measured
    if guessed.any():
        # Where the model is unsure its points lie far apart, so they are smeared out to close the gaps between them.
        haze = grid.spread(voxels[guessed], np.full(guessed.sum(), areas[guessed].mean()), SETTINGS.haze_blur)
        density = measured + grid.spread(voxels[guessed], areas[guessed], 0.7)
        opacity = opacity + SETTINGS.guess_opacity * (density - measured) + SETTINGS.haze_opacity * haze
    openness, clearest = _light(np.exp(-opacity))
    # A hollow whose walls were measured, such as a mug's, is dark too. But there is a clear view into it.
    walled = _light(np.exp(-SETTINGS.measured_opacity * measured))[0] if guessed.any() else openness
    hollow = scipy.ndimage.binary_opening((clearest > 0.5) & (walled < SETTINGS.hollow_openness), iterations=2)
    hollow = scipy.ndimage.binary_dilation(hollow, iterations=3, mask=density < SETTINGS.shell_density)
    return ((openness < SETTINGS.inside_openness) & ~hollow) | (density > SETTINGS.shell_density)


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
    field = _pulled(grid, field, voxels, weights, 2)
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
    return field + np.clip(doubt / SETTINGS.smoothed_error - 0.5, 0, 1) * (smooth - field)


def filled(inside: np.ndarray) -> np.ndarray:
    """The mask without its cavities."""
    rooms = scipy.ndimage.label(np.pad(~inside, 1, constant_values=True))[0]
    return rooms[1:-1, 1:-1, 1:-1] != rooms[0, 0, 0]


@jit()
def _light(clear: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the most of the light that reaches each voxel along 26 directions. Each passes on `clear` of it."""
    mean, most, light = np.zeros_like(clear), np.zeros_like(clear), np.ones_like(clear)
    rows, columns, layers = clear.shape
    for direction in range(27):
        a, b, c = direction // 9 - 1, direction // 3 % 3 - 1, direction % 3 - 1
        if direction == 13:
            continue
        for i in range(1, rows - 1):
            x = i if a >= 0 else rows - 1 - i
            for j in range(1, columns - 1):
                y = j if b >= 0 else columns - 1 - j
                for k in range(1, layers - 1):
                    z = k if c >= 0 else layers - 1 - k
                    value = light[x - a, y - b, z - c] * clear[x, y, z]
                    light[x, y, z] = value if value > 1e-4 else 0  # subnormal numbers are slow
        mean += light
        np.maximum(most, light, most)
    return mean / 26, most
