"""The integer grid on which a LAS file keeps its coordinates."""

import numpy as np

from pcfix.cloud import Cloud
from pcfix.formats.precision import NEGLIGIBLE, spread
from pcfix.formats.streams import FormatError, Output

REACH = 2**31 - 1  # steps to either side of the offset


def choose_grid(file: Output, cloud: Cloud, fields: np.ndarray, is_new: bool) -> None:
    """Sets the scales, offsets and bounds in the header's `fields`, so that they hold the cloud and its correction."""
    scales, offsets, old_scales = fields["scales"], fields["offsets"], fields["scales"].copy()
    correction, units = cloud.correction or np.inf, cloud.metric_frame().units()
    coarsest = min(correction / 3, cloud.tolerance, NEGLIGIBLE * spread(cloud) if is_new else np.inf) / units
    is_rounded_away = False
    for axis in range(3):
        values = np.ascontiguousarray(cloud.points[:, axis])
        scale, offset = grid_for(values, float(scales[axis]), float(offsets[axis]), coarsest[axis])
        ends = np.array([values.max(), values.min()]) if len(values) else np.full(2, offset)
        ends = np.rint((ends - offset) / scale) * scale + offset
        scales[axis], offsets[axis], fields["bounds"][axis] = scale, offset, np.sort(ends)[::-1]
        is_rounded_away |= abs(scale) * units[axis] > correction and not is_on_grid(values, scale, offset)
    old, new = (" ".join(dict.fromkeys(f"{scale:g}" for scale in each)) for each in (old_scales, scales))
    if is_rounded_away or (not is_new and (abs(scales) > abs(old_scales)).any()):
        file.notes.append(f"the points span too much for a LAS scale finer than {new}; PLY would keep them exactly")
    elif not is_new and (scales != old_scales).any():
        file.notes.append(f"the LAS scale is refined to {new}, because {old} would round the correction away")


def grid_for(values: np.ndarray, scale: float, offset: float, coarsest: float) -> tuple[float, float]:
    """The scale changes by powers of ten and the offset by whole steps, so that unmoved points stay on a finer grid."""
    if not len(values):
        return scale, offset
    low, high = values.min(), values.max()

    def reaches(scale: float, offset: float) -> bool:
        steps = np.rint((np.array([low, high]) - offset) / scale)
        return bool(steps.min() >= -REACH - 1 and steps.max() <= REACH)

    while not reaches(scale, offset) and high / 2 - low / 2 > 0.99 * REACH * abs(scale):
        scale *= 10
    while abs(scale) > coarsest and high / 2 - low / 2 < 0.099 * REACH * abs(scale):
        if is_on_grid(values[:1000], scale, offset) and is_on_grid(values, scale, offset):
            break
        scale = float(f"{scale / 10:.15g}")
    if not reaches(scale, offset):
        offset += np.rint((low / 2 + high / 2 - offset) / (scale * 1e6)) * scale * 1e6  # a round number
    if not reaches(scale, offset):
        raise FormatError(f"LAS cannot hold coordinates from {low:g} to {high:g} at a scale of {scale:g}")
    return scale, offset


def is_on_grid(values: np.ndarray, scale: float, offset: float) -> bool:
    error = np.rint((values - offset) / scale) * scale + offset - values
    return not (np.abs(error) > 4 * np.spacing(np.maximum(np.abs(values), abs(offset)))).any()
