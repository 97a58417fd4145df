"""How finely coordinates must be stored so that storing them does not undo the work."""

import math
from collections.abc import Sequence

import numpy as np

from pcfix.cloud import Cloud, finite_sample
from pcfix.formats.streams import Output

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
NEGLIGIBLE = 2e-7  # of the cloud's spread: what float32 does to any cloud near its origin
MOST_DECIMALS = 15


def spread(cloud: Cloud) -> float:
    """The size of the bulk of the cloud, in its metric frame. Stray points do not count."""
    low, high = np.quantile(finite_sample(cloud.points), [0.2, 0.8], axis=0)
    return float(np.linalg.norm((high - low) * cloud.metric_frame().units()))


def survives(cloud: Cloud, types: Sequence[np.dtype]) -> bool:
    """Whether x, y and z can be stored as `types` without a loss that matters."""
    if all(dtype == FLOAT64 for dtype in types):
        return True
    if any(dtype.kind != "f" for dtype in types):
        return all(np.array_equal(x.astype(dtype), x) for x, dtype in zip(cloud.points.T, types, strict=True))
    if cloud.tolerance < math.inf:
        largest = np.abs(cloud.points).max(0, where=np.abs(cloud.points) < 1e30, initial=0)
        steps = [np.spacing(x.astype(dtype)) for x, dtype in zip(largest, types, strict=True)]
        if np.linalg.norm(steps * cloud.metric_frame().units()) > cloud.tolerance:
            return False
    sample = finite_sample(cloud.points)
    stored = np.stack([x.astype(dtype) for x, dtype in zip(sample.T, types, strict=True)], axis=1)
    error = np.linalg.norm((stored - sample) * cloud.metric_frame().units(), axis=1).mean()
    size = spread(cloud)
    return bool(error <= max(NEGLIGIBLE * size, min((cloud.correction or 0) / 20, 1e-4 * size)))


def axis_types(file: Output, cloud: Cloud, declared: Sequence[np.dtype] | None) -> list[np.dtype]:
    """The types to store x, y and z as: those that the source `declared`, unless they are too coarse."""
    wanted = list(declared or [FLOAT32 if cloud.single_precision else FLOAT64] * 3)
    if survives(cloud, wanted):
        return wanted
    file.notes.append(f"x, y and z are stored as float64, because {wanted[0].name} would round the correction away")
    return [FLOAT64] * 3


def text_decimals(cloud: Cloud) -> list[int]:
    """For each axis, decimals that keep a hundredth of the correction and are no coarser than float32."""
    step = min(1e-6, cloud.tolerance, (cloud.correction or math.inf) / 100, spread(cloud) * 1e-7 or math.inf)
    return [max(math.ceil(-math.log10(max(step / unit, 1e-300))), 0) for unit in cloud.metric_frame().units()]


def rounded(values: np.ndarray, decimals: int) -> np.ndarray:
    """Rounds those values for which that gives a shorter number."""
    if decimals > MOST_DECIMALS:
        return values
    with np.errstate(all="ignore"):
        shorter, limit = np.round(values, decimals), 1e15 / 10**decimals
    np.copyto(shorter, values, where=(values > limit) | (values < -limit))
    return shorter


def text_axes(cloud: Cloud, whole: Cloud | None = None) -> list[np.ndarray]:
    """x, y and z for a new text file, with the fewest digits that read back the same. A chunk goes by the `whole`."""
    whole = cloud if whole is None else whole
    if whole.single_precision and survives(whole, [FLOAT32] * 3) and near_origin(whole):
        return list(cloud.points.T.astype(np.float32))
    if whole.correction:
        return [rounded(x, decimals) for x, decimals in zip(cloud.points.T, text_decimals(whole), strict=True)]
    return [without_binary_noise(x) for x in cloud.points.T]


def near_origin(cloud: Cloud) -> bool:
    """Far from it, the shortest spelling of a float32 is visibly another number when read as float64."""
    return bool(np.median(np.abs(finite_sample(cloud.points))) <= 10 * spread(cloud))


def without_binary_noise(values: np.ndarray) -> np.ndarray:
    """Turns 635619.8500000001, as scaled LAS integers give, into 635619.85, if the whole column is of that kind."""

    def is_noise(some: np.ndarray, decimals: int) -> bool:
        return not (np.abs(rounded(some, decimals) - some) > 2 * np.abs(np.spacing(some))).any()

    decimals = next((decimals for decimals in range(8) if is_noise(values[:1000], decimals)), None)
    return rounded(values, decimals) if decimals is not None and is_noise(values, decimals) else values
