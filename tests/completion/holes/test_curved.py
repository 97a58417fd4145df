import numpy as np
import pytest
from scipy.spatial import KDTree
from shapes import cube, rms, sphere

import pcfix


@pytest.mark.parametrize(("count", "noise"), [(25_000, 0), (25_000, 0.15), (150_000, 0)])
def test_a_small_hole_is_filled_on_the_surface_at_the_density_around_it(count, noise):
    ball = sphere(count)
    points = ball.noisy(noise)
    in_hole = points[:, 2] > 0.97
    new = pcfix.complete(points[~in_hole]).points[np.sum(~in_hole) :]
    assert np.count_nonzero(new[:, 2] < 0.95) < 0.1 * len(new)
    assert len(new) == pytest.approx(in_hole.sum(), rel=0.2)
    assert rms(ball.distance(new)) < (0.1 + 3 * noise) * ball.spacing


def rod(count):
    """A cylinder of radius 0.2 and length 4 with round ends, and the distance to it."""
    rng, ball = np.random.default_rng(0), sphere(count // 11).points * 0.2
    angle, z = rng.uniform(0, 2 * np.pi, count), rng.uniform(-2, 2, count)
    points = np.r_[np.c_[0.2 * np.cos(angle), 0.2 * np.sin(angle), z], ball + np.sign(ball) * [0, 0, 2]]
    return points, lambda at: np.abs(np.linalg.norm(at - at.clip(-2, 2) * [0, 0, 1], axis=1) - 0.2)


def box(sides):
    points = cube(round(40_000 / np.mean(sides) ** 2)).points
    side = np.array(sides)[np.abs(points).argmax(1)]
    even = np.random.default_rng(0).random(len(points)) < min(sides) / side
    return points[even] * sides, lambda at: np.abs((np.abs(at) - sides).max(1))


@pytest.mark.parametrize(
    ("shape", "centre", "radius"),
    [
        (lambda: box([1, 1, 1]), [1, 0.9, 0.2], 0.35),
        (lambda: box([1, 1, 1]), [1, 0.95, 0.9], 0.4),
        (lambda: box([1, 1, 0.05]), [0.2, 0.1, 0.05], 0.25),
        (lambda: rod(30_000), [0.2, 0, 0.5], 0.3),
        (lambda: rod(30_000), [0.1, 0, 0.5], 0.36),
    ],
    ids=["edge", "corner", "both sides of a plate", "most of the way round a rod", "through a rod"],
)
def test_a_hole_that_is_no_flat_sheet_is_filled_on_the_surface(shape, centre, radius):
    points, distance = shape()
    cut = np.linalg.norm(points - centre, axis=1) < radius
    result = pcfix.complete(points[~cut], force=True)
    new = result.points[result.generated]
    assert np.linalg.norm(new - centre, axis=1).max() < 1.3 * radius
    assert len(new) == pytest.approx(cut.sum(), rel=0.3)
    assert rms(distance(new)) < 0.01 * radius
    assert np.quantile(KDTree(result.points).query(points[cut])[0], 0.99) < 0.12 * radius
