import csv
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from evaluation.scenes import SQUARE, lay_out, rough, sheet

from pcfix import Cloud, read

EVAL = "eval", "result.ply", "--mesh", "mesh.off"


def report():
    return json.loads(Path("report.json").read_text())


def csv_rows():
    with Path("report.csv").open(newline="", encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def test_tables_are_scaled_and_files_are_not(run):
    reports = "--report", "report.json", "--report", "report.csv"
    code, out, err = run(*EVAL, "--reference", "clean.ply", "--input", "noisy.ply", *reports)
    assert (code, err) == (0, [])
    assert "cd x1e4" in out
    assert out.splitlines()[-2].split()[:4] == ["result", "before", "36.00", "36.00"]
    assert out.splitlines()[-1].split()[:3] == ["after", "4.000", "4.000"]
    (file,), (row,) = report()["files"], csv_rows()
    assert (report()["version"], file["name"], file["points"]) == (1, "result", 441)
    assert (file["cd"], file["p2m"], file["before"]["cd"]) == pytest.approx((4e-4, 4e-4, 36e-4))
    assert (float(row["cd"]), float(row["before_cd"])) == (report()["mean"]["cd"], file["before"]["cd"])


def test_folders_match_by_name_and_have_categories(run, tmp_path):
    heights = {"cars/a": 0.01, "cars/b.1": 0.02, "cars/old/c": 0.03, "lamps/a": 0.04}
    lay_out(tmp_path / "results", {f"{name}.ply": rough(height) for name, height in heights.items()})
    lay_out(tmp_path / "truth", {f"{name}.XYZ": sheet() for name in heights})
    code, out, err = run("eval", "results", "--reference", "truth", "--report", "report.json")
    assert (code, err) == (0, [])
    assert {file["name"]: file["to_reference_mean"] for file in report()["files"]} == pytest.approx(heights)
    means = [*report()["categories"].values(), report()["mean"], report()["category_mean"]]
    assert [mean["to_reference_mean"] for mean in means] == pytest.approx([0.02, 0.04, 0.025, 0.03])
    assert all(label in out for label in ("cars/ (3)", "lamps/ (1)", "mean over files", "mean over categories"))


def test_bad_and_unmatched_files_are_listed_and_the_rest_is_measured(run, tmp_path):
    lay_out(tmp_path / "results", {f"{name}.ply": sheet() for name in ("good", "lonely", "twice", "faceless")})
    lay_out(tmp_path / "truth", dict.fromkeys(["good.off", "bad.off", "spare.off", "twice.off", "twice.obj"], SQUARE))
    lay_out(tmp_path / "truth", {"faceless.ply": sheet()})
    for name in ("bad.ply", "notes.md", "._good.ply"):
        (tmp_path / "results" / name).write_text("nonsense")
    code, _, err = run("eval", "results", "--mesh", "truth", "--report", "report.json")
    assert code == 1
    assert [line.replace("\\", "/").split(": ")[:2] for line in err] == [
        ["note", "results/notes.md"],
        ["warning", "truth/spare.off"],
        ["error", "results/lonely.ply"],
        ["error", "results/twice.ply"],
        ["error", "results/bad.ply"],
        ["error", "truth/faceless.ply"],
    ]
    assert [len(report()[key]) for key in ("files", "unused", "unmatched", "failed")] == [1, 1, 2, 2]


def test_one_mesh_serves_a_folder_that_also_holds_it_and_old_reports(run):
    for _ in range(2):
        assert run("eval", ".", "--mesh", "mesh.off", "--report", "report.csv")[0] == 0
    found = {row["name"]: float(row["to_mesh_mean"]) for row in csv_rows() if row["kind"] == "file"}
    assert found == pytest.approx({"clean": 0, "noisy": 0.03, "result": 0.01})


def test_reports_are_written_when_every_file_fails(run):
    Path("result.ply").write_text("nonsense")
    code, out, err = run(*EVAL, *(f"--report=report.{kind}" for kind in ("json", "csv", "html")))
    assert (code, out, len(err), report()["files"], csv_rows()[0]["kind"]) == (1, "", 1, [], "failed")
    assert "Errors" in Path("report.html").read_text("utf-8")


def test_names_stay_text(run, tmp_path):
    lay_out(tmp_path / "results", {"=SUM(1,2).ply": sheet(), "[bold]é.ply": sheet()})
    out = run("eval", "results", "--mesh", "mesh.off", "--report", "report.csv")[1]
    assert "[bold]é" in out
    assert [row["name"] for row in csv_rows()[:2]] == ["'=SUM(1,2)", "[bold]é"]


@pytest.mark.parametrize("extension", [".ply", ".las", ".pcd", ".csv"])
def test_the_distance_cloud_keeps_rows_and_fields(run, tmp_path, extension):
    heights = np.linspace(-0.01, 0.02, 441)
    lay_out(tmp_path, {"result.ply": Cloud(sheet(heights), {"intensity": np.arange(441, dtype="u2")})})
    assert run(*EVAL, "--distances", f"out{extension}")[0] == 0
    cloud = read(f"out{extension}")
    np.testing.assert_allclose(cloud.field("distance"), np.abs(heights), atol=1e-12)
    np.testing.assert_allclose(cloud.field("deviation"), heights, atol=1e-12)
    assert cloud.field("intensity").tolist() == list(range(441))


def test_a_folder_gets_folders_of_outputs(run, tmp_path):
    lay_out(tmp_path / "results", {"a/b.off": sheet(0.01), "c.pcd": np.concatenate([sheet(), [[np.nan] * 3]])})
    code, _, err = run("eval", "results", "--mesh", "mesh.off", "--distances", "out", "--picture", "out")
    assert code == 0 and "left out 1 of the result's rows" in err[-1]
    assert sorted(path.as_posix() for path in Path("out").rglob("*.*")) == [
        f"out/{name}" for name in ("a/b.ply", "a/b.png", "c.pcd", "c.png")
    ]
    assert np.isnan(read("out/c.pcd").fields["distance"][-1])


@pytest.mark.parametrize(
    "options",
    [
        "--distances result.ply",
        "--distances .",
        "--distances link.ply",
        "--reference truth.csv --report truth.csv",
        "--input noisy.ply --distances sub/../noisy.ply",
        "--distances both.csv --report both.csv",
        "--report report.pdf",
        "--distances out.obj",
        "--picture out.jpg",
        "--fail-above cd",
        "--fail-above cd=nan",
        "--fail-above to_reference_mean=1",
        "--fail-below within_tolerance=0.9",
        "--tolerance 0.1 --fail-below within_tolerance=95",
        "--tolerance 0",
        "--tolerance nan",
        "noisy.ply --distances one.ply",
        ".",
    ],
)
def test_wrong_usage_touches_nothing(run, tmp_path, options):
    lay_out(tmp_path, {"truth.csv": sheet()})
    Path("link.ply").symlink_to("result.ply")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    code, out, err = run(*EVAL, *options.split())
    assert (code, out, len(err)) == (2, "", 1)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_missing_truth_or_file_is_one_line(run):
    assert run("eval", "result.ply") == (2, "", ["error: give --mesh, --reference or both to measure against"])
    assert run("eval", "result.ply", "--mesh", "gone.off") == (1, "", ["error: gone.off: no such file or folder"])


def test_limits_apply_to_each_file(run):
    folder = "eval", ".", "--mesh", "mesh.off", "--quiet"
    assert run(*folder, "--fail-above", "to_mesh_rms=0.031") == (0, "", [])
    breach = "error: noisy.ply: to_mesh_rms is 0.03, above the limit of 0.02"
    assert run(*folder, "--fail-above", "p2m=1", "--fail-above", "to_mesh_rms=0.02") == (1, "", [breach])
    assert [run(*EVAL, "--reference", "clean.ply", "--fail-below", f"fscore={low}")[0] for low in (0.9, 1.1)] == [0, 1]


def test_torch_is_not_imported(run):
    command = [sys.executable, "-X", "importtime", "-m", "pcfix", *EVAL, "--report", "r.html", "--picture", "p.png"]
    imported = subprocess.run(command, check=True, capture_output=True, text=True).stderr.split()
    assert "numba" in imported and "torch" not in imported
