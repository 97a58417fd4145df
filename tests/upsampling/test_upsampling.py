import json
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial import KDTree
from shapes import cube, rms, sphere

import pcfix
from pcfix.cloud.crs import Crs
from pcfix.upsampling.subdivision import subdivide


def distances(points, among):
    return KDTree(among).query(points)[0]


@pytest.mark.parametrize("shape", [sphere, cube])
def test_new_points_lie_on_the_surface_and_close_its_gaps(shape):
    sparse, dense = shape(1200), shape(8000, seed=1).points
    result = pcfix.upsample(sparse.points)
    assert np.array_equal(result.points[:1200], sparse.points)
    assert result.generated.tolist() == [False] * 1200 + [True] * 3600
    assert rms(sparse.distance(result.points[1200:])) < 0.08 * sparse.spacing
    assert rms(distances(dense, result.points)) < 0.65 * rms(distances(dense, sparse.points))


@pytest.mark.parametrize("seed", range(6))
def test_subdivision_gives_the_exact_count_of_distinct_points(seed):
    rng = np.random.default_rng(seed)
    grid = np.c_[np.mgrid[:9, :9].reshape(2, -1).T, np.zeros(81)]
    points = (grid, sphere(int(rng.integers(2, 300)), seed).points, np.outer(np.arange(20.0), [1, 2, 3]))[seed % 3]
    count = int(rng.integers(1, 12 * len(points)))
    new, parents = subdivide(points, count)
    assert len(new) == len(parents) == count
    assert len(np.unique(np.r_[points, new].round(9), axis=0)) == len(points) + count


def test_messy_rows_are_kept_and_get_no_neighbours():
    ball, origin = sphere(1000), [500_000, 5_000_000, 100]
    strays = np.random.default_rng(0).uniform(-8, 8, (30, 3))
    points = np.r_[np.r_[ball.points, ball.points[:200], strays] + origin, np.zeros((50, 3)), [[np.nan] * 3]]
    result = pcfix.upsample(points, factor=2)
    assert np.array_equal(result.points[: len(points)], points, equal_nan=True)
    assert len(result.parents) == 1230
    assert np.abs(ball.distance(result.points[result.generated] - origin)).max() < 0.5 * ball.spacing


def test_a_wire_stays_straight():
    new = pcfix.upsample(np.outer(np.arange(1.0, 301), [1, 0, 0])).points[300:]
    assert np.abs(new[:, 1:]).max() < 1e-3


def test_degrees_are_upsampled_as_metres():
    ball, units = sphere(600), np.array([55_800, 111_412, 1])
    cloud = pcfix.Cloud(ball.points * 20 / units + [10, 60, 0], crs=Crs("WGS 84", in_degrees=True))
    new = (pcfix.upsample(cloud, factor=2).points[600:] - [10, 60, 0]) * units / 20
    assert rms(ball.distance(new)) < 0.1 * ball.spacing


def test_command_marks_new_points_and_copies_fields_from_their_source(command):
    points = sphere(400).points
    pcfix.write("in.ply", pcfix.Cloud(points, {"source": np.arange(400, dtype=np.int32)}))
    assert command("upsample in.ply -o twice.ply --factor 2 --report run.json").code == 0
    twice = pcfix.read("twice.ply")
    assert np.linalg.norm(twice.points - points[twice.fields["source"]], axis=1).max() < 0.5
    assert json.loads(Path("run.json").read_text())["files"][0]["added"] == 400
    assert command("upsample twice.ply -o again.ply --factor 1.5").code == 0
    assert pcfix.read("again.ply").fields["generated"].tolist() == [0] * 400 + [1] * 800


def test_command_refuses_a_bad_factor_and_too_few_points(command):
    pcfix.write("two.ply", np.eye(3)[:2])
    assert command("upsample two.ply -o out.ply --factor 1").code == 2
    ran = command("upsample two.ply -o out.ply")
    assert ran.code == 1
    assert "two.ply: 2 distinct points are too few" in ran.err
