import numpy as np
import pytest
from scipy.spatial import KDTree

import pcfix
from pcfix.geometry.sampling import triangle_normals
from pcfix.simulation.shapes.household import depth_frame, household_things, mug, surface_points
from pcfix.simulation.shapes.primitives import block, indexed, random_rotation, revolved

THINGS = household_things() | {
    "thin mug": mug(0.02),
    "ring": revolved([(0.3, 0), (0.6, 0), (0.6, 0.5), (0.3, 0.5), (0.3, 0)], 48),
    "two boxes": np.r_[block((0.4, 0.9, 0.6), (-0.24, 0, 0)), block((0.4, 0.9, 0.6), (0.24, 0, 0))],
}


@pytest.mark.parametrize(("seed", "name"), list(enumerate(THINGS)))
def test_a_missing_base_is_closed_flat_in_any_pose_and_nothing_else_is_added(seed, name):
    rng, count = np.random.default_rng(seed), 22_000
    points, turn = surface_points(THINGS[name], count, rng), random_rotation(rng)
    spacing, base = np.sqrt(triangle_normals(*indexed(THINGS[name]))[1].sum() / count), points[:, 2] < 1e-9
    scan = rng.normal(points[~base], 0.1 * spacing)
    result = pcfix.complete(scan @ turn * 1000 + 5e5)
    whole = (result.points - 5e5) / 1000 @ turn.T
    assert np.mean(KDTree(whole).query(points[base])[0] < 2 * spacing) > 0.97
    assert np.abs(whole[len(scan) :, 2]).max() < spacing
    assert len(result.parents) == pytest.approx(base.sum(), rel=0.25)
    assert not result.summary()["already_complete"]


def test_an_uneven_loop_gets_a_membrane():
    points = surface_points(THINGS["can"], 22_000, np.random.default_rng(0))
    saddle = lambda at: 0.2 + at[:, 0] ** 2 - at[:, 1] ** 2  # noqa: E731
    result = pcfix.complete(points[points[:, 2] > saddle(points)])
    new = result.points[result.generated]
    assert result.in_holes > 2000
    assert np.quantile(np.abs(new[:, 2] - saddle(new)), 0.9) < 0.04


def test_one_view_of_a_mug_gets_no_lid():
    view = depth_frame(mug(), np.array([0, -3, 2.5]), np.array([0, 0, 0.5]), 0.9, 200).reshape(-1, 3)
    result = pcfix.complete(view[np.isfinite(view[:, 0])] + 9)
    assert result.in_holes == 0
    assert np.mean(np.linalg.norm(result.points[result.generated] - [9, 9, 10], axis=1) < 0.25) < 0.02
