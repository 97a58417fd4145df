import numpy as np
import pytest
from scipy.spatial import cKDTree

from pcfix.geometry.kdtree import KDTree


@pytest.mark.parametrize("seed", range(30))
def test_distances_are_scipys(seed):
    rng = np.random.default_rng(seed)
    count = int(np.exp(rng.uniform(0, 8)))
    points = rng.normal(size=(count, 3)) * np.exp(rng.normal(size=(count, 1)) * rng.choice([0, 3]))
    points = (points.round(rng.choice([0, 1, 9])) * rng.integers(2, size=3) + 5e6 * (seed % 2)).astype(float)
    queries, k = np.r_[points[:50], points.mean(0) + rng.normal(size=(50, 3))], min(count, rng.choice([1, 2, 16, 70]))
    squared, rows = KDTree(points).query(queries, k)
    np.testing.assert_allclose(np.sqrt(squared), cKDTree(points).query(queries, k)[0].reshape(-1, k), atol=1e-12)
    np.testing.assert_allclose(np.square(points[rows] - queries[:, None]).sum(-1), squared)
    assert all(len(set(row)) == k for row in rows)


def test_parts_are_compact():
    tree = KDTree(points := np.random.default_rng(0).random((4000, 3)) * [4, 1, 1])
    parts = np.split(points[tree.order], tree.part_starts(2)[1:-1])
    assert [len(part) for part in parts] == [1000] * 4
    assert all(np.ptp(part[:, 0]) < 1.1 for part in parts)
