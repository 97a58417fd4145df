import numpy as np
import pytest
from scipy.spatial import cKDTree

from pcfix.geometry.sampling import poisson_disk, triangle_normals, uniform

# Triangles of area 0, 0.5, 1.5 and 0, at heights 0, 0, 5 and 5.
VERTICES = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 5], [3, 0, 5], [0, 1, 5]], float)
TRIANGLES = np.array([[0, 0, 1], [0, 1, 2], [3, 4, 5], [3, 3, 3]])
SAMPLERS = pytest.mark.parametrize("sampler", [uniform, poisson_disk])


def test_normals_and_areas():
    normals, areas = triangle_normals(VERTICES, TRIANGLES)
    assert areas.tolist() == [0, 0.5, 1.5, 0]
    assert normals.tolist() == [[0, 0, 0], [0, 0, 1], [0, 0, 1], [0, 0, 0]]


@SAMPLERS
@pytest.mark.parametrize("origin", [0, [512_345, 5_412_345, 300]])
def test_samples_cover_their_faces_by_area(sampler, origin):
    points, faces = sampler(VERTICES + origin, TRIANGLES, 8000, np.random.default_rng(0))
    points = points - origin
    np.testing.assert_allclose(np.bincount(faces, minlength=4) / 8000, [0, 0.25, 0.75, 0], atol=0.015)
    for face, width, height in ((1, 1, 0), (2, 3, 5)):
        x, y, z = points[faces == face].T
        assert (z == height).all() and min(x.min(), y.min()) >= 0 and (x / width + y).max() <= 1 + 1e-8
        np.testing.assert_allclose([x.mean() / width, y.mean()], 1 / 3, atol=0.015)


@SAMPLERS
@pytest.mark.parametrize("count", [0, 1, 2, 7, 1000])
def test_the_count_is_exact_and_the_seed_decides(sampler, count):
    first, again, other = (sampler(VERTICES, TRIANGLES, count, np.random.default_rng(seed))[0] for seed in (1, 1, 2))
    assert first.shape == (count, 3)
    assert np.array_equal(first, again)
    assert not count or not np.array_equal(first, other)


@pytest.mark.parametrize(("copies", "darts", "least"), [(1, 2, 0.5), (1, 32, 0.75), (4, 16, 0.7)])
def test_poisson_samples_keep_apart_even_on_doubled_faces(copies, darts, least):
    points, _ = poisson_disk(VERTICES, np.tile(TRIANGLES, (copies, 1)), 5000, np.random.default_rng(0), darts)
    assert len(points) == 5000
    assert cKDTree(points).query(points, 2)[0][:, 1].min() > least * np.sqrt(2 / 5000)


@SAMPLERS
def test_a_mesh_without_area_is_refused(sampler):
    with pytest.raises(ValueError, match="no area"):
        sampler(VERTICES, TRIANGLES[[0, 3]], 10, np.random.default_rng(0))
