import io
import itertools
import json
import os
import shutil
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import laspy
import numpy as np
import pytest
from formats.samples import SURVEY_ORIGIN, las
from scipy.spatial import KDTree
from shapes import rms, sphere

import pcfix
from pcfix.batch.denoise import DenoiseAssembly, DenoiseJob
from pcfix.denoising import Denoised, Status
from pcfix.geometry.measured import measured
from pcfix.streaming.blocks import Block
from pcfix.streaming.scratch import claimed, scratch_folder

SHAPE = sphere(12_000)
NOISY = SHAPE.noisy(0.4)
SMALL = "--max-memory 700MB"


@pytest.fixture(autouse=True)
def tiny_blocks(monkeypatch):
    """The least memory then holds 6,000 points, and the usual memory all of a test's."""
    monkeypatch.setattr("pcfix.streaming.budget.PER_POINT", 20_000)
    monkeypatch.setattr("pcfix.streaming.budget.Budget.chunk_bytes", 100_000)
    monkeypatch.setattr("pcfix.streaming.partition.HALO_POINTS", 150)


@pytest.fixture(params=["in turn", "overlapped"])
def both_ways(request, monkeypatch):
    """As on the CPU, and as on a GPU."""
    monkeypatch.setattr(DenoiseJob, "leaves_cores_free", request.param == "overlapped")


@pytest.fixture
def smoothing(monkeypatch):
    """Stands in for the networks with a rule that gives the same in a block as in the whole, if the halo is right."""
    calls = SimpleNamespace(count=0, stop_at=None, before=lambda advance: None)

    def smoothed(cloud):
        rows, frame = np.flatnonzero(measured(cloud.points)), cloud.metric_frame()
        metric, classes = frame.to_metric(cloud.points[rows]), cloud.field("classification")
        distances, near = KDTree(metric).query(metric, 6)
        points, status = cloud.points.copy(), np.full(len(cloud), Status.NOT_MEASURED, np.uint8)
        status[rows] = np.where(distances[:, 1] > 0.85 * distances[:, 5], Status.OUTLIER, Status.DENOISED)
        status[classes == 5] = Status.NOT_SURFACE
        moved = status[rows] == Status.DENOISED
        points[rows[moved]] = cloud.points[rows[np.sort(near[moved])]].mean(1)
        move = np.nan_to_num(np.linalg.norm(points - cloud.points, axis=1)).astype(np.float32)
        noise = np.where(status == 0, move / 2, np.float32("nan"))
        return replace(Denoised.unchanged(cloud, status, "keep"), points=points, noise=noise, move=move)

    def denoise_all(self, clouds, advance):
        if calls.count == calls.stop_at:
            raise KeyboardInterrupt
        calls.before(advance)
        calls.count += 1
        return [smoothed(cloud) for cloud in clouds]

    monkeypatch.setattr(pcfix.Denoiser, "denoise_all", denoise_all)
    return calls


def survey(name):
    points = NOISY * 50 + SURVEY_ORIGIN
    data = laspy.read(io.BytesIO(las(points=points[:9])))
    data.points = data.points[np.arange(len(points)) % 9]
    data.xyz = points
    data.write(name)


def facts(name):
    return json.loads(Path(name).read_text())["files"][0]


@pytest.mark.parametrize("options", ["", "--outliers flag --diagnostics", "--outliers remove"])
@pytest.mark.parametrize("extension", ["laz", "ply"])
def test_a_streamed_file_is_the_whole_one(command, smoothing, both_ways, extension, options):
    if extension == "laz":
        survey("in.laz")
    else:
        points = np.insert(NOISY, [5, 7000, 11_000], [[0, 0, 0], [np.nan, 1, 1], [0, 0, 0]], axis=0)
        pcfix.write("in.ply", pcfix.Cloud(points, faces=np.arange(12_000).reshape(-1, 3)))
    assert "streamed" not in command(f"denoise in.{extension} -o whole.{extension} {options} --report a.json").err
    code, _, err = command(f"denoise in.{extension} -o out.{extension} {options} {SMALL} --report b.json")
    assert code == 0 and "streamed in" in err
    assert Path(f"out.{extension}").read_bytes() == Path(f"whole.{extension}").read_bytes()
    whole, streamed = facts("a.json"), facts("b.json")
    assert streamed["blocks"] > 2 and streamed["outlier"] > 0 and streamed["denoised"] > 9000
    assert all(streamed[key] == whole[key] for key in whole.keys() - {"output", "seconds"})
    assert not list(Path().glob(".*"))


def test_degrees_are_cut_in_metres(command, smoothing):
    points = NOISY * [0.002, 0.001, 100] + [10, 60, 0]
    np.savetxt("in.csv", points, "%.10f", ",", header="longitude,latitude,height", comments="")
    command("denoise in.csv -o whole.csv")
    command(f"denoise in.csv --in-place {SMALL} --report run.json")
    apart = np.abs(pcfix.read("in.csv").points - pcfix.read("whole.csv").points).max(1)
    assert facts("run.json")["unit"] == "m" and facts("run.json")["blocks"] > 2 and (apart > 1e-5).mean() < 0.002


@pytest.mark.parametrize("mode", ["refresh", "add"])
def test_normals_and_classes_count_in_blocks_too(command, mode):
    classes, stale = np.where(np.arange(12_000) % 50, 2, 7).astype(np.uint8), SHAPE.points + 0.3
    fields = dict(zip(["nx", "ny", "nz"], stale.T, strict=True)) if mode == "refresh" else {}
    pcfix.write("in.ply", pcfix.Cloud(NOISY, fields | {"classification": classes}))
    assert "streamed" in command(f"denoise in.ply -o out.ply --fast --normals {mode} {SMALL}").err
    out = pcfix.read("out.ply")
    assert np.array_equal(out.points[classes == 7], NOISY[classes == 7])
    assert np.median(abs((out.normals * out.points).sum(1))) == pytest.approx(1, abs=0.005)


def test_the_real_denoiser_is_as_good_in_blocks_and_keeps_max_move(command):
    pcfix.write("in.ply", NOISY)
    command("denoise in.ply -o whole.ply --fast")
    assert "streamed" in command(f"denoise in.ply -o out.ply --fast {SMALL}").err
    errors = [rms(SHAPE.distance(pcfix.read(name).points)) for name in ("out.ply", "whole.ply")]
    assert errors[0] == pytest.approx(errors[1], rel=0.05)
    pcfix.write("far.ply", (NOISY + 3000).astype(np.float32))
    command(f"denoise far.ply -o out.ply --fast --max-move 0.004 {SMALL}")
    assert 0.0038 < np.linalg.norm(pcfix.read("out.ply").points - pcfix.read("far.ply").points, axis=1).max() <= 0.004


@pytest.mark.parametrize(("change", "resumed"), [(None, 2), ("option", 0), ("input", 0), ("damage", 1)])
def test_a_stopped_run_resumes_only_what_still_holds(command, smoothing, both_ways, change, resumed):
    pcfix.write("in.ply", NOISY)
    smoothing.stop_at = 2
    code, _, err = command(f"denoise in.ply -o out.ply {SMALL} --scratch space")
    (folder,) = Path("space").iterdir()
    assert code == 130 and "2 finished block(s) are kept" in err and not Path("out.ply").exists()
    assert sys.platform == "win32" or folder.stat().st_mode & 0o077 == 0
    if change == "input":  # of the same size and date
        before = Path("in.ply").stat()
        pcfix.write("in.ply", NOISY * 1.01)
        os.utime("in.ply", ns=(before.st_atime_ns, before.st_mtime_ns))
    if change == "damage":
        os.truncate(next(folder.glob("*.done")), 99)
    smoothing.count, smoothing.stop_at = 0, None
    command(f"denoise in.ply -o out.ply {SMALL} --scratch space --report run.json {'--fast' * (change == 'option')}")
    assert facts("run.json")["blocks_resumed"] == resumed == facts("run.json")["blocks"] - smoothing.count
    command("denoise in.ply -o whole.ply")
    assert Path("out.ply").read_bytes() == Path("whole.ply").read_bytes() and not folder.exists()


@pytest.fixture
def strips(monkeypatch, tmp_path):
    """Two files in a scanner's order, on what passes for a GPU. Gives an event that is set once a chunk is joined."""
    monkeypatch.setattr(DenoiseJob, "leaves_cores_free", True)
    for name in "ab":
        pcfix.write(tmp_path / f"in/{name}.ply", NOISY[np.argsort(-NOISY[:, 0])] * [9, 1, 1])
    joined, finish = threading.Event(), DenoiseAssembly.finish
    monkeypatch.setattr(DenoiseAssembly, "finish", lambda *given: (joined.set(), finish(*given))[1])
    return joined


def scratch_folders():
    return list(Path("out").glob(".pcfix-scratch-*"))


@pytest.mark.parametrize(("free", "folders"), [(10**9, 2), (2_500_000, 1)])
def test_files_are_binned_and_joined_while_blocks_are_computed(command, smoothing, strips, monkeypatch, free, folders):
    """The third block cannot end before the writing has begun. Two files are under way only if the disk holds both."""
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=free))
    seen = []
    smoothing.before = lambda advance: smoothing.count == 2 and seen.append((strips.wait(60), len(scratch_folders())))
    Path("in/aa.ply").write_bytes(Path("in/a.ply").read_bytes()[:-9])
    code, _, err = command(f"denoise in -o out {SMALL} --report run.json")
    assert code == 1 and "2 done, 1 failed" in err and facts("run.json")["blocks"] > 2 and seen == [(True, folders)]
    command("denoise in/a.ply -o whole.ply")
    assert {path.name: path.read_bytes() for path in Path("out").iterdir()} == dict.fromkeys(
        ["a.ply", "b.ply"], Path("whole.ply").read_bytes()
    )


def test_ctrl_c_while_writing_stops_the_blocks_and_keeps_the_finished(command, smoothing, strips, monkeypatch):
    third_has_begun = threading.Event()

    def work_until_stopped(advance):
        for _ in range(6000 if smoothing.count == 2 else 0):
            third_has_begun.set()
            advance(0)
            time.sleep(0.01)

    def interrupt(*_):
        third_has_begun.wait(60)
        raise KeyboardInterrupt

    smoothing.before = work_until_stopped
    monkeypatch.setattr(DenoiseAssembly, "finish", interrupt)
    code, _, err = command(f"denoise in -o out {SMALL}")
    (folder,) = Path("out").iterdir()
    assert code == 130 and "in/a.ply" in err.replace(os.sep, "/")
    assert smoothing.count == len(list(folder.glob("*.done"))) == 2 and not list(folder.glob("*.points"))


@pytest.mark.parametrize("failing", [0, 2])
def test_a_block_that_cannot_be_saved_fails_its_file_alone(command, smoothing, strips, both_ways, monkeypatch, failing):
    finish, numbers = Block.finish, itertools.count()

    def save(block, result):
        if next(numbers) == failing:
            raise pcfix.FileError(block.result, "cannot write: No space left on device")
        finish(block, result)

    monkeypatch.setattr(Block, "finish", save)
    code, _, err = command(f"denoise in -o out {SMALL}")
    assert code == 1 and "No space left" in err and [path.name for path in Path("out").glob("*.ply")] == ["b.ply"]


def test_a_file_of_nothing_but_markers_is_copied(command, smoothing, both_ways):
    pcfix.write("in.ply", np.zeros((12_000, 3)))
    code, _, err = command(f"denoise in.ply -o out.ply {SMALL}")
    assert code == 0 and "unchanged" in err and Path("in.ply").read_bytes() == Path("out.ply").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "code", "told"),
    [
        (f"in.pcd -o out.ply {SMALL}", 1, ".pcd input cannot be streamed"),
        (f"in.ply -o out.obj {SMALL}", 1, ".obj output cannot be streamed"),
        (f"in.ply -o - --format ply {SMALL}", 1, "standard output cannot be streamed"),
        (f"in.ply -o out.ply {SMALL} --scratch in.pcd", 1, "scratch folder"),
        ("in.ply -o out.ply --max-memory 4", 2, "unit"),
        ("in.ply -o out.ply --max-memory 100MiB", 2, "700 MB"),
    ],
)
def test_refusals_come_before_any_work(command, smoothing, arguments, code, told):
    pcfix.write("in.ply", NOISY)
    pcfix.write("in.pcd", NOISY)
    ran = command(f"denoise {arguments}")
    assert ran.code == code and told in ran.err and ran.err.count("\n") == 1
    assert smoothing.count == 0 and sorted(map(str, Path().iterdir())) == ["in.pcd", "in.ply"]


def test_the_limits_on_size_and_space(command, smoothing, monkeypatch):
    pcfix.write("in.ply", NOISY)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=400_000))
    assert "--scratch" in command(f"denoise in.ply -o out.ply {SMALL}").err
    monkeypatch.setattr("pcfix.batch.routing.MOST_POINTS", 11_999)
    assert "the limit is 11,999" in command(f"denoise in.ply -o out.ply {SMALL}").err
    assert smoothing.count == 0 and list(Path().iterdir()) == [Path("in.ply")]


def test_two_runs_do_not_share_scratch(command, smoothing):
    pcfix.write("in.ply", NOISY)
    with claimed(folder := scratch_folder(Path("out.ply"), None)):
        (folder / "0.points").touch()
        assert "another pcfix run" in command(f"denoise in.ply -o out.ply {SMALL}").err
        assert (folder / "0.points").exists()
    if sys.platform != "win32":
        folder.symlink_to(".")
        assert "is a link" in command(f"denoise in.ply -o out.ply {SMALL}").err and Path("in.ply").exists()


@pytest.mark.parametrize(("name", "marked"), [("class", 0), ("scalar_Classification", 100)])
def test_a_field_means_in_a_block_what_its_name_means_in_the_whole_file(command, name, marked):
    classes = np.where(np.arange(len(NOISY)) % 120 == 0, 7, 1).astype(np.uint8)
    pcfix.write("in.ply", pcfix.Cloud(NOISY, {name: classes}))
    for report, memory in ("whole.json", ""), ("streamed.json", SMALL):
        assert command(f"denoise in.ply -o out.ply --max-move 0 --report {report} {memory}").code == 0
        assert facts(report)["marked_noise"] == marked
    assert facts("streamed.json")["blocks"] > 1
