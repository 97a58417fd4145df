from fractions import Fraction

import numpy as np
import pytest
from scipy.spatial import cKDTree

from pcfix.geometry.boxtree import point_tree, triangle_tree
from pcfix.geometry.distances import nearest


def nearest_distances(queries, targets):
    return queries.unsorted(nearest(queries, targets).distances)


SURVEY_ORIGIN = np.array([512_345.0, 5_412_345.0, 300.0])


def exact_distance(point, triangle):
    """In rational arithmetic, by the textbook route through the normal."""
    p, *corners = np.array([[Fraction(value) for value in row] for row in (point, *triangle)])
    normal = np.cross(corners[1] - corners[0], corners[2] - corners[0])
    above, squares = normal @ normal > 0, []
    for a, b in zip(corners, corners[1:] + corners[:1], strict=True):
        above = above and np.cross(b - a, p - a) @ normal >= 0
        rest = p - a - (b - a) * (min(1, max(0, (p - a) @ (b - a) / ((b - a) @ (b - a)))) if any(b != a) else 0)
        squares.append(rest @ rest)
    return float(((p - corners[0]) @ normal) ** 2 / (normal @ normal) if above else min(squares)) ** 0.5


def soup(triangles):
    return triangle_tree(triangles.reshape(-1, 3), np.arange(3 * len(triangles)).reshape(-1, 3))


@pytest.mark.parametrize("origin", [0, SURVEY_ORIGIN], ids=["origin", "survey"])
@pytest.mark.parametrize("width", [1, 1e-4, 1e-8, 1e-12, 1e-16, 0])
def test_any_triangle_is_exact(width, origin):
    rng = np.random.default_rng(1)
    for share in (0, 1, 0.5, 0.3, 1e-9, -2):
        a, b, aside = rng.normal(size=(3, 3))
        triangle = rng.permutation([a, b, a + share * (b - a) + width * aside]) + origin
        points = rng.dirichlet([1, 1, 1], 12) @ triangle + rng.normal(size=(12, 3)) * np.logspace(-12, 0.5, 12)[:, None]
        points = np.concatenate([points, triangle, [2 * triangle[0] - triangle[1]]])
        expected = [exact_distance(point, triangle) for point in points]
        found = nearest_distances(point_tree(points), soup(triangle[None]))
        np.testing.assert_allclose(found, expected, rtol=1e-14, atol=1e-14)


def test_right_and_collapsed_triangles():
    points = np.array([[0, 3, 0], [0, 0.5, 2], [-3, 0.5, 0], [1, 1, 0], [5, 0, 3], [0, -1, 0]], float)
    for triangle in ([[0, 0, 0], [1, 0, 0], [0, 1, 0]], [[0, 0, 0], [0, 0, 0], [0, 1, 0]], [[1, 0, 0]] * 3):
        found = nearest_distances(point_tree(points), soup(np.array([triangle], float)))
        np.testing.assert_allclose(found, [exact_distance(point, triangle) for point in points], rtol=1e-15)


@pytest.mark.parametrize("seed", range(6))
def test_the_tree_skips_nothing(seed):
    rng = np.random.default_rng(seed)
    sizes = 10 ** rng.uniform(-3, 0.5, (150, 1, 1))
    triangles = rng.normal(size=(150, 1, 3)) + rng.normal(size=(150, 3, 3)) * sizes + SURVEY_ORIGIN * (seed % 2)
    points = point_tree(rng.normal(size=(3001, 3)) + SURVEY_ORIGIN * (seed % 2))
    every_pair = np.array([nearest_distances(points, soup(triangle[None])) for triangle in triangles])
    np.testing.assert_allclose(nearest_distances(points, soup(triangles)), every_pair.min(axis=0), rtol=0, atol=1e-14)
    np.testing.assert_allclose(nearest_distances(soup(triangles), points), every_pair.min(axis=1), rtol=0, atol=1e-14)


CLOUDS = {
    "one point": lambda rng: rng.normal(size=(1, 3)),
    "scattered": lambda rng: rng.normal(size=(5000, 3)),
    "float32 columns": lambda rng: np.asfortranarray(rng.normal(size=(500, 3)), np.float32),
    "duplicates": lambda rng: rng.integers(0, 3, (3000, 3)),
    "a line": lambda rng: rng.random((999, 1)) * [1, 0, 0],
    "far strays": lambda rng: np.concatenate([rng.random((500, 3)), [[1e30, 0, 0], [0, -1e12, 0]]]),
    "ever finer": lambda rng: 0.5 ** np.arange(400.0)[:, None] * [1, 1, 1],
    "neighbouring floats": lambda rng: 1 + rng.integers(0, 2, (200, 3)) * np.finfo(float).eps,
}


@pytest.mark.parametrize("targets", CLOUDS)
def test_points_agree_with_scipy(targets):
    rng = np.random.default_rng(0)
    among = CLOUDS[targets](rng)
    for make in CLOUDS.values():
        queries = make(rng)
        found = nearest_distances(point_tree(queries), point_tree(among))
        np.testing.assert_allclose(found, cKDTree(among).query(queries)[0], rtol=1e-14)


def test_triangles_to_triangles_is_refused():
    with pytest.raises(ValueError, match="not supported"):
        nearest_distances(soup(np.eye(3)[None]), soup(np.eye(3)[None]))
