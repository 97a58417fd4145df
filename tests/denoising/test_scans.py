"""The shipped defaults on small scans of the kinds that a denoiser of objects would harm."""

import numpy as np
import pytest
from shapes import rms

import pcfix
from pcfix.denoising import Status
from pcfix.simulation.shapes.primitives import UP, directions


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def ground(rng, count, spacing):
    return rng.uniform(0, spacing * count**0.5, (count, 3)) * [1, 1, 0]


def measured(rng, truth, noise):
    return truth + UP * rng.normal(0, noise, (len(truth), 1))


def test_a_sparse_town_gets_better_and_reports_the_sensors_noise(rng):
    truth = ground(rng, 5000, 2)
    truth[:, 2] = 7 * (truth[:, :2] % 27 < 12).all(1)
    result = pcfix.denoise(measured(rng, truth, 0.05))
    assert rms(np.linalg.norm(result.points - truth, axis=1)) < 0.7 * 0.05
    assert result.summary()["noise"] == pytest.approx(0.05, rel=0.3)


def test_points_of_paired_scan_lines_do_not_slide(rng):
    x, y = np.meshgrid(np.add.outer(np.arange(14) * 8, [0, 2.0]).ravel(), np.arange(120.0))
    truth = np.c_[x.ravel(), (y + rng.random(28)).ravel(), np.zeros(x.size)]
    error = pcfix.denoise(measured(rng, truth, 0.25)).points - truth
    assert rms(np.linalg.norm(error, axis=1)) < 0.35 * 0.25


def test_a_groove_and_a_step_survive(rng):
    truth = np.argwhere(np.ones((80, 60, 1))).astype(float)
    across = truth[:, 0] + 0.2 * truth[:, 1]
    truth[:, 2] = 2.0 * (across > 60) - 2.0 * (abs(across - 25) < 1)
    z = pcfix.denoise(measured(rng, truth, 0.5)).points[:, 2]
    assert z[abs(across - 25) < 1].mean() < -1.6 and z[abs(across - 60.5) < 0.5].mean() > 1.6
    assert rms(z[abs(across - 42) < 8]) < 0.2 * 0.5


def test_both_faces_of_a_thin_plate_stay_apart(rng):
    truth = ground(rng, 4000, 1) + np.outer(np.arange(4000) % 2, 0.6 * UP)
    assert rms(pcfix.denoise(measured(rng, truth, 0.02)).points - truth) < 0.02


@pytest.mark.parametrize("thing", ["crown", "ball", "post"])
def test_many_equal_things_are_not_taken_for_stacked_frames(rng, thing):
    ways, depths = directions(rng, 225 * 40), rng.random((225 * 40, 1))
    shape = {"crown": ways * depths ** (1 / 3), "ball": ways, "post": 0.02 * ways + UP * 2 * depths}[thing]
    assert rms(pcfix.denoise(np.argwhere(np.ones((15, 15, 1))).repeat(40, 0) * 7 + shape).move) < 0.05


def test_junk_is_found_and_wires_and_poles_are_kept(rng, command):
    along = np.arange(0, 80, 1.5)
    wire, pole = np.c_[along, 0 * along + 30, 15 + (along - 40) ** 2 / 400], np.linspace([50, 60, 1], [50, 60, 14], 12)
    real = rng.normal(np.r_[ground(rng, 6400, 1), wire, pole], 0.04)
    birds, echoes = rng.normal([20, 60, 70], 1, (25, 3)), rng.normal([60, 15, -20], 0.8, (6, 3))
    pcfix.write("in.las", pcfix.Cloud(np.r_[real, birds, echoes]))
    command("denoise in.las -o out.las --max-move 0 --outliers flag --diagnostics")
    before, after = pcfix.read("in.las"), pcfix.read("out.las")
    assert np.array_equal(after.points, before.points)
    assert after.field("classification").tolist() == [0] * len(real) + [18] * 25 + [7] * 6
    assert np.array_equal(after.field("outlier_chance") > 0.3, np.arange(len(after)) >= len(real))


def test_a_patch_of_echoes_under_the_ground_is_junk_but_a_courtyard_is_not(rng):
    town = measured(rng, ground(rng, 6400, 1), 0.05)
    from_middle = abs(town[:, :2] - 40).max(1)
    in_patch = from_middle < 3
    echoes, courtyard = town - np.outer(in_patch, 25 * UP), town + np.outer(~in_patch & (from_middle < 15), 15 * UP)
    assert np.array_equal(pcfix.denoise(echoes, max_move=0).outliers, in_patch)
    assert not pcfix.denoise(courtyard, max_move=0).outliers.any()
    beside_a_deeper_stray = pcfix.denoise(np.r_[echoes, [[65, 60, -40]]], max_move=0)
    assert np.array_equal(beside_a_deeper_stray.outliers, np.r_[in_patch, True])


def test_a_sparse_floor_under_a_dense_ceiling_is_no_junk(rng):
    ceiling, floor = ground(rng, 40_000, 0.025) + 2.5 * UP, ground(rng, 400, 0.25)
    chances = pcfix.denoise(measured(rng, np.r_[ceiling, floor], 0.002), max_move=0).outlier_chance
    assert np.mean(chances[len(ceiling) :] > 0.3) < 0.1


def test_the_threshold_decides_and_the_denoiser_does_not_run_when_nothing_may_move(rng):
    points = np.r_[measured(rng, ground(rng, 3000, 1), 0.1), ground(rng, 60, 7) + np.outer(np.linspace(1, 9, 60), UP)]
    eager, wary = (pcfix.denoise(points, max_move=0, model="none needed", outlier_threshold=p) for p in (0.05, 0.99))
    assert eager.outliers.sum() > wary.outliers.sum() and (eager.status[~eager.outliers] == Status.FIXED).all()
    assert np.array_equal(wary.outliers, wary.outlier_chance > 0.99)


def test_roofs_of_a_dozen_points_are_not_taken_for_noise(rng):
    truth = ground(rng, 6000, 1)
    truth[:, 2] = rng.uniform(1.2, 3.5, (12, 12))[tuple(np.int64(truth[:, :2] // 7).T)] * (truth[:, :2] % 7 < 3.2).all(
        1
    )
    result = pcfix.denoise(measured(rng, truth, 0.006))
    assert rms(np.linalg.norm(result.points - truth, axis=1)) < 0.006
    assert result.summary()["noise"] == pytest.approx(0.006, rel=0.3)
