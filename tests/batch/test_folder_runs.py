"""What a run over folders must never destroy. `convert` stands for every command, as it needs no model."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import laspy
import numpy as np
import pytest
from formats.samples import FILES, PTX, SURVEY_ORIGIN, las, nudged, saved, scattered
from scipy.spatial.transform import Rotation

import pcfix
from pcfix.batch.job import Product
from pcfix.batch.plan import Request
from pcfix.cli.files import Spread, process

POSIX = pytest.mark.skipif(os.name != "posix", reason="needs pipes, owners or signals")
TURNS = Rotation.from_rotvec(scattered(30))
POSES = np.concatenate([TURNS.as_matrix(), scattered(30)[:, :, None]], axis=2)
SIDECARS = {
    "n.txt": TURNS.as_matrix()[:, 0],
    "kitti.txt": POSES.reshape(-1, 12),
    "tum.txt": np.c_[np.arange(30), scattered(30), TURNS.as_quat()],
    "transform.txt": np.r_[POSES[0], [[0, 0, 0, 1]]],
    "K.txt": [[525, 0, 320], [0, 525, 240], [0, 0, 1]],
    "trajectory.csv": scattered(),
}


class Nudge:
    """Moves points by a thousandth of their mean intensity."""

    device, group_points = "cpu", 1

    def __call__(self, clouds, advance):
        return [Product(nudged(cloud, cloud.field("intensity").mean() / 1000), {}) for cloud in clouds]


def nudge(*arguments, **options):
    process("nudge", Request(*arguments, **options), Nudge, lambda facts: [], None, True, Spread())


@POSIX
def test_sidecars_and_pipes_are_left_alone(command):
    pcfix.write("in/scan.txt", pcfix.Cloud(scattered(30), {"curvature": np.zeros(30)}).with_normals(POSES[:, 0, :3]))
    for name, rows in SIDECARS.items():
        np.savetxt(f"in/{name}", rows, "%.6f")
    Path("in/dem.asc").write_text("ncols 3\nnrows 2\nxllcorner 0\nyllcorner 0\ncellsize 1\n1 2 3\n4 5 6\n")
    os.mkfifo("in/pipe.ply")
    ran = command("convert in -o out")
    assert (
        ran.code == 0
        and list(Path("out").iterdir()) == [Path("out/scan.txt")]
        and ran.err.count("left alone") == len(SIDECARS) + 2
    )
    assert "ESRI grid" in command("convert in/dem.asc -o a.ply").err
    assert command("convert in/n.txt -o a.ply").code == 0


PROSE = "The hall was scanned from four stations in May, and the targets were surveyed on the day after.\n" * 2


@pytest.mark.parametrize(
    ("name", "content", "code"),
    [
        ("README.txt", "Scans of the hall.\nOrigin:\n500000 5400000 100\n", 0),
        ("LICENSE.txt", "", 0),
        ("Liesmich.txt", PROSE, 0),
        ("station2.txt", "", 1),
        ("station2.txt", "Error: the export failed\n", 1),
        ("station2.txt", f"<html>{PROSE}</html>", 1),
        ("station2.txt", PROSE + "X Y Z Intensity\n", 1),
        ("station2.txt", PROSE + "1 2 3\n4 5 6\n7 8 oops\n1 2 4\n", 1),
        ("station2.xyz", PROSE, 1),
    ],
    ids=range(9),
)
def test_documents_are_left_alone_but_damaged_scans_fail(command, name, content, code):
    pcfix.write("in/station1.txt", scattered(30))
    Path("in", name).write_text(content)
    ran = command("convert in -o out")
    assert (ran.code, "it is a document" in ran.err) == (code, not code)
    assert list(Path("out").iterdir()) == [Path("out/station1.txt")]


def test_an_output_does_not_replace_an_unrelated_neighbour(command, tmp_path):
    saved(tmp_path, "part.ptx", PTX)
    saved(tmp_path, "part.ply", "another part")
    ran = command("convert part.ptx -o .")
    assert ran.code == 1 and "would replace part.ply" in ran.err and Path("part.ply").read_text() == "another part"
    assert command("convert part.ptx -o part.ply").code == 0


def test_plain_laz_is_never_named_copc(command, tmp_path):
    saved(tmp_path, "a.copc.laz", FILES["a.laz"])
    assert ".copc is left out" in command("convert a.copc.laz -o out/ -q").err and Path("out/a.laz").exists()
    assert command("convert a.copc.laz -o b.COPC.laz").code == 2
    ran = command("denoise a.copc.laz --in-place")
    assert ran.code == 1 and "in place" in ran.err and Path("a.copc.laz").read_bytes() == FILES["a.laz"]


def test_tiles_get_one_scale(tmp_path):
    expected = []
    for number, intensity in enumerate([0, 100, 1]):
        path = saved(tmp_path, f"{number}.laz", las(compressed=True, scale=0.01, points=scattered() + SURVEY_ORIGIN))
        pcfix.write(path, pcfix.read(path).with_fields(intensity=np.full(40, intensity)))
        pcfix.write(alone := tmp_path / ".alone.laz", Nudge()([pcfix.read(path)], None)[0].cloud)
        expected.append(pcfix.read(alone).points)
    nudge([tmp_path], in_place=True)
    for number, points in enumerate(expected):
        tile = laspy.read(tmp_path / f"{number}.laz")
        assert tile.header.scales.tolist() == [0.0001] * 3
        np.testing.assert_allclose(tile.xyz, points, rtol=0, atol=1e-8)


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid(), reason="only root can give a file away")
def test_in_place_keeps_the_owner(tmp_path):
    os.chown(path := saved(tmp_path, "a.las", FILES["a.las"]), 1234, 5678)
    nudge([path], in_place=True)
    assert path.read_bytes() != FILES["a.las"] and (path.stat().st_uid, path.stat().st_gid) == (1234, 5678)


@POSIX
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_during_a_laz_write_stops_the_run_and_leaves_nothing(tmp_path, name):
    np.save(tmp_path / "a.npy", np.random.default_rng(0).random((1_000_000, 3)))
    line = [sys.executable, "-m", "pcfix", "convert", str(tmp_path / "a.npy"), "-o", str(tmp_path / "out/a.laz")]
    with subprocess.Popen(
        line, stderr=subprocess.PIPE, text=True, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)
    ) as run:
        while run.poll() is None and not any(path.stat().st_size for path in tmp_path.glob("out/.pcfix-*")):
            time.sleep(0.002)
        run.send_signal(getattr(signal, name))
        assert "interrupted" in run.communicate()[1] and run.returncode == 130
    assert not list((tmp_path / "out").iterdir())


def test_convert_streams_and_needs_no_torch(tmp_path):
    saved(tmp_path, "a.laz", las(compressed=True, points=scattered(200)))
    script = """if True:
        import sys, pcfix.cli, pcfix.streaming.budget as budget
        budget.PER_COPIED_POINT, budget.MOST_CHUNK_BYTES = 10**8, 2000
        try:
            pcfix.cli.main()
        finally:
            print("torch" in sys.modules, "numba" in sys.modules)"""
    line = [sys.executable, "-c", script, "convert", str(tmp_path / "a.laz"), "-o", str(tmp_path / "a.ply")]
    ran = subprocess.run(line, capture_output=True, text=True, check=True)
    assert ran.stdout == "False False\n" and "streamed" in ran.stderr
    pcfix.write(tmp_path / "whole.ply", pcfix.read(tmp_path / "a.laz"))
    assert (tmp_path / "a.ply").read_bytes() == (tmp_path / "whole.ply").read_bytes()
