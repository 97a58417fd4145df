"""The first reading of a streamed file: a sample of where its points are, and which of its rows are no measurement."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from pcfix.cloud import Cloud
from pcfix.cloud.fields import find_field, is_scalar
from pcfix.geometry.distinct import distinct
from pcfix.geometry.measured import is_position, no_data_heights

FIRST_RATE = 1 / 64  # of sampling; it is halved whenever the sample grows too large
# Rows are drawn at random, because scanners' come in patterns, and by a seed that no simulated scan was made with.
SEED = 0x7063666978
ORIGIN = np.zeros((1, 3))
REPEATS = 64  # sampled repeats of one position, which stand for 4,000 or more


@dataclass(frozen=True)
class DensitySample:
    """What must be known of a whole file to cut it into blocks."""

    sample: Cloud  # distinct positions, at least one
    weights: np.ndarray  # how many points each stands for
    repeated: np.ndarray  # (R, 3) positions that occur thousands of times: where a scanner stood, for each lost pulse
    no_data: list[float]  # heights
    field_types: dict[str, np.dtype]  # of the fields that were asked for and are there, under the file's names

    def usable(self, points: np.ndarray) -> np.ndarray:
        """Which rows go into blocks: `measured`, as far as it can be told from the whole file's sample."""
        return is_position(points) & ~np.isin(points[:, 2], self.no_data) & ~_among(points, self.repeated)


def sample_density(chunks: Iterable[Cloud], largest_sample: int, fields: Sequence[str] = ()) -> DensitySample:
    """Draws at most `largest_sample` points from the chunks, and finds the types of the `fields`."""
    random, rate = np.random.default_rng(SEED), FIRST_RATE
    sample, lots, ends, types = np.zeros((0, 3)), np.zeros(0), [np.zeros((0, 3))], dict[str, np.dtype]()
    origins = 0
    for chunk in chunks:
        new_lots, origins = random.random(len(chunk)), origins + int(_among(chunk.points, ORIGIN).sum())
        drawn = np.flatnonzero((new_lots < rate) & (is_known := is_position(chunk.points)))
        sample, lots = np.concatenate([sample, chunk.points[drawn]]), np.concatenate([lots, new_lots[drawn]])
        while len(sample) > largest_sample:
            rate /= 2
            sample, lots = sample[lots < rate], lots[lots < rate]
        if len(heights := chunk.points[is_known, 2]):  # a rare no-data height would not be drawn
            ends += [chunk.points[(chunk.points[:, 2] == end) & is_known][:2] for end in {heights.min(), heights.max()}]
        for name in (find_field(chunk.fields, meaning) or meaning for meaning in fields):
            if (values := chunk.field(name)) is not None and is_scalar(values):
                types[name] = np.promote_types(types.get(name, values.dtype), values.dtype)
    first, seen_as = distinct(sample)
    positions, repeats = sample[first], np.bincount(seen_as)
    repeated = np.concatenate([positions[repeats >= REPEATS], ORIGIN[: int(origins > 1)]])
    probe = np.concatenate([positions, *ends])
    no_data = no_data_heights(probe[~_among(probe, repeated)])
    if not (kept := ~_among(positions, repeated) & ~np.isin(positions[:, 2], no_data)).any():
        return DensitySample(Cloud(ORIGIN, crs=chunk.crs), np.ones(1), repeated, no_data, types)
    return DensitySample(Cloud(positions[kept], crs=chunk.crs), repeats[kept] / rate, repeated, no_data, types)


def _among(points: np.ndarray, positions: np.ndarray) -> np.ndarray:
    found = np.isin(points[:, 0], positions[:, 0])
    if found.any():
        seen_as = distinct(np.concatenate([positions, points[found]]))[1]
        found[found] = np.isin(seen_as[len(positions) :], seen_as[: len(positions)])
    return found
