import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from shapes import cube, rms, sphere

import pcfix


def new_points(points, **options):
    result = pcfix.complete(points, **options)
    return result.points[result.generated]


def half_ball(count):
    points = sphere(2 * count).points
    return points[points[:, 2] > 0]


def test_a_sparse_half_gets_its_other_half_and_is_filled_in_between():
    points = half_ball(1500)
    result = pcfix.complete(points)
    assert np.array_equal(result.points[: len(points)], points)
    assert len(result.points) >= 16_384
    truth = sphere(2000, seed=1).points
    gaps = KDTree(result.points).query(truth)[0]
    assert gaps[truth[:, 2] > 0].mean() < 0.02
    assert gaps[truth[:, 2] < 0].mean() < 0.6 * KDTree(points).query(truth[truth[:, 2] < 0])[0].mean()
    assert (result.expected_error[~result.generated] == 0).all()
    assert (result.expected_error[result.generated] > 0).all()


def test_a_dense_half_gains_points_only_where_it_has_none_and_at_its_density():
    new = new_points(half_ball(40_000))
    assert np.mean(new[:, 2] > 0.1) < 0.1
    assert 15_000 < len(new) < 80_000


def test_pose_and_unit_do_not_matter_even_on_a_grid():
    points = np.unique((cube(6000).points * [20, 14, 9]).round(), axis=0)
    points = points[points @ [1, 1, 1] > 0]
    turn, shift = Rotation.random(random_state=1), [500_000, 5_000_000, 100]
    here, there = (new_points(at, shape_only=True) for at in (points, turn.apply(points) * 0.001 + shift))
    assert KDTree(here).query(turn.inv().apply(there - shift) * 1000)[0].mean() < 0.02


@pytest.mark.parametrize("shape", [sphere, cube])
def test_a_whole_dense_shape_gains_nothing(shape):
    result = pcfix.complete(shape(20_000).points)
    assert len(result.parents) < 100
    assert result.summary()["added_unseen"] == 0


@pytest.mark.parametrize(("count", "noise"), [(25_000, 0), (25_000, 0.15), (150_000, 0)])
def test_a_small_hole_is_filled_on_the_surface_at_the_density_around_it(count, noise):
    ball = sphere(count)
    points = ball.noisy(noise)
    in_hole = points[:, 2] > 0.97
    new = new_points(points[~in_hole])
    assert np.count_nonzero(new[:, 2] < 0.95) < 0.1 * len(new)
    assert len(new) == pytest.approx(in_hole.sum(), rel=0.2)
    assert rms(ball.distance(new)) < (0.1 + 3 * noise) * ball.spacing


def test_a_mesh_has_no_gap_between_its_corners():
    corners = np.array([[1.0, 0, 0], [0, 1, 0], [-1, 0, 0], [0, -1, 0], [0, 0, 1], [0, 0, -1]])
    faces = np.array([[i, (i + 1) % 4, tip] for i in range(4) for tip in (4, 5)])
    assert len(new_points(pcfix.Cloud(corners, faces=faces))) < 100


@pytest.mark.parametrize(("size", "count"), [(1000, 7), (1000, 30_001), (20_000, 500)])
def test_the_count_is_exact(size, count):
    assert len(new_points(half_ball(size), count=count)) == count


def test_the_count_is_exact_for_a_whole_shape_and_for_the_models_shape():
    assert len(new_points(sphere(20_000).points, count=1000)) == 1000
    result = pcfix.complete(half_ball(1000), count=2001, shape_only=True)
    assert result.generated.tolist() == [True] * 2001
    assert len(result.to_cloud()) == 2001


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


def test_clouds_side_by_side_get_what_each_gets_alone():
    clouds = [half_ball(700), np.eye(3), half_ball(900) * [1, 2, 1]]
    first, refused, last = pcfix.Completer(shape_only=True).complete_all(clouds)
    assert isinstance(refused, pcfix.PcfixError)
    for cloud, result in (clouds[0], first), (clouds[2], last):
        np.testing.assert_allclose(result.points, pcfix.complete(cloud, shape_only=True).points, atol=0.01)


@pytest.mark.parametrize(("unit", "origin"), [(1, 0), (1000, (500_000, 5_400_000, 100))])
def test_the_shipped_tree_completes_a_box_in_its_frame_or_out_of_it(unit, origin):
    whole = cube(4000).points * [0.4, 0.2, 0.22]
    front = whole[(whole > whole.max(0) - 1e-6).any(1)]
    shape = (new_points(front * unit + origin, model="2pn-tree", shape_only=True, up="z") - origin) / unit
    assert len(shape) == 2048
    assert KDTree(shape).query(whole)[0].mean() < 0.6 * KDTree(front).query(whole)[0].mean()
