import numpy as np
import pytest

from pcfix.cloud.lists import Lists
from pcfix.geometry.polygons import mend_fans
from pcfix.geometry.sampling import triangle_normals

OUTLINES = {
    "dart": [[0, 0], [2, 1], [0, 2], [1, 1]],
    "ell with straight corners": [[0, 0], [1, 0], [2, 0], [2, 1], [1, 1], [1, 2], [0, 2], [0, 1]],
    "frame": [[0, 0], [3, 0], [3, 3], [0, 3], [0, 0], [1, 1], [1, 2], [2, 2], [2, 1], [1, 1]],
    "repeated corner": [[0, 0], [2, 1], [0, 2], [1, 1], [1, 1]],
}


def covered_area(vertices, counts, corners):
    return triangle_normals(vertices, mend_fans(vertices, counts, Lists(counts, corners).triangles()))[1].sum()


def check(outline, turn):
    """From every first corner, in both windings, all in one mesh."""
    x, y = np.array(outline, float).T
    vertices, count = np.column_stack([x, y, 0 * x]) @ turn, len(x)
    rings = [np.roll(np.arange(count), first)[::step] for first in range(count) for step in (1, -1)]
    found = covered_area(vertices, np.full(len(rings), count), np.concatenate(rings)) / len(rings)
    assert found == pytest.approx(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2)


@pytest.mark.parametrize("name", OUTLINES)
@pytest.mark.parametrize("axes", [[0, 1, 2], [2, 0, 1], [0, 2, 1]])
def test_concave_outlines_keep_their_area(name, axes):
    check(OUTLINES[name], np.eye(3)[axes])


@pytest.mark.parametrize("seed", range(10))
def test_random_stars_in_any_plane(seed):
    rng = np.random.default_rng(seed)
    angles = np.linspace(0, 2 * np.pi, 5 + 3 * seed, endpoint=False)
    outline = np.column_stack([np.cos(angles), np.sin(angles)]) * rng.uniform(0.1, 1, (len(angles), 1))
    check(outline, np.linalg.qr(rng.normal(size=(3, 3)))[0])


def test_convex_faces_keep_their_fans_and_odd_ones_do_no_harm():
    vertices = np.array([[0, 0, 0], [2, 0, 0], [2, 1, 0], [0, 3, 0], [np.nan, 0, 0]])
    faces = Lists(np.array([4, 2, 3, 4, 4]), np.array([0, 1, 2, 3, 0, 1, 0, 1, 2, 0, 2, 1, 3, 0, 1, 4, 3]))
    triangles = mend_fans(vertices, faces.counts, faces.triangles())
    assert triangles[:3].tolist() == [[0, 1, 2], [0, 2, 3], [0, 1, 2]]
    assert triangles.shape == (7, 3)
