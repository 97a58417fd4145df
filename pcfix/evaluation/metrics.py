"""The metrics: their names, what they mean, and how they follow from distances."""

from typing import NamedTuple

import numpy as np

Metrics = dict[str, float | None]  # None: undefined, as when the truth is a single point and gives no scale

FSCORE_THRESHOLD = 0.01  # of the reference's bounding-box diagonal


class Benchmark(NamedTuple):
    exponent: int  # papers print the value times ten to this power
    meaning: str


BENCHMARKS = {
    "cd": Benchmark(4, "The two mean squared distances between the clouds, summed; reference in the unit sphere."),
    "p2m": Benchmark(
        4, "Mean squared point-to-triangle plus triangle-to-nearest-point distance; mesh in the unit sphere."
    ),
    "cd_l1": Benchmark(3, "The two mean distances between the clouds, averaged; reference's box diagonal is 1."),
    "cd_l2": Benchmark(4, "The two mean squared distances between the clouds, summed; reference's box diagonal is 1."),
    "fscore": Benchmark(0, "Harmonic mean of the two shares of points nearer than 1% of the reference's box diagonal."),
}
DIRECTIONS = {
    "to_mesh": "result to mesh",
    "from_mesh": "mesh to result",
    "to_reference": "result to reference",
    "from_reference": "reference to result",
}
STATISTICS = {"mean": "mean", "rms": "RMS", "median": "median", "p95": "95%", "hausdorff": "Hausdorff"}


def metric_names(mesh: bool, reference: bool) -> list[str]:
    """What can be measured with these kinds of truth."""
    directions = [name for name in DIRECTIONS if (mesh if name.endswith("mesh") else reference)]
    benchmarks = [name for name in BENCHMARKS if mesh or name != "p2m"]
    return benchmarks + [f"{direction}_{statistic}" for direction in directions for statistic in STATISTICS]


def statistics(direction: str, distances: np.ndarray) -> Metrics:
    # NumPy sorts with vector instructions, which is faster than the partitions behind `percentile`.
    ranked = np.sort(distances)
    median, p95 = (_quantile(ranked, share) for share in (0.5, 0.95))
    values = distances.mean(), np.sqrt(mean_square(distances)), median, p95, ranked[-1]
    return {f"{direction}_{name}": float(value) for name, value in zip(STATISTICS, values, strict=True)}


def cloud_metrics(there: np.ndarray, back: np.ndarray, radius: float, diagonal: float) -> Metrics:
    """From the distances to the reference and back, and the reference's `Extent`."""
    if not radius > 0:
        return dict.fromkeys(["cd", "cd_l1", "cd_l2", "fscore"])
    squares = mean_square(there) + mean_square(back)
    precision, recall = (float(np.mean(distances < FSCORE_THRESHOLD * diagonal)) for distances in (there, back))
    return {
        "cd": squares / radius**2,
        "cd_l1": float(there.mean() + back.mean()) / 2 / diagonal,
        "cd_l2": squares / diagonal**2,
        "fscore": 2 * precision * recall / (precision + recall) if precision + recall else 0.0,
    }


def point_to_mesh(per_point: np.ndarray, per_triangle: np.ndarray, radius: float) -> float | None:
    return (mean_square(per_point) + mean_square(per_triangle)) / radius**2 if radius > 0 else None


def mean_square(distances: np.ndarray) -> float:
    return float(np.square(distances).mean())


def mean_of(rows: list[Metrics]) -> Metrics:
    """A metric that is undefined in one row is undefined in the mean, so that every mean covers the same rows."""
    columns = {name: [row[name] for row in rows] for name in rows[0]} if rows else {}
    return {name: None if None in column else float(np.mean(np.array(column))) for name, column in columns.items()}


def _quantile(ranked: np.ndarray, share: float) -> float:
    below, between = divmod(share * (len(ranked) - 1), 1)
    low, high = ranked[int(below)], ranked[min(int(below) + 1, len(ranked) - 1)]
    return float(low + (high - low) * between)
