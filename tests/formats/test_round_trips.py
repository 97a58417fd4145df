"""What holds for every format."""

import io
import subprocess
import sys

import numpy as np
import pytest
from formats.samples import FILES, SURVEY_ORIGIN, nudged, saved, scattered
from hypothesis import given, settings
from hypothesis import strategies as st

from pcfix import Cloud, read, write
from pcfix.formats import WRITABLE

REWRITABLE = [name for name in FILES if name[-4:] in WRITABLE]
EXTENSIONS = sorted(WRITABLE - {".xyzn", ".xyzrgb", ".stl"})  # those that hold bare points


def assert_same_but_for_points(found, expected):
    assert list(found.fields) == list(expected.fields)
    for name, values in expected.fields.items():
        np.testing.assert_array_equal(found.fields[name], values, strict=True)
    np.testing.assert_array_equal(found.triangles(), expected.triangles())
    assert (found.grid, found.crs) == (expected.grid, expected.crs)


@pytest.mark.parametrize(
    "name", ["little.ply", "big.ply", "a.las", "binary.pcd", "a.npy", "a.off", "a.pts", "a.csv", "binary.stl"]
)
def test_an_untouched_cloud_is_written_byte_for_byte(tmp_path, name):
    assert write(tmp_path / f"out-{name}", read(saved(tmp_path, name, FILES[name]))) == []
    assert (tmp_path / f"out-{name}").read_bytes() == FILES[name]


@pytest.mark.parametrize("name", REWRITABLE)
def test_only_the_moved_points_change(tmp_path, name):
    before = read(saved(tmp_path, name, FILES[name]))
    moved = nudged(before)
    assert write(tmp_path / f"out-{name}", moved) == []
    after = read(tmp_path / f"out-{name}")
    assert_same_but_for_points(after, before)
    np.testing.assert_array_equal(after.points[::2], before.points[::2])
    np.testing.assert_allclose(after.points, moved.points, rtol=0, atol=1e-4)


@pytest.mark.parametrize("name", [name for name in REWRITABLE if not name.endswith(".stl")])
@settings(max_examples=8, deadline=None, derandomize=True, database=None)
@given(seed=st.integers(0, 2**32))
def test_dropped_and_added_rows_are_written_as_they_are_in_memory(tmp_path_factory, name, seed):
    folder, random = tmp_path_factory.mktemp("edits"), np.random.default_rng(seed)
    cloud = read(saved(folder, name, FILES[name]))
    for is_adding in random.random(3) < 0.5:
        if is_adding:
            cloud = cloud.with_added(cloud.points[[0, 0]] + 0.25, random.integers(len(cloud), size=2))
        else:
            cloud = cloud.without_rows((random.random(len(cloud)) < 0.3) & (np.arange(len(cloud)) > 0))
    write(folder / name, cloud)
    after = read(folder / name)
    assert_same_but_for_points(after, cloud)
    np.testing.assert_allclose(after.points, cloud.points, rtol=0, atol=1e-4)


@pytest.mark.parametrize("extension", EXTENSIONS)
@settings(max_examples=8, deadline=None, derandomize=True, database=None)
@given(count=st.integers(1, 50), size=st.sampled_from([1e-6, 1, 1e5]), distance=st.sampled_from([0, -1e3, 1e5]))
def test_any_array_comes_back_whatever_its_unit_and_origin(tmp_path_factory, extension, count, size, distance):
    path = tmp_path_factory.mktemp("arrays") / f"a{extension}"
    points = (np.random.default_rng(count).normal(size=(count, 3)) + distance) * size
    write(path, points)
    np.testing.assert_allclose(read(path).points, points, rtol=0, atol=1e-6 * size)


@pytest.mark.parametrize("extension", EXTENSIONS)
@pytest.mark.parametrize("name", FILES)
def test_every_format_converts_to_every_other(tmp_path, name, extension):
    cloud = read(saved(tmp_path, name, FILES[name]))
    write(tmp_path / f"out{extension}", cloud)
    expected = cloud.points[np.isfinite(cloud.points[:, 0])] if extension in (".las", ".laz") else cloud.points
    np.testing.assert_allclose(read(tmp_path / f"out{extension}").points, expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize("extension", [extension for extension in EXTENSIONS if extension != ".npy"])
def test_colours_normals_and_intensity_are_mapped(tmp_path, extension):
    row = np.arange(40)
    fields = {"scalar_Intensity": row * 1.0, "diffuse_red": row * 6, "diffuse_green": row, "diffuse_blue": 255 - row}
    fields |= {"normal_x": row / 64, "normal_y": row / 128, "normal_z": -row / 64}
    notes = write(tmp_path / f"a{extension}", Cloud(scattered().astype("f4"), fields))
    write(tmp_path / "back.ply", read(tmp_path / f"a{extension}"))
    back = read(tmp_path / "back.ply").fields
    lost = {".obj": ["intensity"], ".off": ["intensity"], ".pts": ["nx", "ny", "nz"]}.get(extension, [])
    assert notes == [f"{extension} cannot hold: {', '.join(lost)}"] * bool(lost)
    expected = zip(["intensity", "red", "green", "blue", "nx", "ny", "nz"], fields.values(), strict=True)
    for name, values in expected:
        np.testing.assert_equal(back.get(name), None if name in lost else values)


def test_one_line_names_all_that_the_target_cannot_hold(tmp_path):
    notes = write(tmp_path / "a.pts", read(saved(tmp_path, "a.ply", FILES["little.ply"])))
    lost = "faces, face texcoord, face flag, the edge element, the range_grid element, the material element"
    assert notes == [f".pts cannot hold: {lost}, quality, red, label"]


@pytest.mark.parametrize("name", ["text.ply", "big.ply", "a.laz", "ascii.pcd", "binary_compressed.pcd", "a.csv"])
def test_added_fields_are_written(tmp_path, name):
    cloud = read(saved(tmp_path, name, FILES[name]))
    noise = np.arange(len(cloud), dtype=np.float32) / 4
    assert write(tmp_path / name, cloud.with_fields(noise=noise)) == []
    after = read(tmp_path / name)
    assert list(after.fields) == [*cloud.fields, "noise"]
    assert after.fields["noise"].tolist() == noise.tolist()


@pytest.mark.parametrize("extension", [".ply", ".pcd", ".npy"])
def test_float32_is_widened_only_where_it_would_undo_the_work(tmp_path, extension):
    path = tmp_path / f"a{extension}"
    for origin, stays in ((0, True), (SURVEY_ORIGIN, False)):
        write(path, (scattered() + origin).astype(np.float32))
        moved = nudged(read(path))
        notes = write(path, moved)
        assert read(path).single_precision == stays
        assert any("stored as float64" in note for note in notes) != stays
        np.testing.assert_allclose(read(path).points, moved.points, rtol=0, atol=1e-6)


@pytest.mark.parametrize("extension", [".xyz", ".obj", ".off"])
def test_text_keeps_the_smallest_correction(tmp_path, extension):
    path = tmp_path / f"a{extension}"
    write(path, scattered().round(1) + SURVEY_ORIGIN)
    moved = nudged(read(path), 1e-6)
    write(path, moved)
    np.testing.assert_allclose(read(path).points, moved.points, rtol=0, atol=2e-8)


@pytest.mark.parametrize("format", ["ply", ".LAZ", "xyz"])
def test_standard_streams(monkeypatch, capsysbinary, format):
    write("-", scattered(), format)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(capsysbinary.readouterr().out)))
    np.testing.assert_allclose(read("-", format).points, scattered(), atol=1e-12)


def test_binary_ply_loads_no_other_library(tmp_path):
    script = "import sys, pcfix; pcfix.write(sys.argv[1], pcfix.read(sys.argv[1])); print(*sys.modules)"
    path = saved(tmp_path, "a.ply", FILES["little.ply"])
    loaded = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True, check=True).stdout
    assert "numpy" in loaded.split()
    assert not {"polars", "laspy", "numba", "scipy", "torch"} & set(loaded.split())


@pytest.mark.parametrize("extension", [".ply", ".pcd", ".pts", ".xyz"])
def test_open3d_reads_what_is_written(tmp_path, extension):
    o3d = pytest.importorskip("open3d", exc_type=ImportError)
    colours, points = np.arange(120, dtype=np.uint8).reshape(40, 3), scattered() + SURVEY_ORIGIN
    write(tmp_path / f"a{extension}", Cloud(points, {"colors": colours}))
    theirs = o3d.io.read_point_cloud(str(tmp_path / f"a{extension}"))
    np.testing.assert_allclose(theirs.points, points, rtol=0, atol=1e-9)
    if extension != ".xyz":
        np.testing.assert_allclose(np.asarray(theirs.colors) * 255, colours, atol=1e-4)
