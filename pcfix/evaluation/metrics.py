"""The metrics: their names, what they mean, and how they follow from distances."""

from typing import NamedTuple

import numpy as np

from pcfix.geometry.extent import Extent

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
    "to_surface": "result to reference's surface",
    "to_reference": "result to reference's points",
    "from_mesh": "mesh to result",
    "from_reference": "reference to result",
}
STATISTICS = {"mean": "mean", "rms": "RMS", "median": "median", "p95": "95%", "hausdorff": "Hausdorff"}
SIGNED = ("signed_mean", "signed_std", "signed_min", "signed_max")
TOLERANCE_SHARES = ("within_tolerance", "over_tolerance", "under_tolerance")


def metric_names(mesh: bool, reference: bool, tolerance: bool) -> list[str]:
    """What can be measured with these kinds of truth, and with or without a tolerance."""
    return [*benchmark_names(mesh, reference), *inspection_names(mesh, reference, tolerance)]


def benchmark_names(mesh: bool, reference: bool) -> list[str]:
    """The literature's scores, and the distances between nearest points that they are made of."""
    directions = ["to_mesh", "from_mesh"] * mesh + ["to_reference", "from_reference"] * reference
    benchmarks = [name for name in BENCHMARKS if mesh or name != "p2m"]
    return benchmarks + [f"{direction}_{statistic}" for direction in directions for statistic in STATISTICS]


def inspection_names(mesh: bool, reference: bool, tolerance: bool) -> list[str]:
    """The metrics that tell whether a part is as it should be. Only a mesh has an inside, and so an over and under."""
    to_surface = [f"to_surface_{statistic}" for statistic in STATISTICS if reference]
    return [*SIGNED * mesh, *to_surface, "coverage", *TOLERANCE_SHARES[: 3 if mesh else 1] * tolerance]


def statistics(direction: str, distances: np.ndarray) -> Metrics:
    """Each of STATISTICS, named after `direction`."""
    # NumPy sorts with vector instructions, which is faster than the partitions behind `percentile`.
    ranked = np.sort(distances)
    median, p95 = (_quantile(ranked, share) for share in (0.5, 0.95))
    values = distances.mean(), np.sqrt(mean_square(distances)), median, p95, ranked[-1]
    return {f"{direction}_{name}": float(value) for name, value in zip(STATISTICS, values, strict=True)}


def signed_statistics(deviations: np.ndarray) -> Metrics:
    """Each of SIGNED."""
    values = deviations.mean(), deviations.std(), deviations.min(), deviations.max()
    return dict(zip(SIGNED, map(float, values), strict=True))


def tolerance_shares(deviations: np.ndarray, tolerance: float | None) -> Metrics:
    """The shares from 0 to 1 that are within, over and under a tolerance. A point on the limit is within."""
    if tolerance is None:
        return {}
    over, under = int(np.count_nonzero(deviations > tolerance)), int(np.count_nonzero(deviations < -tolerance))
    counts = len(deviations) - over - under, over, under
    return {name: count / len(deviations) for name, count in zip(TOLERANCE_SHARES, counts, strict=True)}


def cloud_metrics(there: np.ndarray, back: np.ndarray, extent: Extent) -> Metrics:
    """The Chamfer distances and the F-score, from the distances to the reference and back, and its `extent`."""
    _, radius, diagonal = extent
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
    """`p2m`, from each point's distance to the mesh and each triangle's to the cloud."""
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
