"""Tolerances, partial scans, results with faces, and several results against one truth."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from evaluation.scenes import SQUARE, box, lay_out, on, rough, sheet
from PIL import Image

import pcfix
from pcfix import Cloud


def report():
    return json.loads(Path("report.json").read_text())


@pytest.mark.parametrize("excess", [0.3, -0.3])
def test_oversize_and_undersize_parts_differ(excess):
    part = on(box([50 + 2 * excess] * 3, [-excess] * 3), 3000)
    found = pcfix.evaluate(part, mesh=box([50] * 3), tolerance=0.2)
    assert found.metrics["signed_mean"] == pytest.approx(excess, abs=0.002) and found.metrics["signed_std"] < 0.02
    shares = [found.metrics[f"{side}_tolerance"] for side in ("within", "over", "under")]
    assert (shares, found.warnings) == ([0, excess > 0, excess < 0], ())


def test_the_tolerance_leads_the_report_and_gates_a_script(run, tmp_path):
    heights = np.random.default_rng(0).permutation(np.repeat([-0.004, -0.001, 0.001, 0.003], [20, 180, 160, 40]))
    lay_out(tmp_path, {"part.ply": sheet(heights, 20)})
    command = (
        "eval",
        "part.ply",
        "--mesh",
        "mesh.off",
        "--tolerance",
        "0.002",
        "--unit",
        "mm",
        "--report",
        "report.json",
    )
    code, out, err = run(*command, "--fail-below", "within_tolerance=0.85")
    assert (code, out.splitlines()[0], err) == (0, "85.0% within 0.002 mm: 10.0% over, 5.0% under", [])
    (file,) = report()["files"]
    assert (file["within_tolerance"], file["unit"], report()["tolerance"]) == (0.85, "mm", 0.002)
    assert (file["signed_mean"], file["signed_std"]) == pytest.approx((heights.mean(), heights.std()))
    assert run(*command, "--fail-below", "within_tolerance=0.95")[0] == 1


def test_against_a_cloud_the_tolerance_is_from_its_surface():
    found = pcfix.evaluate(rough(0.001, 31), reference=sheet(), tolerance=0.002)
    assert found.metrics["within_tolerance"] == 1 and "over_tolerance" not in found.metrics and found.deviations is None


@pytest.mark.parametrize("truth", [("--mesh", "mesh.off"), ("--reference", "clean.ply")])
def test_a_partial_scan_is_led_by_its_distances_and_says_what_it_covers(run, tmp_path, truth):
    lay_out(tmp_path, {"wall.ply": rough(0.001, 101) * [0.4, 1, 1]})
    out = run("eval", "wall.ply", *truth, "--report", "report.json")[1]
    assert report()["mean"]["coverage"] == pytest.approx(0.44, abs=0.04)
    assert out.splitlines()[2].split()[-5:] == ["0.001000"] * 5
    assert out.index("The result covers 4") < out.index("to result") < out.index("fscore")
    assert "covers" not in run("eval", "result.ply", *truth)[1]


@pytest.mark.parametrize(("count", "noise"), [(300, 0), (20_000, 0.02)])
def test_a_sparse_or_noisy_scan_of_the_whole_covers_it(count, noise):
    scan = on(box(), count) + np.random.default_rng(0).normal(0, noise, (count, 3))
    assert pcfix.evaluate(scan, mesh=box()).metrics["coverage"] > 0.98


@pytest.mark.parametrize("role", ["mesh", "reference"])
def test_a_mesh_is_no_distance_from_itself(role):
    metrics = pcfix.evaluate(box(), **{role: box()}).metrics
    assert (metrics.pop("fscore"), metrics.pop("coverage")) == (1, 1)
    assert max(map(abs, metrics.values())) < 1e-12


def test_a_result_with_faces_is_measured_between_its_vertices_and_at_them():
    chord = pcfix.evaluate(([[0, 0, 0], [1, 1, 0], [1, 0, 1]], [[0, 1, 2]]), mesh=box())
    assert not chord.distances.any() and chord.metrics["signed_mean"] < -0.05
    spike = np.vstack([SQUARE.points, [[0.5, 0.5, 0], [0.5, 0.5 + 1e-9, 0], [0.5, 0.5, 0.3]]])
    metrics = pcfix.evaluate((spike, [[0, 1, 2], [0, 2, 3], [4, 5, 6]]), mesh=SQUARE).metrics
    assert (metrics["to_mesh_hausdorff"], metrics["to_mesh_mean"]) == pytest.approx((0.3, 0))


def test_a_few_faces_do_not_make_a_scan_a_surface():
    assert pcfix.evaluate(Cloud(rough(0.01), faces=np.array([[0, 1, 21]])), mesh=SQUARE).metrics["coverage"] == 1


def test_rows_that_are_no_measurement_are_left_out_of_clouds_but_not_of_faces(run, tmp_path):
    rows = np.vstack([rough(0.01), np.zeros((30, 3)), sheet(-9999)[:20]])
    np.savetxt("scan.txt", rows[:, ::-1])
    corners = SQUARE.points[SQUARE.triangles()].reshape(-1, 3)  # (0, 0, 0) is among them twice
    lay_out(tmp_path, {"soup.off": Cloud(corners, faces=np.arange(6).reshape(2, 3))})
    code, _, err = run("eval", "scan.txt", "--mesh", "soup.off", "--columns", "z,y,x", "--report", "report.json")
    assert (code, len(err), report()["files"][0]["skipped_rows"]) == (0, 1, {"mesh": 0, "result": 50})
    assert report()["mean"]["to_mesh_hausdorff"] == pytest.approx(0.01)


def test_methods_are_compared_on_the_files_that_all_have(run, tmp_path):
    heights = {"a/out/x": 0.01, "a/out/y": 0.02, "a/out/z": 0.03, "b/out/x": 0.002, "b/out/y": 0.004}
    lay_out(tmp_path, {f"{name}.ply": rough(height) for name, height in heights.items()})
    lay_out(tmp_path / "truth", dict.fromkeys(["x.off", "y.off", "z.off"], SQUARE))
    outputs = "--report", "report.json", "--report", "report.csv", "--picture", "pictures", "--distances", "clouds"
    code, out, (warning,) = run("eval", "a/out", "b/out", "--mesh", "truth", *outputs)
    assert code == 0 and "cover the 2 names" in warning
    assert [line.split()[:2] for line in out.splitlines()[3:5]] == [["a/out", "0.01500"], ["b/out", "0.003000"]]
    assert {f"{file['method']}/{file['name']}": file["to_mesh_mean"] for file in report()["files"]} == pytest.approx(
        heights
    )
    assert [part["mean"]["to_mesh_mean"] for part in report()["methods"].values()] == pytest.approx([0.015, 0.003])
    with Path("report.csv").open(newline="") as stream:
        assert [row["method"] for row in csv.DictReader(stream) if row["kind"] == "mean"] == ["a/out", "b/out"]
    assert [Image.open(f"pictures/{name}.png").width for name in "xz"] == [1280, 640]
    assert all(Path(f"clouds/{name}.ply").exists() for name in heights)


def test_files_are_compared_side_by_side_after_their_input(run):
    code, out, err = run(
        "eval", "clean.ply", "result.ply", "--mesh", "mesh.off", "--input", "noisy.ply", "--picture", "p.png"
    )
    assert (code, err, Image.open("p.png").width) == (0, [], 3 * 640)
    assert [line.split()[:2] for line in out.splitlines()[3:6:2]] == [["input", "0.03000"], ["result", "0.01000"]]
