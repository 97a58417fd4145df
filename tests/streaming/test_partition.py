import numpy as np
import pytest
from scipy.spatial import KDTree

from pcfix.cloud import Cloud
from pcfix.streaming.density import sample_density
from pcfix.streaming.partition import Partition

COUNT, CORE, MOST = 200_000, 30_000, 45_000
RANDOM = np.random.default_rng(0)
RANGE, ANGLE = np.exp(RANDOM.uniform(0, 5, COUNT)), RANDOM.uniform(0, 2 * np.pi, COUNT)
SCANS = {
    "tripod": np.c_[RANGE * np.cos(ANGLE), RANGE * np.sin(ANGLE), RANDOM.normal(0, 0.002, COUNT)],
    "corridor": RANDOM.random((COUNT, 3)) * [5000, 5000, 0] @ [[1, 1, 0], [0.002, 0, 0], [0, 0, 0]],
    "strays": np.r_[RANDOM.random((COUNT - 20, 3)) * [100, 100, 0.1], RANDOM.normal(0, 1e7, (20, 3))],
    "volume": RANDOM.random((COUNT, 3)),
    "repeats": np.r_[
        np.repeat(RANDOM.random((10_000, 3)) * [9, 9, 0], 10, 0), RANDOM.random((COUNT // 2, 3)) * [99, 99, 0]
    ],
}


@pytest.mark.parametrize("name", SCANS)
def test_blocks_are_bounded_and_hold_their_points_neighbours(name):
    points = SCANS[name]
    density = sample_density(map(Cloud, np.array_split(points, 5)), COUNT)
    blocks = [found for _, found in Partition(density.sample.points, density.weights, CORE, MOST).members(points)]
    assert np.array_equal(np.sort(np.concatenate([block.rows[block.core] for block in blocks])), np.arange(COUNT))
    assert max(len(block.rows) for block in blocks) < 1.15 * MOST
    assert sum(len(block.rows) for block in blocks) < (3.5 if name == "volume" else 1.9) * COUNT
    spots, spot_of = np.unique(points, axis=0, return_inverse=True)
    tree = KDTree(spots)
    for block in blocks:
        near = tree.query(points[block.rows[block.core][::50]], 200)[1]
        assert np.isin(near, spot_of[block.rows]).mean() > 0.999


def test_the_sample_is_bounded_and_still_counts_the_points():
    density = sample_density(map(Cloud, np.array_split(SCANS["tripod"], 5)), largest_sample=1000)
    assert 400 < len(density.sample) <= 1000 and density.weights.sum() == pytest.approx(COUNT, rel=0.1)


@pytest.mark.parametrize("origins", [1, 2])
def test_markers_stay_out_of_the_blocks(origins):
    points = np.r_[SCANS["tripod"][:5000], np.tile([3.0, 4, 5], (9000, 1)), [[3, 4, 6], [np.nan, 0, 0], [3e38, 0, 0]]]
    chunks = [np.r_[points, [[0, 0, 0]]], *[np.zeros((1, 3))] * (origins - 1)]
    usable = sample_density(map(Cloud, chunks), COUNT).usable(chunks[0])
    assert usable[:5000].all() and not usable[5000:14000].any()
    assert usable[14000:].tolist() == [True, False, False, origins == 1]
