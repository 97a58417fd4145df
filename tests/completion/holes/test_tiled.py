import numpy as np
import pytest
from scipy.spatial import KDTree
from shapes import cube, sphere

import pcfix
from pcfix.completion.holes import tiled


def land(x, y):
    return 0.5 * np.sin(x / 3) * np.cos(y / 4)


def terrain(count=40_000):
    x, y = np.random.default_rng(0).uniform(-10, 10, (2, count))
    return np.c_[x, y, land(x, y) + np.random.default_rng(1).normal(0, 0.005, count)]


SHADOWS = {
    "disc": lambda x, y: np.hypot(x, y) < 0.6,
    "car": lambda x, y: (np.abs(x) < 1.3) & (np.abs(y) < 0.5),
    "crescent": lambda x, y: (np.hypot(x, y) < 1.4) & (np.hypot(x - 0.8, y) > 1.1),
    "ring": lambda x, y: np.abs(np.hypot(x, y) - 1) < 0.45,
}


@pytest.mark.parametrize("shadow", SHADOWS.values(), ids=SHADOWS)
def test_a_shadow_is_filled_on_the_surface_and_a_larger_opening_stays(shadow):
    points, origin = terrain(), np.array([500_000, 5_400_000, 100])
    cut, window = shadow(*points.T[:2]), np.hypot(*(points.T[:2] - 6)) < 2.2
    result = pcfix.complete(points[~cut & ~window] + origin, holes=3)
    new = result.points[result.generated] - origin
    assert len(new) == pytest.approx(cut.sum(), rel=0.25)
    assert KDTree(points[cut]).query(new)[0].max() < 0.25
    assert np.abs(new[:, 2] - land(*new.T[:2])).max() < 0.02
    assert not result.summary()["already_complete"]


def test_a_shadow_that_begins_at_the_foot_of_what_casts_it_is_filled():
    floor, crate = terrain() * [1, 1, 0], cube(2400).points + np.array([0, 0, 1])
    cut = (floor[:, 0] > -1) & (floor[:, 0] < 3) & (np.abs(floor[:, 1]) < 1)
    result = pcfix.complete(np.r_[floor[~cut], crate[(crate[:, 0] < 1) & (crate[:, 2] > 0)]], holes=5)
    assert np.quantile(KDTree(result.points).query(floor[cut])[0], 0.95) < 0.12


def test_holes_in_a_room_get_the_fields_and_normals_around_them():
    room = cube(60_000).points
    places = np.array([[0.3, 0.2, -1], [1, -0.4, 0.1], [-1, 0, -1]])  # in the floor, in a wall, and across their edge
    away = np.linalg.norm(room[:, None] - places, axis=2)
    scan = room[away.min(1) > 0.12]
    inward = -np.trunc(scan)
    fields = {"wall": np.abs(scan).argmax(1).astype(np.uint8), **dict(zip(("nx", "ny", "nz"), inward.T, strict=True))}
    result = pcfix.complete(pcfix.Cloud(scan, fields), holes=0.3)
    cloud, new = result.to_cloud(), result.generated
    assert result.summary()["holes"] == 3
    assert new.sum() == pytest.approx(len(room) - len(scan), rel=0.25)
    assert np.abs(np.abs(cloud.points[new]).max(1) - 1).max() < 0.002
    assert np.mean(cloud.fields["wall"][new] == np.abs(cloud.points[new]).argmax(1)) > 0.9
    assert np.median((cloud.normals * cloud.points).sum(1)[new]) == pytest.approx(-1, abs=0.01)
    assert "object" not in cloud.fields


def test_tiles_give_what_the_whole_cloud_gives(monkeypatch):
    points = terrain()
    scan = points[np.hypot(*((points.T[:2] + 2.5) % 5 - 2.5)) > 0.5]
    whole = pcfix.complete(scan, holes=1.2)
    monkeypatch.setattr(tiled, "TILE_POINTS", 6000)
    in_tiles = pcfix.complete(scan, holes=1.2)
    assert whole.summary()["holes"] == in_tiles.summary()["holes"] == 9
    assert len(in_tiles.parents) == pytest.approx(len(whole.parents), rel=0.05)


@pytest.mark.parametrize("points", [terrain(), np.eye(3), np.outer(np.arange(300.0), [1, 2, 3]), sphere(3000).points])
def test_a_scan_without_holes_gains_nothing(points):
    result = pcfix.complete(points, holes=3, normals="add")
    assert not len(result.parents)
    assert np.linalg.norm(result.to_cloud().normals, axis=1) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("normals", ["given", "add"])
def test_a_streamed_file_gets_what_it_gets_whole(command, monkeypatch, normals):
    monkeypatch.setattr("pcfix.streaming.budget.PER_POINT", 8000)
    monkeypatch.setattr("pcfix.streaming.budget.Budget.chunk_bytes", 200_000)
    monkeypatch.setattr("pcfix.streaming.partition.HALO_POINTS", 20)
    points = terrain()
    scan = pcfix.Cloud(points[np.hypot(*((points.T[:2] + 2.5) % 5 - 2.5)) > 0.5])
    scan = scan.with_fields(east=(scan.points[:, 0] > 2).astype(np.uint8))
    pcfix.write("in.ply", scan.with_normals(np.tile([0, 0, -1], (len(scan), 1))) if normals == "given" else scan)
    line = "complete in.ply --holes 1.2" + " --normals add" * (normals == "add")
    assert command(f"{line} -o whole.ply").code == 0
    ran = command(f"{line} -o streamed.ply --max-memory 700MB")
    assert "streamed in" in ran.err
    whole, streamed = pcfix.read("whole.ply"), pcfix.read("streamed.ply")
    assert list(streamed.fields) == list(whole.fields)
    assert np.array_equal(streamed.points[: len(scan)], scan.points)
    assert np.array_equal(streamed.fields["generated"], np.arange(len(streamed)) >= len(scan))
    assert len(streamed) - len(scan) == pytest.approx(len(whole) - len(scan), rel=0.05)
    assert np.array_equal(streamed.fields["east"], streamed.points[:, 0] > 2)
    assert np.median(streamed.normals[len(scan) :, 2]) == pytest.approx(1 if normals == "add" else -1, abs=0.05)
