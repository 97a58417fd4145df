"""Our neighbours, sampling and metrics against the libraries that papers use."""

import numpy as np
import pytest
import torch

import pcfix
from pcfix.kernels.farthest import farthest_rows
from pcfix.kernels.neighbours import neighbours
from pcfix.kernels.packed import Packed


@pytest.fixture
def clouds():
    return torch.rand(3, 2000, 3, generator=torch.Generator().manual_seed(0))


def row_offsets(clouds):
    return torch.arange(len(clouds)) * clouds.shape[1]


def hills(side):
    """A mesh in the unit sphere, and noisy points on it."""
    x, y = np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j].reshape(2, -1)
    vertices = np.column_stack([x, y, 0.2 * np.sin(4 * x) * np.sin(3 * y)])
    vertices -= (vertices.min(axis=0) + vertices.max(axis=0)) / 2
    vertices /= np.linalg.norm(vertices, axis=1).max()
    corners = np.arange(side**2).reshape(side, side)[:-1, :-1].reshape(-1, 1)
    faces = np.concatenate([corners + np.array([0, side, 1]), corners + np.array([1, side, side + 1])])
    rng = np.random.default_rng(0)
    points = np.einsum("ij,ijk->ik", rng.dirichlet([1, 1, 1], 1500), vertices[rng.choice(faces, 1500)])
    return vertices, faces, points + rng.normal(0, 0.005, points.shape)


def their_p2m(vertices, faces, points, **options):
    loss, structures = pytest.importorskip("pytorch3d.loss"), pytest.importorskip("pytorch3d.structures")
    mesh = structures.Meshes([torch.tensor(vertices).float()], [torch.tensor(faces)])
    return float(loss.point_mesh_face_distance(mesh, structures.Pointclouds([torch.tensor(points).float()]), **options))


def test_neighbours_match_pytorch3d(clouds):
    theirs = pytest.importorskip("pytorch3d.ops").knn_points(clouds[:, :500] + 0.01, clouds, K=16)[1]
    ours = neighbours(Packed.of(clouds[:, :500] + 0.01), Packed.of(clouds), 16)
    assert torch.equal(ours.long(), (theirs + row_offsets(clouds)[:, None, None]).flatten(0, 1))


def test_neighbours_match_torch_cluster(clouds):
    packed = Packed.of([clouds[0, :700], clouds[1]])
    batch = packed.cloud_of_point()
    theirs = pytest.importorskip("torch_cluster").knn(packed.points, packed.points, 16, batch, batch)[1]
    assert torch.equal(neighbours(packed, packed, 16).long(), theirs.reshape(-1, 16))


def test_farthest_points_match_pytorch3d(clouds):
    theirs = pytest.importorskip("pytorch3d.ops").sample_farthest_points(clouds, K=250)[1]
    assert torch.equal(farthest_rows(Packed.of(clouds), 250), theirs + row_offsets(clouds)[:, None])


def test_farthest_points_match_torch_cluster(clouds):
    packed = Packed.of(clouds)
    theirs = pytest.importorskip("torch_cluster").fps(packed.points, packed.cloud_of_point(), 0.125, random_start=False)
    assert torch.equal(farthest_rows(packed, 250).flatten(), theirs)


def test_cd_matches_pytorch3d():
    clean, _, points = hills(40)
    pair = (torch.tensor(cloud[None]).float() for cloud in (points, clean))
    theirs = float(pytest.importorskip("pytorch3d.loss").chamfer_distance(*pair)[0])
    assert pcfix.evaluate(points, reference=clean).metrics["cd"] == pytest.approx(theirs, rel=1e-5)


def test_p2m_matches_pytorch3d_on_large_triangles():
    vertices, faces, points = hills(6)
    ours = pcfix.evaluate(points, mesh=(vertices, faces)).metrics["p2m"]
    assert ours == pytest.approx(their_p2m(vertices, faces, points), rel=1e-3)


def test_min_triangle_area_makes_pytorch3d_measure_small_triangles_by_their_edges():
    vertices, faces, points = hills(20)
    ours = pcfix.evaluate(points, mesh=(vertices, faces)).metrics["p2m"]
    assert their_p2m(vertices, faces, points) > 2 * ours
    assert their_p2m(vertices, faces, points, min_triangle_area=0) == pytest.approx(ours, rel=1e-3)
