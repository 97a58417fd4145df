import numpy as np
import pytest
from evaluation.scenes import SQUARE, rough, sheet
from scipy.spatial.distance import cdist

import pcfix
from pcfix import Cloud, UsageError
from pcfix.cloud.crs import Crs


def test_cloud_metrics_follow_their_definitions():
    rng = np.random.default_rng(0)
    reference = rng.random((700, 3)) * [3, 2, 0.1]
    result = reference[:400] + rng.normal(0, 0.02, (400, 3))
    there, back = cdist(result, reference).min(axis=1), cdist(result, reference).min(axis=0)
    radius = np.linalg.norm(reference - (reference.min(axis=0) + reference.max(axis=0)) / 2, axis=1).max()
    diagonal, squares = np.linalg.norm(np.ptp(reference, axis=0)), np.mean(there**2) + np.mean(back**2)
    expected = {
        "cd": squares / radius**2,
        "cd_l1": (there.mean() + back.mean()) / 2 / diagonal,
        "cd_l2": squares / diagonal**2,
        "fscore": 2 / (1 / np.mean(there < diagonal / 100) + 1 / np.mean(back < diagonal / 100)),
    }
    for name, distances in (("to_reference", there), ("from_reference", back)):
        expected |= {f"{name}_mean": distances.mean(), f"{name}_rms": np.sqrt(np.mean(distances**2))}
        expected |= {f"{name}_median": np.median(distances), f"{name}_p95": np.percentile(distances, 95)}
        expected[f"{name}_hausdorff"] = distances.max()
    found = pcfix.evaluate(result, reference=reference)
    assert {name: found.metrics[name] for name in expected} == pytest.approx(expected, rel=1e-12)
    np.testing.assert_allclose(found.distances, there)


def test_p2m_counts_each_triangle_once_whatever_its_area():
    vertices = np.array([[0, 0, 0], [4, 0, 0], [0, 4, 0], [4, 4, 0], [4, 4 - 1e-9, 0], [4 - 1e-9, 4, 0]])
    found = pcfix.evaluate([[1, 1, 2]], mesh=(vertices, [[0, 1, 2], [3, 4, 5]]))
    assert found.metrics["p2m"] == pytest.approx((4 + (4 + 22) / 2) / 8)


def test_a_mesh_alone_is_sampled_the_same_way_each_time():
    first, again = (pcfix.evaluate(sheet(0.002, 101), mesh=SQUARE).metrics for _ in range(2))
    assert first == again
    assert first["from_mesh_rms"] == pytest.approx(np.sqrt(0.002**2 + 0.01**2 / 6), rel=0.01)
    assert first["fscore"] > 0.99
    assert pcfix.evaluate(sheet(0.002, 101), mesh=SQUARE, samples=100).metrics["cd"] > 10 * first["cd"]


def test_a_partial_scan_is_good_one_way_only():
    found = pcfix.evaluate(sheet()[sheet()[:, 0] <= 0.5], mesh=SQUARE)
    assert found.metrics["to_mesh_hausdorff"] < 1e-15
    assert found.metrics["from_mesh_hausdorff"] == pytest.approx(0.5, abs=0.01)


def test_survey_coordinates_keep_their_micrometres():
    origin = [512_345, 5_412_345, 300]
    found = pcfix.evaluate(sheet(1e-6) + origin, mesh=SQUARE.with_points(SQUARE.points + origin))
    np.testing.assert_allclose(found.distances, 1e-6, rtol=1e-6)


def test_a_concave_face_is_not_filled_in():
    corners = np.array([[2, 1, 0], [1, 1, 0], [1, 2, 0], [0, 2, 0], [0, 0, 0], [2, 0, 0]])
    assert pcfix.evaluate([[1.25, 1.25, 0]], mesh=(corners, [range(6)])).distances == pytest.approx([0.25])


def test_rows_without_coordinates_are_left_out_and_counted():
    holes = [[np.nan, 0, 0], [0, np.inf, 0]]
    mesh = np.concatenate([SQUARE.points, holes[:1]]), [[0, 1, 2], [0, 2, 3], [0, 1, 4]]
    found = pcfix.evaluate(np.concatenate([holes, sheet(0.01)]), mesh=mesh, reference=np.concatenate([sheet(), holes]))
    assert found.metrics == pcfix.evaluate(sheet(0.01), mesh=SQUARE, reference=sheet()).metrics
    assert (found.points, found.skipped_rows) == (441, {"mesh": 1, "reference": 2, "result": 2})
    np.testing.assert_allclose(found.distances[:3], [np.nan, np.nan, 0.01])


def test_degrees_are_measured_in_metres_in_one_frame():
    origin = np.array([10, 60, 0])
    result = Cloud(origin + np.array([[2e-5, 0, 0]]), crs=Crs("WGS 84", in_degrees=True))
    found = pcfix.evaluate(result, reference=origin + np.array([[0, 0, 0], [-1e-4, 0, 0]]))
    assert (found.unit, found.distances[0]) == ("m", pytest.approx(2e-5 * 55_800, rel=1e-4))


def test_a_truth_without_size_gives_distances_but_no_scaled_metrics():
    found = pcfix.evaluate([[3, 4, 0]], mesh=(np.zeros((1, 3)), [[0, 0, 0]])).metrics
    assert (found["to_mesh_mean"], found["from_mesh_mean"], found["cd"], found["p2m"]) == (5, 5, None, None)


def test_before_is_measured_too():
    found = pcfix.evaluate(sheet(0.01), mesh=SQUARE, before=sheet(0.03, 11))
    assert (found.metrics["to_mesh_rms"], found.before.metrics["to_mesh_rms"]) == pytest.approx((0.01, 0.03))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "give a mesh"),
        ({"mesh": sheet()}, "the mesh has no faces"),
        ({"mesh": (sheet(), [[0, 1, 999]])}, "uses point 999"),
        ({"mesh": (sheet(), [[0, 1.5, 2]])}, "whole numbers"),
        ({"mesh": SQUARE, "samples": 0}, "at least 1"),
        ({"reference": np.zeros((0, 3))}, "the reference has no points"),
        ({"reference": sheet(np.nan)}, "no measured points"),
        ({"reference": sheet(1e200)}, "too large"),
        ({"reference": np.zeros((5, 2))}, "shape"),
    ],
)
def test_what_cannot_be_measured_is_refused(arguments, message):
    with pytest.raises(UsageError, match=message):
        pcfix.evaluate(sheet(), **arguments)


@pytest.mark.parametrize("truth", [{"mesh": SQUARE}, {"reference": sheet(0, 60)}], ids=["mesh", "reference"])
@pytest.mark.parametrize(
    ("result", "warning"),
    [
        (rough(0.02), None),
        (sheet()[:60], None),
        (rough(0.001) / 20 + [0.5, 0.5, 0], None),
        (np.concatenate([sheet(), [[1e6, 0, 0]]]), None),
        (sheet(0.01)[:1], None),
        (sheet() * 1000, "millimetres and metres"),
        (sheet() / 1000, "millimetres and metres"),
        (sheet(0.2) * 3.281, "feet and metres"),
        (sheet() + np.array([512_345, 5_412_345, 300]), "different frames"),
        (sheet()[:, [0, 2, 1]], "different frames"),
    ],
)
def test_only_clouds_in_other_frames_or_units_get_a_warning(truth, result, warning):
    warnings = pcfix.evaluate(result, **truth).warnings
    assert [warning in text for text in warnings] == [True] if warning else not warnings
