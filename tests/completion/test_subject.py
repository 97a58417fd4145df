import numpy as np
import pytest
from shapes import cube, sphere, woodland

import pcfix
from pcfix.completion.subject import find_subject


def subject_of(points, up=None, force=False, keep_floor=False):
    return find_subject(pcfix.Cloud(points), pcfix.Completer(device="cpu").screen, up, force, keep_floor)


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


def table_top():
    balls = [
        sphere(900, i).points * 0.3 + [x, y, 0.3] for i, (x, y) in enumerate([(-1, 1), (1, 1), (0, -1), (1.3, -1)])
    ]
    return np.concatenate([level(15_000, 2, 0), *balls])


def test_strays_padding_and_missing_rows_are_set_aside():
    egg, rng = front_of_egg(), np.random.default_rng(0)
    strays = sphere(40, seed=1).points * rng.uniform(1.5, 30, (40, 1))
    clump = rng.normal(0, 0.02, (30, 3)) + np.array([0, 9, 0])
    subject = subject_of(np.r_[egg, strays, clump, np.zeros((500, 3)), [[np.nan] * 3, [1e25] * 3]])
    assert subject.rows.max() < len(egg)
    assert len(subject.rows) > 0.98 * len(egg)
    assert subject.unmeasured == 501


@pytest.mark.parametrize(("count", "half_side", "noise"), [(1000, 1.5, 0), (9000, 3, 0.005)])
def test_a_floor_is_set_aside_and_nothing_is_added_under_it(count, half_side, noise):
    egg = front_of_egg()
    floor = level(count, half_side, -1) + np.random.default_rng(1).normal(0, noise, (count, 3))
    result = pcfix.complete(np.r_[egg, floor])
    new = result.points[result.generated]
    assert result.floor == pytest.approx(count, rel=0.1)
    assert new[:, 2].min() > -1.06
    assert np.quantile(np.abs(new[:, :2]), 0.99) < 1.1
    assert subject_of(np.r_[egg, floor], keep_floor=True).floor is None
    assert subject_of(np.r_[egg, floor], up=np.array([0, 0, -1.0])).floor is None


@pytest.mark.parametrize("sides", [(1, 1, 1), (4, 3, 1.3)])
def test_an_empty_box_is_no_room(sides):
    box = cube(70_000).points * sides
    assert subject_of(box).floor is None
    assert subject_of(box[box[:, 2] < sides[2]]).floor is None


def test_a_tables_own_top_is_no_floor():
    legs = [cube(250).points * [0.04, 0.04, 0.4] + [x, y, -0.4] for x in (-0.85, 0.85) for y in (-0.85, 0.85)]
    assert subject_of(np.concatenate([level(3000, 1, 0), *legs])).floor is None


@pytest.mark.parametrize(
    ("scene", "reason"),
    [(room, "a room"), (hills, "terrain"), (lambda: woodland()[0], "terrain"), (table_top, "several")],
)
def test_scenes_are_refused_unless_forced(scene, reason):
    with pytest.raises(pcfix.PcfixError, match=f"looks like {reason}.*--force"):
        subject_of(scene())
    assert len(subject_of(scene(), force=True).rows) > 1000


@pytest.mark.parametrize("points", [level(40, 1, 0), np.outer(np.arange(1.0, 200), [1, 2, 3])])
def test_flat_and_straight_clouds_give_finite_points(points):
    assert np.isfinite(pcfix.complete(points, force=True).points).all()
