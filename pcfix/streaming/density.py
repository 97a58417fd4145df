"""The first reading of a streamed file: a sample of where its points are."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pcfix.cloud import Cloud
from pcfix.geometry.distinct import distinct, measured

FIRST_RATE = 1 / 64  # of sampling; it is halved whenever the sample grows too large
# Rows are drawn at random, because scanners' come in patterns, and by a seed that no simulated scan was made with.
SEED = 0x7063666978
ORIGIN = np.zeros((1, 3))
REPEATS = 64  # sampled repeats of one position, which stand for 4,000 or more


@dataclass(frozen=True)
class DensitySample:
    """A heap is one position repeated thousands of times: where a scanner stood, written for each lost pulse."""

    sample: Cloud  # distinct positions, at least one
    weights: np.ndarray  # how many points each stands for
    repeated: np.ndarray  # (H, 3)

    def usable(self, points: np.ndarray) -> np.ndarray:
        """Which rows go into blocks. The others stay as they are."""
        return _measured_or_origin(points) & ~_among(points, self.repeated)


def sample_density(chunks: Iterable[Cloud], largest_sample: int) -> DensitySample:
    random, rate = np.random.default_rng(SEED), FIRST_RATE
    sample, lots = np.zeros((0, 3)), np.zeros(0)
    origins = 0
    for chunk in chunks:
        new_lots, origins = random.random(len(chunk)), origins + int(_among(chunk.points, ORIGIN).sum())
        drawn = np.flatnonzero(new_lots < rate)
        drawn = drawn[_measured_or_origin(chunk.points[drawn])]
        sample, lots = np.concatenate([sample, chunk.points[drawn]]), np.concatenate([lots, new_lots[drawn]])
        while len(sample) > largest_sample:
            rate /= 2
            sample, lots = sample[lots < rate], lots[lots < rate]
    first, seen_as = distinct(sample)
    positions, repeats = sample[first], np.bincount(seen_as)
    repeated = np.concatenate([positions[repeats >= REPEATS], ORIGIN[: int(origins > 1)]])
    if not (kept := ~_among(positions, repeated)).any():
        return DensitySample(Cloud(ORIGIN, crs=chunk.crs), np.ones(1), repeated)
    return DensitySample(Cloud(positions[kept], crs=chunk.crs), repeats[kept] / rate, repeated)


def _measured_or_origin(points: np.ndarray) -> np.ndarray:
    """Whether (0, 0, 0) is repeated cannot be told from one chunk."""
    return measured(points) | _among(points, ORIGIN)


def _among(points: np.ndarray, positions: np.ndarray) -> np.ndarray:
    found = np.isin(points[:, 0], positions[:, 0])
    if found.any():
        seen_as = distinct(np.concatenate([positions, points[found]]))[1]
        found[found] = np.isin(seen_as[len(positions) :], seen_as[: len(positions)])
    return found
