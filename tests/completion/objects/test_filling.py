import numpy as np
import pytest
import torch
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from shapes import cube, sphere

import pcfix
from pcfix.simulation.shapes.furniture import cupboard, table
from pcfix.simulation.shapes.household import depth_frame, household_things, surface_points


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
    new = new_points(half_ball(40_000), viewpoint=(0, 0, 100))
    assert np.median(new[:, 2]) < -0.15
    assert np.mean(new[:, 2] > 0.1) < 0.1
    assert 15_000 < len(new) < 80_000


def test_pose_and_unit_do_not_matter_even_on_a_grid(monkeypatch):
    monkeypatch.setattr("pcfix.models.completion.unfold.product_dtype", lambda _: torch.float32)  # bfloat16 rounds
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
    assert not result.left_open


def test_a_scan_with_a_boundary_is_never_called_complete():
    can = surface_points(household_things()["can"], 20_000, np.random.default_rng(0))
    facts = pcfix.complete(can[can[:, 2] < 0.999], up="z").summary()
    assert not facts["already_complete"]
    assert facts["left_open"] or facts["added_unseen"]


def test_the_default_model_is_as_accurate_as_when_it_was_shipped():
    rng, errors = np.random.default_rng(0), []
    for soup in table(rng), cupboard(rng), household_things()["bottle"], household_things()["box"]:
        view = depth_frame(soup, np.array([3, 2, 2.5]), soup.mean((0, 1)), 1, 130).reshape(-1, 3)
        view, truth = view[np.isfinite(view[:, 0])], surface_points(soup, 16_384, rng)
        errors.append(
            [pcfix.evaluate(at, reference=truth).metrics["cd_l1"] for at in (view, pcfix.complete(view).points)]
        )
    before, after = np.mean(errors, axis=0)
    assert after < min(0.0100, before / 2)  # it was 0.0091


@pytest.mark.parametrize(("size", "count"), [(1000, 7), (1000, 30_001), (20_000, 500)])
def test_the_count_is_exact(size, count):
    assert len(new_points(half_ball(size), count=count)) == count


def test_the_count_is_exact_for_a_whole_shape_and_for_the_models_shape():
    assert len(new_points(sphere(20_000).points, count=1000)) == 1000
    result = pcfix.complete(half_ball(1000), count=2001, shape_only=True)
    assert result.generated.tolist() == [True] * 2001
    assert len(result.to_cloud()) == 2001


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
