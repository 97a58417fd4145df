import io
import json
import subprocess
import sys
from pathlib import Path

import laspy
import numpy as np
import pytest
from shapes import sphere

import pcfix

SHAPE = sphere(1500)
NOISY = SHAPE.noisy(0.4)
WITH_STRAY = np.r_[[[4.0, 4, 4]], NOISY]


@pytest.mark.parametrize("extension", ["ply", "xyz", "obj", "laz", "pcd"])
def test_a_file_is_denoised_with_its_fields(command, extension):
    colours = dict(zip(["red", "green", "blue"], np.indices((3, 1500), np.uint8)[1], strict=True))
    pcfix.write(f"in.{extension}", pcfix.Cloud(NOISY, colours, faces=[[0, 1, 2]]))
    code, out, err = command(f"denoise in.{extension} -o out.{extension}")
    assert (code, out) == (0, b"")
    assert all(word in err for word in ("1,500", "noise", "95th percentile", "time")) and "\x1b" not in err
    before, after = pcfix.read(f"in.{extension}"), pcfix.read(f"out.{extension}")
    assert SHAPE.left(after.points, NOISY) < 0.35
    np.testing.assert_equal(dict(after.fields), dict(before.fields))
    np.testing.assert_equal(after.triangles(), before.triangles())


def test_outliers_are_flagged_or_removed(command):
    pcfix.write("in.ply", pcfix.Cloud(WITH_STRAY, faces=[[0, 1, 2], [3, 4, 5]]))
    assert "kept where they were" in command("denoise in.ply -o keep.ply").err
    assert np.array_equal(pcfix.read("keep.ply").points[0], WITH_STRAY[0])
    command("denoise in.ply -o flag.ply --outliers flag --diagnostics")
    fields = pcfix.read("flag.ply").fields
    assert fields["outlier"][0] == 1 and fields["move"][0] == 0 and fields["noise"][1] > 0
    command("denoise in.ply -o flag.las --outliers flag")
    assert np.array_equal(laspy.read("flag.las").classification > 0, fields["outlier"])
    command("denoise in.ply -o remove.ply --outliers remove")
    removed = pcfix.read("remove.ply")
    assert len(removed) == 1501 - fields["outlier"].sum() and removed.triangles().tolist() == [[2, 3, 4]]


@pytest.mark.parametrize("extension", ["ply", "las", "xyz"])
def test_max_move_holds_in_the_written_file(command, extension):
    pcfix.write(f"in.{extension}", (NOISY.round(2) + 3000).astype(np.float32))
    command(f"denoise in.{extension} -o out.{extension} --max-move 0.004")
    moves = np.linalg.norm(pcfix.read(f"out.{extension}").points - pcfix.read(f"in.{extension}").points, axis=1)
    assert 0.0038 < moves.max() <= 0.004


def test_a_folder_goes_on_after_a_bad_file_and_resumes(command):
    pcfix.write("in/a.ply", NOISY)
    pcfix.write("in/deep/small.xyz", NOISY[:20])
    Path("in/bad.ply").write_text("ply\n")
    code, _, err = command("denoise in -o in/clean --report run.json")
    assert code == 1 and "2 done, 1 failed" in err and "bad.ply" in err and "written unchanged" in err
    report = json.loads(Path("run.json").read_text())
    assert report["version"] == 1 and [file["status"] for file in report["files"]] == ["done", "failed", "done"]
    assert report["files"][0]["noise"] == pytest.approx(0.4 * SHAPE.spacing, rel=0.15)
    assert Path("in/clean/deep/small.xyz").read_bytes() == Path("in/deep/small.xyz").read_bytes()
    pcfix.write("in/bad.ply", NOISY)
    code, _, err = command("denoise in -o in/clean --skip-existing")
    assert code == 0 and "1 done, 2 skipped" in err


def test_a_model_reports_and_accepts_only_what_it_can_do(command):
    pcfix.write("a.ply", NOISY[:600])
    code, _, err = command("denoise a.ply -o b.ply --model score")
    assert code == 0 and "moved" in err and "noise" not in err
    for option in "--fast", "--noise 1", "--diagnostics":
        assert command(f"denoise a.ply -o b.ply --model score {option}").code == 2


def test_pipes(command, monkeypatch):
    text = "".join(f"{x} {y} {z} 7\n" for x, y, z in NOISY)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    code, out, err = command("denoise - -o - --format xyz --quiet")
    table = np.loadtxt(io.BytesIO(out))
    assert (code, err) == (0, "") and SHAPE.left(table[:, :3], NOISY) < 0.35 and (table[:, 3] == 7).all()


def test_an_input_is_overwritten_only_in_place(command):
    pcfix.write("a.ply", NOISY)
    assert command("denoise a.ply -o a.ply").code == 2
    assert np.array_equal(pcfix.read("a.ply").points, NOISY)
    assert command("denoise a.ply --in-place").code == 0
    assert SHAPE.left(pcfix.read("a.ply").points, NOISY) < 0.35


@pytest.mark.parametrize(
    ("arguments", "code", "named"),
    [
        ("gone.ply -o b.ply", 1, "gone.ply"),
        ("a.ply -o a.ply/b.ply", 1, "b.ply"),
        ("a.ply -o b.ply --model a.ply", 1, "a.ply"),
        ("a.ply -o b.ply --model best", 2, "best"),
        ("a.ply -o b.ply --noise -1", 2, "noise"),
        ("a.ply -o b.ply --device cuda:99", 2, "cuda:99"),
    ],
)
def test_failures_are_one_line(command, arguments, code, named):
    pcfix.write("a.ply", NOISY)
    ran = command(f"denoise {arguments}")
    assert ran.code == code and ran.err.count("\n") == 1 and named in ran.err
    assert list(Path().iterdir()) == [Path("a.ply")]


def test_ctrl_c_names_the_file_and_keeps_the_old_output(command, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    pcfix.write("a.ply", NOISY)
    Path("b.ply").write_text("old")
    monkeypatch.setattr(pcfix.Denoiser, "denoise_all", interrupt)
    assert command("denoise a.ply -o b.ply") == (130, b"", "error: a.ply: interrupted\n")
    assert Path("b.ply").read_text() == "old"


@pytest.mark.parametrize("arguments", ["--help", "denoise --help", "models"])
def test_help_imports_nothing_heavy(arguments):
    line = [sys.executable, "-X", "importtime", "-m", "pcfix", *arguments.split()]
    imported = {
        row.split("|")[-1].strip() for row in subprocess.run(line, capture_output=True, text=True).stderr.split("\n")
    }
    assert "pcfix.cli" in imported and not imported & {"torch", "numpy", "numba"}
