"""Which rows of a cloud are measurements. It needs no compiler, so that `info` starts at once."""

import numpy as np

LARGEST = 1e30  # beyond this a coordinate is a "no data" marker, such as the largest float32
NINES = [
    10.0**digits - 10.0**-decimals for digits in range(3, 10) for decimals in range(5)
]  # 999, 999.9, ... 9999, ...
MARKERS = [*NINES[5:], *(-nines for nines in NINES), -999.25, -32768, -32767, 32767, 65535, -(2.0**31)]
MOST_MARKERS = 3  # different ones in a cloud


def measured(points: np.ndarray) -> np.ndarray:
    """Which rows of (N, 3) `points` are measurements. Every command asks here.

    False for NaN and infinity, for the (0, 0, 0) that a LiDAR repeats where it had no return, and at a no-data height.
    """
    at_origin = np.abs(points) @ np.ones(3) == 0
    is_measured = is_position(points) & ~(at_origin & (np.count_nonzero(at_origin) > 1))
    for height in no_data_heights(points if is_measured.all() else points[is_measured]):
        is_measured &= points[:, 2] != height
    return is_measured


def is_position(points: np.ndarray) -> np.ndarray:
    """What a row tells by itself: False for NaN, infinity and numbers too large to be coordinates."""
    return np.abs(points) @ np.ones(3) < LARGEST


def no_data_heights(points: np.ndarray) -> list[float]:
    """The heights among finite (N, 3) `points` that stand for "no data".

    Such a height is the lowest or the highest, and clear of all others: by a little if it is a customary marker such
    as -9999, and by many times the size of the cloud if it is merely repeated.
    """
    found: list[float] = []
    heights = np.ascontiguousarray(points[:, 2])
    for _ in range(MOST_MARKERS):
        ends = [float(end) for end in (heights.min(), heights.max()) if abs(end) > 998] if len(heights) else []
        if not (markers := [end for end in ends if _is_no_data(end, points, heights)]):
            break
        found += markers[:1]
        points, heights = points[heights != markers[0]], heights[heights != markers[0]]
    return found


def _is_no_data(height: float, points: np.ndarray, heights: np.ndarray) -> bool:
    is_other = heights != height
    is_customary = bool(np.isclose(height, MARKERS, rtol=2e-7, atol=0).any())
    if not is_other.any() or not (is_customary or np.count_nonzero(~is_other) > 1):
        return False
    others = points[np.flatnonzero(is_other)[:: len(points) // 10_000 + 1]]
    size, gap = np.ptp(np.quantile(others, [0.02, 0.98], axis=0), axis=0), np.abs(heights[is_other] - height).min()
    return bool(gap > max(size[2], abs(height)) / 10 if is_customary else gap > 100 * size.max() > 0)
