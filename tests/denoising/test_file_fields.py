"""Classes, flags, faces, normals and sensor places: what a file says about its points."""

import laspy
import numpy as np
import pytest
from scipy.spatial import ConvexHull
from shapes import rms, sphere

import pcfix
from pcfix.denoising import Status
from pcfix.geometry.sampling import triangle_normals
from pcfix.simulation.shapes.primitives import block, indexed, revolved, unit

SHAPE = sphere(2000)
NOISY = SHAPE.noisy(0.3)


def with_normals(points, normals):
    return pcfix.Cloud(points, dict(zip(["nx", "ny", "nz"], np.float32(normals).T, strict=True)))


def degrees_between(a, b):
    return np.degrees(np.arccos((unit(a) * unit(b)).sum(1).clip(-1, 1)))


@pytest.mark.parametrize(("field", "value"), [("withheld", 1), ("classification", 7), ("classification", 18)])
def test_withheld_and_noise_points_neither_move_nor_count(field, value):
    points, marks = np.r_[NOISY, NOISY[:900] * 1.05], np.repeat([0, value], [2000, 900])
    result = pcfix.denoise(pcfix.Cloud(points, {field: marks}))
    assert np.array_equal(result.points, np.r_[pcfix.denoise(NOISY).points, points[2000:]])
    assert len(result.to_cloud("remove")) == (2900 if field == "withheld" else 2000) - result.outliers.sum()


def test_a_field_called_class_does_not_mark_noise():
    assert pcfix.denoise(pcfix.Cloud(NOISY, {"class": np.full(2000, 7)})).move.all()


def test_key_points_and_other_classes_stay_but_count_as_neighbours(command):
    classes, is_key = np.array([2, 6, 9, 1], np.uint8)[np.arange(2000) % 4], np.arange(2000) < 40
    pcfix.write("in.las", pcfix.Cloud(NOISY * 100, {"classification": classes}))
    data = laspy.read("in.las")
    data.key_point = is_key
    data.write("in.las")
    assert "--classes" in command("denoise in.las -o out.las --classes 2,6").err
    before, after, may_move = pcfix.read("in.las").points, pcfix.read("out.las").points, (classes % 4 == 2) & ~is_key
    assert after[~may_move] == pytest.approx(before[~may_move], abs=1e-9)
    assert after[may_move] == pytest.approx(pcfix.denoise(before).points[may_move], abs=0.02)


@pytest.mark.parametrize(("options", "code"), [("--classes 2", 1), ("--along ray", 1), ("--classes ground", 2)])
def test_options_that_a_file_cannot_serve_are_refused(command, options, code):
    pcfix.write("a.ply", NOISY)
    ran = command(f"denoise a.ply -o b.ply {options}")
    assert ran.code == code and ran.err.count("\n") == 1 and options.split()[0] in ran.err


def machine_part():
    flange = revolved([(0.4, 0), (2, 0), (2, 0.3), (0.7, 0.3), (0.7, 3), (0.4, 3), (0.4, 0)], 48)
    return indexed(np.r_[flange, block((5, 5, 0.2), (0, 0, -0.2))])


@pytest.mark.parametrize(
    "mesh", [machine_part(), (SHAPE.points, ConvexHull(SHAPE.points).simplices)], ids=["CAD", "ball"]
)
def test_a_clean_mesh_is_left_alone(mesh):
    result = pcfix.denoise(pcfix.Cloud(mesh[0], faces=wound_outward(*mesh) if len(mesh[0]) == 2000 else mesh[1]))
    assert np.array_equal(result.points, mesh[0]) and (result.status == Status.CLEAN_MESH).all()


def wound_outward(vertices, triangles):
    is_inward = (triangle_normals(vertices, triangles)[0] * vertices[triangles[:, 0]]).sum(1) < 0
    return np.where(is_inward[:, None], triangles[:, ::-1], triangles)


def test_a_noisy_mesh_is_denoised_and_no_face_flips():
    faces = wound_outward(SHAPE.points, ConvexHull(SHAPE.points).simplices)
    noisy = SHAPE.points * np.random.default_rng(0).normal(1, 0.15 * SHAPE.spacing, (2000, 1))
    moved = pcfix.denoise(pcfix.Cloud(noisy, faces=faces)).points
    assert SHAPE.left(moved, noisy) < 0.6
    for start, end in (noisy, moved), (NOISY, pcfix.denoise(pcfix.Cloud(NOISY, faces=faces)).points):
        assert (triangle_normals(start, faces)[0] * triangle_normals(end, faces)[0]).sum(1).min() > 0


def test_normals_are_refreshed_on_their_own_side_and_zero_ones_stay_zero():
    sides = np.array([1, -1, 0, 1])[np.arange(2000) % 4, None]
    stale = unit(np.random.default_rng(0).normal(SHAPE.points, 0.25)) * sides
    result = pcfix.denoise(cloud := with_normals(NOISY, stale))
    normals, has_side = result.to_cloud().normals, sides[:, 0] != 0
    assert not normals[~has_side].any()
    assert np.median(degrees_between(normals[has_side], (result.points * sides)[has_side])) < 3
    assert np.array_equal(pcfix.denoise(cloud, normals="keep").to_cloud().normals, cloud.normals)


def test_added_normals_face_outward_or_up(command):
    ground = np.random.default_rng(0).uniform([5, 0, 0], [9, 4, 0.01], (2000, 3))
    pcfix.write("in.ply", np.r_[NOISY, ground])
    command("denoise in.ply -o out.ply --normals add")
    off = degrees_between(pcfix.read("out.ply").normals, np.r_[NOISY, np.tile([0, 0, 1], (2000, 1))])
    assert off.max() < 45 and np.median(off) < 3


@pytest.mark.parametrize("along", ["z", "normal"])
def test_moves_keep_to_the_chosen_direction(along):
    rng = np.random.default_rng(0)
    plane = rng.uniform(0, 50, (2500, 2)) @ [[1, 0, 0.5], [0, 1, 0]]
    noisy, normal = rng.normal(plane, 0.3), unit(np.array([-0.5, 0, 1]))
    moved = pcfix.denoise(noisy, along=along).points
    assert rms(np.cross(moved - noisy, [0, 0, 1] if along == "z" else normal)) < (1e-12 if along == "z" else 0.01)
    assert rms(moved @ normal) < 0.25 * rms(noisy @ normal)


def test_an_organised_frame_stays_on_its_rays():
    pixels = np.argwhere(np.ones((60, 60, 1))) / 300 + [-0.1, -0.1, 1]
    depths = 2 / (1 - 0.6 * pixels[:, :1])
    noisy = pixels * np.random.default_rng(0).normal(depths, 0.003)
    frame = pcfix.Cloud(noisy, grid=(60, 60), sensors=np.zeros((1, 3)))
    moved = pcfix.denoise(frame).points
    assert moved / moved[:, 2:] == pytest.approx(pixels, abs=1e-12)
    assert rms(moved[:, 2:] - depths) < 0.2 * 0.003
    assert np.abs(unit(pcfix.denoise(frame, along="any").points) - unit(pixels)).max() > 1e-6


def test_a_sensor_that_cannot_have_seen_the_scan_is_not_believed():
    floor = np.random.default_rng(0).uniform([0, 0, -0.2], [50, 50, 0.2], (2500, 3))
    shifted = pcfix.Cloud(floor, sensors=np.array([[-5e5, -5e6, 0]]))
    assert np.array_equal(pcfix.denoise(shifted).points, pcfix.denoise(floor).points)


def test_a_key_point_is_never_removed():
    points, is_key = np.r_[[[9.0, 9, 9], [-9, -9, 9]], NOISY], np.arange(2002) == 0
    assert pcfix.denoise(pcfix.Cloud(points, {"key_point": is_key})).outliers[:2].tolist() == [False, True]
