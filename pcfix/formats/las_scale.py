"""The integer grid on which a LAS file keeps its coordinates."""

import numpy as np

from pcfix.formats.cloud import Cloud
from pcfix.formats.files import FormatError, Output
from pcfix.formats.precision import NEGLIGIBLE, spread

REACH = 2**31 - 2
FINEST = 1e-30


def quantised(file: Output, cloud: Cloud, fields: np.ndarray, is_new: bool) -> list[np.ndarray]:
    """X, Y and Z, with the scales, offsets and bounds set in the header's `fields`.

    A scale is only ever divided by ten, and an offset moved by whole steps, so unmoved points stay on the grid.
    """
    scales, offsets, old_scales = fields["scales"], fields["offsets"], fields["scales"].copy()
    coarsest = (cloud.correction or np.inf) / 3
    if is_new:
        coarsest = min(coarsest, NEGLIGIBLE * spread(cloud) or np.inf)
    columns = []
    for axis, (values, unit) in enumerate(zip(cloud.points.T, cloud.metric_frame().units(), strict=True)):
        low, high = (values.min(), values.max()) if len(values) else (0.0, 0.0)
        scale, offset = float(scales[axis]), float(offsets[axis])
        while (high - low) / 2 > 0.99 * REACH * abs(scale):
            if not is_new:
                raise FormatError(f"the points span {high - low:g}, too much for the file's scale of {scale:g}")
            scale *= 10
        sample = values[:: len(values) // 100_000 + 1] - offset
        while abs(scale) * unit > coarsest and (high - low) / 2 < 0.099 * REACH * abs(scale) and abs(scale) > FINEST:
            if is_on_grid(sample, scale) and is_on_grid(values - offset, scale):
                break
            scale = float(f"{scale / 10:.15g}")
        if max(abs(low - offset), abs(high - offset)) > REACH * abs(scale):
            step = scale * 10**6  # a round offset
            offset += round(((low + high) / 2 - offset) / step) * step
        steps = np.rint((values - offset) / scale).astype(np.int32)
        ends = np.array([steps.max(), steps.min()]) * scale + offset if len(steps) else np.zeros(2)
        scales[axis], offsets[axis], fields["bounds"][axis] = scale, offset, np.sort(ends)[::-1]
        columns.append(steps)
    if not is_new and (scales != old_scales).any():
        old, new = (" ".join(dict.fromkeys(f"{scale:g}" for scale in each)) for each in (old_scales, scales))
        file.notes.append(f"the LAS scale is refined to {new}, because {old} would round the correction away")
    return columns


def is_on_grid(values: np.ndarray, scale: float) -> bool:
    steps = values / scale
    return bool((np.abs(steps - np.rint(steps)) < 1e-4).all())
