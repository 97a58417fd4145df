import numpy as np
import pytest
from scipy.spatial import KDTree
from shapes import cube, sphere, woodland

import pcfix
from pcfix.completion.objects.scanned_object import find_objects
from pcfix.completion.options import CompletionOptions
from pcfix.simulation.shapes.household import depth_frame, household_things, surface_points, table_top
from pcfix.simulation.shapes.primitives import block


def prepared(points, **options):
    return find_objects(pcfix.Cloud(points), CompletionOptions(**options))


def front_of_egg(count=6000):
    points = sphere(count).points
    return points[points[:, 0] > -0.1] * [0.7, 0.8, 1]


def level(count, half_side, height):
    return np.c_[np.random.default_rng(0).uniform(-half_side, half_side, (count, 2)), np.full(count, height)]


def room():
    shell = cube(24_000).points * [4, 3, 1.3]
    places = [(-3, 2), (2.5, -2), (0, 0), (3, 2), (-2, -2)]
    furniture = [cube(900, i).points * [0.6, 0.4, 0.4] + [x, y, -0.9] for i, (x, y) in enumerate(places)]
    return np.concatenate([shell[shell[:, 2] < 1.3], *furniture])


def hills():
    x, y, _ = level(20_000, 50, 0).T
    return np.c_[x, y, 3 * np.sin(x / 7) * np.cos(y / 9) + 2 * np.sin((x + y) / 11)]


def test_strays_padding_and_missing_rows_are_set_aside():
    egg, rng = front_of_egg(), np.random.default_rng(0)
    strays = sphere(40, seed=1).points * rng.uniform(1.5, 30, (40, 1))
    clump = rng.normal(0, 0.02, (30, 3)) + np.array([0, 9, 0])
    scan = prepared(np.r_[egg, strays, clump, np.zeros((500, 3)), [[np.nan] * 3, [1e25] * 3]])
    (one,) = scan.objects
    assert one.rows[one.scan.rows].max() < len(egg)
    assert len(one.scan.rows) > 0.98 * len(egg)
    assert scan.unmeasured == 501


@pytest.mark.parametrize(("count", "half_side", "noise"), [(1000, 1.5, 0), (9000, 3, 0.005)])
def test_a_floor_is_set_aside_and_nothing_is_added_under_it(count, half_side, noise):
    egg = front_of_egg()
    floor = level(count, half_side, -1) + np.random.default_rng(1).normal(0, noise, (count, 3))
    result = pcfix.complete(np.r_[egg, floor])
    new = result.points[result.generated]
    assert result.floor == pytest.approx(count, rel=0.1)
    assert new[:, 2].min() > -1.06
    assert np.quantile(np.abs(new[:, :2]), 0.99) < 1.1
    assert prepared(np.r_[egg, floor], keep_floor=True).ground_points == 0
    assert prepared(np.r_[egg, floor], up="-z").ground_points == 0


@pytest.mark.parametrize("sides", [(1, 1, 1), (4, 3, 1.3)])
def test_an_empty_box_is_no_room(sides):
    box = cube(70_000).points * sides
    assert prepared(box).ground_points == 0
    assert prepared(box[box[:, 2] < sides[2]]).ground_points == 0


def test_a_tables_own_top_is_no_floor():
    legs = [cube(250).points * [0.04, 0.04, 0.4] + [x, y, -0.4] for x in (-0.85, 0.85) for y in (-0.85, 0.85)]
    assert prepared(np.concatenate([level(3000, 1, 0), *legs])).ground_points == 0


@pytest.mark.parametrize(
    ("scene", "reason"),
    [(room, "a room"), (hills, "terrain"), (lambda: woodland()[0], "terrain")],
)
def test_scenes_are_refused_unless_forced(scene, reason):
    with pytest.raises(pcfix.PcfixError, match=f"looks like {reason}.*--holes.*--force"):
        prepared(scene())
    assert prepared(scene(), force=True).objects


@pytest.mark.parametrize("points", [level(40, 1, 0), np.outer(np.arange(1.0, 200), [1, 2, 3])])
def test_flat_and_straight_clouds_give_finite_points(points):
    assert np.isfinite(pcfix.complete(points, force=True).points).all()


@pytest.fixture(scope="module")
def frame():
    """A depth image of three things on a table, the camera's place, and the things."""
    rng, eye = np.random.default_rng(1), np.array([0.5, -6, 5])
    table, things = table_top([household_things()[name] for name in ("can", "box", "bottle")], rng)
    points = depth_frame(np.concatenate([table, *things]), eye, np.zeros(3), 3.2, 300).reshape(-1, 3)
    return eye + (points - eye) * rng.normal(1, 3e-4, (len(points), 1)), eye, things


@pytest.mark.parametrize("known_by", ["grid", "origin", "option"])
def test_the_viewpoint_is_found(frame, known_by):
    points, eye, _ = frame
    shift = -eye if known_by == "origin" else np.array([100, 200, 300])
    cloud = pcfix.Cloud(points + shift, grid=(300, 300) if known_by == "grid" else None)
    scan = find_objects(cloud, CompletionOptions(viewpoint=eye + shift if known_by == "option" else None))
    assert len(scan.objects) == 3
    assert scan.objects[0].space.free_space.viewpoint == pytest.approx(eye + shift, abs=0.01)


def test_an_origin_behind_a_scan_or_in_it_is_no_viewpoint():
    for shift in 0, 4:
        assert prepared(front_of_egg() + np.array([shift, 0, 0])).objects[0].space.free_space is None


def test_each_thing_on_a_table_gets_a_back_and_a_number_and_nothing_lands_in_view(frame):
    points, eye, things = frame
    result = pcfix.complete(pcfix.Cloud(points, grid=(300, 300)))
    new, numbers, seen = result.points[result.generated], result.objects[result.generated], points[points[:, 0] < 9]
    assert new[:, 2].min() > -0.02
    truths = [surface_points(thing, 3000, np.random.default_rng(0)) for thing in things]
    assert len({np.median(numbers[KDTree(new).query(truth)[1]]) for truth in truths}) == 3
    for truth in truths:
        assert KDTree(new).query(truth)[0].mean() < 0.5 * KDTree(seen).query(truth)[0].mean()
    ranges = [np.linalg.norm(at - eye, axis=1) for at in (seen, new)]
    pixel = KDTree((seen - eye) / ranges[0][:, None]).query((new - eye) / ranges[1][:, None])[1]
    assert np.mean(ranges[1] < ranges[0][pixel] - 0.05) < 0.01
    assert len(pcfix.complete(points, viewpoint=eye, count=1001).parents) == 1001


def test_things_far_apart_need_no_table():
    balls = [sphere(3000, seed).points + np.array([5 * seed, 0, 0]) for seed in range(3)]
    assert [len(one.rows) for one in prepared(np.concatenate(balls)).objects] == [3000] * 3


def test_an_origin_in_the_ground_plane_is_no_viewpoint():
    dome = sphere(16_000).points * [0.5, 0.5, 0.3]
    scan = prepared(np.r_[dome[dome[:, 2] > 0], level(5000, 1.5, 0)])
    assert scan.objects[0].space.free_space is None
    assert scan.ground_points == pytest.approx(5000, rel=0.1)


def test_a_wall_behind_a_table_and_the_floor_beside_it_are_background():
    can, eye = household_things()["can"], np.array([0, -6, 4.0])
    soup = np.concatenate([can, block((4, 4, 0)), block((12, 0.1, 7), (0, 2.05, -2)), block((12, 12, 0), (0, 0, -2))])
    frame = depth_frame(soup, eye, np.array([0, 0, 0.5]), 3, 250).reshape(-1, 3)
    (one,) = prepared(frame, viewpoint=eye).objects
    assert np.abs(frame[one.rows]).max() < 1.01


def test_a_classified_survey_is_refused_but_a_board_and_a_pebble_are_not():
    board = level(9000, 50, 0)
    assert prepared(board).objects
    assert prepared(sphere(9000).points * [1, 1, 0.15]).objects
    with pytest.raises(pcfix.PcfixError, match="a survey"):
        find_objects(pcfix.Cloud(board, {"classification": np.full(9000, 2, np.uint8)}), CompletionOptions())
