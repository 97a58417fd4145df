import os
import shutil
import subprocess
import sys
import time
from importlib.util import find_spec

import numpy as np
import pytest
from evaluation.scenes import lay_out, sheet
from PIL import Image, ImageGrab

from pcfix import Cloud, UsageError
from pcfix.evaluation.picture import render
from pcfix.evaluation.view.raster import LEGEND_HEIGHT

SURVEY_ORIGIN = np.array([512_345, 5_412_345, 300])


def blue_and_yellow(image):
    red, _, blue = np.array(image.convert("RGB")).transpose(2, 0, 1)
    return (blue > 90) & (red < 50), (red > 90) & (blue < 50)


def drawn(path):
    image = Image.open(path)
    return blue_and_yellow(image.crop((0, 0, image.width, image.height - LEGEND_HEIGHT)))


def test_before_is_left_of_after(run):
    run("eval", "clean.ply", "--reference", "clean.ply", "--input", "noisy.ply", "--picture", "out.png")
    blue, yellow = drawn("out.png")
    assert blue[:, 640:].sum() > 1000 < yellow[:, :640].sum()
    assert not blue[:, :640].any() and not yellow[:, 640:].any()


@pytest.mark.parametrize(("up", "top_is_yellow"), [("z", True), ("-z", False)])
def test_near_points_hide_far_ones_and_strays_do_not_shrink_the_picture(tmp_path, up, top_is_yellow):
    points = np.concatenate([sheet(0, 150), sheet(0.1, 150), [[1e9, 0, 0], [np.nan] * 3]]) + SURVEY_ORIGIN
    distances = {"a": np.append(np.repeat([0.0, 1], 150**2), [0, np.nan])}
    render(tmp_path / "a.png", {"a": points}, distances=distances, size=(200, 200), azimuth=0, elevation=90, up=up)
    hidden, top = (mask.mean() for mask in drawn(tmp_path / "a.png")[:: 1 if top_is_yellow else -1])
    assert top > 0.6 and hidden < 0.001


def test_one_point_is_drawn_and_wrong_distances_are_refused(tmp_path):
    render(tmp_path / "a.png", {"a": np.ones((1, 3)), "b": np.zeros((0, 3))}, distances={"a": np.zeros(1)})
    assert drawn(tmp_path / "a.png")[0].any()
    with pytest.raises(UsageError, match="one distance for each"):
        render(tmp_path / "a.png", {"a": sheet()}, distances={"a": np.zeros(3)})


def red_green_and_blue(path):
    image = Image.open(path)
    red, green, blue = np.array(image.crop((0, 0, image.width, image.height - LEGEND_HEIGHT)), int).transpose(2, 0, 1)
    return [
        int((one > 2 * np.maximum(*others) + 20).sum())
        for one, *others in ((red, green, blue), (green, red, blue / 2), (blue, red, green / 2))
    ]


def test_over_is_red_under_is_blue_and_within_is_green(run, tmp_path):
    for height, options, colour in (
        (0.02, [], 0),
        (0.02, ["--tolerance", "0.03"], 1),
        (-0.02, ["--tolerance", "0.01"], 2),
    ):
        lay_out(tmp_path, {"flat.ply": sheet(height)})
        run("eval", "flat.ply", "--mesh", "mesh.off", "--picture", "out.png", "--distances", "out.ply", *options)
        counts = red_green_and_blue("out.png")
        assert counts.pop(colour) > 1000 and not any(counts)
    run("view", "out.ply", "--picture", "seen.png")
    assert red_green_and_blue("seen.png")[2] > 1000


def test_view_leaves_out_rows_that_are_no_measurement_and_takes_columns(run, tmp_path):
    np.savetxt("clean.txt", sheet(5)[:, ::-1])
    np.savetxt("holes.txt", np.concatenate([sheet(5), np.zeros((200, 3)), sheet(-9999)])[:, ::-1])
    for name in "clean", "holes":
        assert run("view", f"{name}.txt", "--columns", "z,y,x", "--picture", f"{name}.png")[0] == 0
    assert np.array_equal(*(np.array(Image.open(f"{name}.png"))[40:] for name in ("clean", "holes")))


def test_view_draws_what_it_can_read(run):
    code, _, err = run("view", "clean.ply", "gone.ply", "mesh.off", "--picture", "out.png")
    assert (code, len(err), Image.open("out.png").width) == (1, 1, 2 * 640)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
@pytest.mark.parametrize("display", ["", "not-a-display"])
def test_view_without_a_display_says_what_to_do(run, monkeypatch, display):
    monkeypatch.setenv("DISPLAY", display)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    code, _, (line,) = run("view", "clean.ply")
    assert code == 1 and "--picture" in line


def test_view_without_open3d_prints_the_install_line(run, monkeypatch):
    monkeypatch.setenv("WAYLAND_DISPLAY", "unused")
    monkeypatch.setenv("DISPLAY", "")
    monkeypatch.setitem(sys.modules, "open3d", None)
    assert run("view", "clean.ply") == (1, "", ["error: pcfix view needs open3d: pip install open3d"])


@pytest.fixture
def display():
    if not (shutil.which("Xvfb") and shutil.which("xdotool") and find_spec("open3d")):
        pytest.skip("needs Xvfb, xdotool and Open3D")
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "1280x720x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield f":{server.stdout.readline().strip()}"
        server.terminate()


def test_windows_stand_side_by_side_and_share_a_camera(tmp_path, display):
    points, environment = sheet(0, 200) + SURVEY_ORIGIN, os.environ | {"DISPLAY": display}
    lay_out(tmp_path, {f"{far}.ply": Cloud(points, {"distance": np.full(len(points), float(far))}) for far in (0, 1)})

    def wait_until(wanted):
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline and viewer.poll() is None:
            blue, yellow = blue_and_yellow(ImageGrab.grab(xdisplay=display))
            if wanted(areas := (blue[:, :640].sum(), yellow[:, 640:].sum())):
                return areas
            time.sleep(0.2)
        raise AssertionError("the windows did not show what was expected")

    def act(actions):
        subprocess.run(["xdotool", *actions.split()], env=environment, check=True)

    viewer = subprocess.Popen([sys.executable, "-m", "pcfix", "view", "0.ply", "1.ply"], cwd=tmp_path, env=environment)
    try:
        first = wait_until(lambda areas: min(areas) > 20_000)
        act("mousemove 300 300 click --repeat 8 --delay 20 4")
        wait_until(lambda areas: all(abs(now / was - 1) > 0.2 for now, was in zip(areas, first, strict=True)))
        act("key q")
        assert viewer.wait(60) == 0
    finally:
        viewer.kill()
