import json
from pathlib import Path

import numpy as np
import pytest
from evaluation.scenes import box, joined, lay_out, on
from scipy.spatial.transform import Rotation

import pcfix
from pcfix import Cloud

BRACKET = joined(box((100, 60, 10)), box((10, 40, 50), (5, 5, 10)), box((25, 15, 20), (60, 35, 10)))
NOISE = 0.075


def scan_of(mesh, count, seed, direction=None):
    """Noisy points; with a `direction`, only the half of them that lies furthest along it."""
    points = on(mesh, count, seed)
    if direction is not None:
        points = points[points @ direction > np.median(points @ direction)]
    return points + np.random.default_rng(seed).normal(0, NOISE, points.shape)


def nudged(points):
    return Rotation.from_rotvec([0.6, 0, 0.8], degrees=True).apply(points) + np.array([0.7, 0, 0])


@pytest.mark.parametrize(("seed", "role"), [(0, "mesh"), (1, "mesh"), (2, "reference")])
def test_a_partial_scan_with_strays_is_found_from_any_pose(seed, role):
    rng = np.random.default_rng(seed)
    scan = scan_of(BRACKET, 8000, seed, np.append(rng.normal(size=2), 2))
    posed = Rotation.random(rng=rng).apply(np.vstack([scan, rng.uniform(-50, 150, (400, 3))])) + np.array([5e5, 5e6, 0])
    found = pcfix.evaluate(posed, **{role: BRACKET if role == "mesh" else on(BRACKET, 30_000, 9)}, align=True)
    assert np.abs(found.alignment.apply(posed[:-400]) - scan).max() < NOISE
    assert (found.alignment.overlap, found.warnings) == (pytest.approx(0.91, abs=0.02), ())


def test_a_symmetric_part_is_not_doubtful():
    found = pcfix.evaluate(scan_of(box((30, 20, 10)), 3000, 0)[:, [1, 2, 0]], mesh=box((30, 20, 10)), align=True)
    assert found.metrics["to_mesh_rms"] < 1.1 * NOISE and not found.warnings


def test_fits_that_cannot_be_trusted_are_called_doubtful():
    rng = np.random.default_rng(0)
    ball, patch = rng.normal(size=(1000, 3)), rng.random((1000, 3)) * [20, 20, 0]
    cases = [
        (30 * ball / np.linalg.norm(ball, axis=1, keepdims=True), "of its points are within"),
        (patch, "another pose"),
        (scan_of(BRACKET, 1000, 0) / 1000, "millimetres and metres"),
        (patch[:5], "too few points"),
    ]
    for points, cause in cases:
        warning = pcfix.evaluate(points, mesh=BRACKET, align=True).warnings[0]
        assert "doubtful" in warning and cause in warning


@pytest.mark.parametrize("truth", [{"mesh": BRACKET}, {"reference": on(BRACKET, 30_000, 9)}], ids=["mesh", "reference"])
def test_a_slight_misalignment_is_told_and_fine_mends_it(truth):
    scan = scan_of(BRACKET, 3000, 0)
    assert not pcfix.evaluate(scan, **truth).warnings
    (warning,) = pcfix.evaluate(nudged(scan), **truth).warnings
    assert "--align fine" in warning
    found = pcfix.evaluate(nudged(scan), **truth, before=nudged(scan)[:500], align="fine")
    assert found.alignment.degrees == pytest.approx(1, abs=0.03) and not found.warnings
    assert np.abs(found.alignment.apply(nudged(scan)) - scan).max() < NOISE
    np.testing.assert_allclose(found.before.distances, found.distances[:500])


def test_a_fault_of_the_part_does_not_drag_the_fit():
    scan = on(box((100, 60, 10)), 4000)
    scan[(scan[:, 2] == 10) & (scan[:, 0] < 20), 2] += 0.5
    found = pcfix.evaluate(nudged(scan), mesh=box((100, 60, 10)), align="fine")
    np.testing.assert_allclose(found.alignment.apply(nudged(scan)), scan, atol=1e-3)


@pytest.mark.parametrize("line", ["--align scan.ply", "scan.ply --align fine", "--align=fine scan.ply"])
def test_the_command_reports_the_matrix_and_writes_the_cloud_where_it_was_measured(run, tmp_path, line):
    scan, normals = scan_of(BRACKET, 2000, 0), nudged(np.eye(3)[[2]]) - nudged(np.zeros((1, 3)))
    given = Cloud(np.vstack([nudged(scan), np.zeros((2, 3))])).with_normals(normals.repeat(2002, axis=0))
    lay_out(tmp_path, {"scan.ply": given, "part.off": Cloud(BRACKET[0], faces=BRACKET[1])})
    code, out, _ = run("eval", *line.split(), "--mesh", "part.off", "--report", "r.json", "--distances", "out.ply")
    alignment, written = json.loads(Path("r.json").read_text())["files"][0]["alignment"], pcfix.read("out.ply")
    matrix = np.array(alignment["matrix"])
    assert code == 0 and "overlap 100.0%" in out and (alignment["overlap"], alignment["doubt"]) == (1, None)
    np.testing.assert_allclose(written.points[:-2], nudged(scan) @ matrix[:3, :3].T + matrix[:3, 3], atol=1e-9)
    assert np.abs(written.points[:-2] - scan).max() < NOISE and not written.points[-2:].any()
    np.testing.assert_allclose(written.normals[0], [0, 0, 1], atol=1e-3)
