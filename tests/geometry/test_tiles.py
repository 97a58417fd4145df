import numpy as np
import pytest
from scipy.spatial import cKDTree

from pcfix.geometry.cells import Cells
from pcfix.geometry.distinct import distinct
from pcfix.geometry.measured import measured
from pcfix.geometry.tiles import cut_tiles


def uneven_scan(seed, count=40_000):
    """Most points near the tripod, and a few far strays."""
    rng = np.random.default_rng(seed)
    angle, reach = rng.uniform(0, 7, count), np.exp(rng.uniform(0, 4, count))
    return np.r_[np.c_[reach * np.cos(angle), reach * np.sin(angle), 0 * angle], rng.normal(size=(5, 3)) * 1e7]


@pytest.mark.parametrize("seed", range(3))
def test_cores_cover_the_wanted_rows_once_and_halos_hold_their_neighbours(seed):
    points = uneven_scan(seed)
    wanted = points[:, 0] > [-1e9, 0, 20][seed]
    tiles, tree = list(cut_tiles(Cells(points), 9000, wanted)), cKDTree(points)
    assert np.array_equal(np.sort(np.concatenate([t.rows[t.core] for t in tiles])), np.flatnonzero(wanted))
    for tile in tiles:
        assert len(tile.rows) <= 9000
        core = tile.rows[tile.core & (tile.rows < len(points) - 5)]
        assert np.isin(tree.query(points[core[::20]], 200)[1], tile.rows).all()


def test_far_apart_parts_keep_their_precision():
    part = np.random.default_rng(0).random((3000, 3)) * [1, 1, 0]
    points = np.r_[part, part[:1700] + 5e6]
    errors = np.zeros(len(points))
    for tile in cut_tiles(Cells(points), 10**6):
        back = tile.local(points).astype(float) * tile.unit + tile.centre
        errors[tile.rows[tile.core]] = np.abs(back - points[tile.rows]).max(1)[tile.core]
    assert (errors < 1e-5).mean() > 0.99


@pytest.mark.parametrize("seed", range(5))
def test_distinct_agrees_with_numpy(seed):
    points = np.random.default_rng(seed).integers(-3, 3, (seed * 90, 3)) * np.array([1.0, -1, 1e-300])
    first, place = distinct(points)
    assert np.array_equal(first, np.sort(np.unique(points + 0.0, axis=0, return_index=True)[1]))
    assert np.array_equal(points[first][place], points)


def test_only_a_repeated_origin_means_no_return():
    points = np.array([[0, 0, 0], [1, 0, 0], [np.nan, 0, 0], [0, -np.inf, 0], [3.4e38, 0, 0]])
    assert measured(points).tolist() == [True, True, False, False, False]
    assert measured(points[[0, 1, 0]]).tolist() == [False, True, False]


def far_clusters(count, size, spread):
    """Flat patches with a spacing of 1, and a few strays among them."""
    rng = np.random.default_rng(0)
    patches = rng.random((count, size, 3)) * [size**0.5, size**0.5, 0] + rng.uniform(0, spread, (count, 1, 3))
    return np.r_[patches.reshape(-1, 3), rng.uniform(0, spread, (20, 3))]


@pytest.mark.parametrize(("count", "size", "spread"), [(300, 60, 1e7), (300, 240, 3e4), (40, 1500, 1e6)])
def test_far_clusters_share_a_tile_and_keep_their_shapes(count, size, spread):
    points = far_clusters(count, size, spread)
    (tile,) = cut_tiles(Cells(points), 10**6)
    seen = np.empty_like(points)
    seen[tile.rows] = tile.local(points) * np.float64(tile.unit)
    before, after = (cKDTree(cloud).query(cloud[:-20:7], [2, size, size + 1])[0] for cloud in (points, seen))
    np.testing.assert_allclose(after[:, :2], before[:, :2], atol=2e-3)
    assert (after[:, 2] > np.minimum(before[:, 2], 150) - 1).all()


def test_a_sparse_surface_is_not_taken_for_islands():
    rng = np.random.default_rng(0)
    sparse = [rng.random((1500, 3)) * [side, side, 0] + [0, 0, side] for side in (4e3, 8e3, 2e4)]
    points = np.concatenate([rng.random((10_000, 3)) * [100, 100, 0], *sparse])
    assert all(tile.centre.shape == (3,) for tile in cut_tiles(Cells(points), 10**6))
