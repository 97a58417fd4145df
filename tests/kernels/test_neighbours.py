import numpy as np
import pytest
import torch

from pcfix.kernels.cpu import neighbours as cpu
from pcfix.kernels.neighbours import neighbours
from pcfix.kernels.packed import Packed
from pcfix.kernels.plain import neighbours as plain
from pcfix.models.pyramid import LEVELS, Levels, Pyramid, coarsest_levels


def plain_search(queries, among, k):
    return plain.search(queries, plain.MortonTree(among), k)


def awkward_clouds(seed):
    rng = np.random.default_rng(seed)
    grid = np.stack(np.meshgrid(*[np.arange(7)] * 3), -1).reshape(-1, 3)
    strays = np.r_[rng.normal(size=(700, 3)) * 1e-3, rng.normal(size=(5, 3)) * 1e4]
    line = np.linspace(0, 1, 90)[:, None] * [1, 0, 0]
    repeats = rng.normal(size=(9, 3))[rng.integers(9, size=200)]
    return [torch.tensor(c, dtype=torch.float32) for c in (grid, strays, line, repeats, rng.random((1500, 3)))]


@pytest.mark.parametrize("search", [neighbours, plain_search])
@pytest.mark.parametrize("k", [1, 8, 16, 33])
def test_search_is_exact_within_each_cloud(search, k):
    clouds = awkward_clouds(k)
    asked = [cloud[::2] + 0.3 * (i % 2) for i, cloud in enumerate(clouds)]
    queries, among = Packed.of(asked), Packed.of(clouds)
    found = search(queries, among, k).long()
    for rows, span, cloud, query in zip(queries.spans(), among.spans(), clouds, asked, strict=True):
        assert ((found[rows] >= span.start) & (found[rows] < span.stop)).all()
        assert all(len(set(row)) == k for row in found[rows].tolist())
        expected = (query[:, None] - cloud).norm(dim=-1).sort().values[:, :k]
        torch.testing.assert_close((among.points[found[rows]] - query[:, None]).norm(dim=-1), expected)


def test_plain_search_splits_work_that_would_not_fit(monkeypatch):
    cloud = Packed.of(awkward_clouds(0))
    whole = plain_search(cloud, cloud, 8)
    monkeypatch.setattr(plain, "MOST_PAIRS", 500)
    assert torch.equal(plain_search(cloud, cloud, 8), whole)


def test_a_cloud_smaller_than_k_repeats_its_points():
    cloud = Packed.of([torch.tensor([[0.0, 0, 0], [1, 0, 0], [3, 0, 0]]), torch.rand(20, 3)])
    assert neighbours(cloud, cloud, 8)[0].tolist() == [0, 1, 2, 0, 1, 2, 0, 1]


def test_a_pyramid_builds_one_tree_for_each_level(monkeypatch):
    built, real = [], cpu.KDTree
    monkeypatch.setattr(cpu, "KDTree", lambda points: built.append(len(points)) or real(points))
    cloud = Packed.of([torch.rand(2000, 3)])
    pyramid = Pyramid(cloud.points, Levels.of(cloud, coarsest_levels(np.arange(2000))))
    assert built == [len(points) for points in pyramid.points] and len(built) == LEVELS
