import numpy as np
import pytest
from shapes import cube, rms, sphere, woodland

import pcfix
from pcfix.denoising import Status


@pytest.mark.parametrize("make", [sphere, cube])
def test_clean_clouds_stay_put(make):
    shape = make(5000)
    assert rms(pcfix.denoise(shape.points).move) < 0.02 * shape.spacing


def test_foliage_and_the_ground_beneath_stay():
    points, is_leaf = woodland()
    result = pcfix.denoise(points)
    assert (result.move[is_leaf] == 0).mean() > 0.98
    assert (result.status[is_leaf] == Status.NOT_SURFACE).mean() > 0.95
    assert rms(result.points[~is_leaf, 2]) < 0.8 * rms(points[~is_leaf, 2])


@pytest.mark.parametrize("count", [250, 600, 20_000])
def test_a_volume_with_no_surface_stays(count):
    assert (pcfix.denoise(np.random.default_rng(0).random((count, 3))).move == 0).mean() > 0.98


@pytest.mark.parametrize(("field", "value"), [("number_of_returns", 3), ("Classification", 5)])
def test_the_files_own_fields_mark_foliage(field, value):
    noisy = sphere(5000).noisy(0.5)
    result = pcfix.denoise(pcfix.Cloud(noisy, {field: np.where(noisy[:, 2] > 0, value, 1)}))
    assert not result.move[noisy[:, 2] > 0.1].any()
    assert (result.move[noisy[:, 2] < -0.4] > 0).mean() > 0.99


def test_a_constant_return_count_marks_nothing():
    noisy = sphere(2000).noisy(0.5)
    assert (pcfix.denoise(pcfix.Cloud(noisy, {"number_of_returns": np.full(2000, 2)})).move > 0).mean() > 0.99


@pytest.mark.parametrize("among_noise", [False, True])
@pytest.mark.parametrize("curve", ["line", "wire", "ring", "helix"])
def test_clean_curves_are_not_bent(curve, among_noise):
    t = np.linspace(-1, 1, 1500, endpoint=False)
    points = np.stack(
        {
            "line": [t, 2 * t, 0 * t],
            "wire": [t, 0 * t, np.cosh(t / 2)],
            "ring": [np.cos(np.pi * t), np.sin(np.pi * t), 0 * t],
            "helix": [np.cos(9 * t), np.sin(9 * t), t],
        }[curve],
        1,
    )
    spacing = np.linalg.norm(np.diff(points, axis=0), axis=1).mean()
    others = sphere(4000).noisy(0.5) - [0, 0, 3] if among_noise else np.zeros((0, 3))
    assert rms(pcfix.denoise(np.r_[points, others]).move[: len(t)]) < 0.1 * spacing


def test_a_noisy_part_is_denoised_beside_a_larger_clean_one():
    shape = sphere(4000)
    noisy = shape.noisy(1)
    assert shape.left(pcfix.denoise(np.r_[noisy, cube(8000).points + 5]).points[:4000], noisy) < 0.2


def test_thin_noisy_limbs_are_not_taken_for_thick_noise():
    rng = np.random.default_rng(0)
    angle, along, limb = rng.uniform(0, 2 * np.pi, 9000), rng.uniform(-1, 1, 9000), rng.integers(3, size=9000)
    rods = np.c_[0.07 * np.cos(angle) + limb, 0.07 * np.sin(angle), along]
    moved = pcfix.denoise(rods + rng.normal(0, 0.03, rods.shape)).points
    assert rms(np.hypot(moved[:, 0] - limb, moved[:, 1]) - 0.07) < 0.01


@pytest.mark.parametrize(("count", "spacings"), [(50_000, 6), (100_000, 10)])
def test_noise_of_many_spacings_is_removed(count, spacings):
    shape = sphere(count)
    noisy = shape.noisy(spacings)
    assert shape.left(pcfix.denoise(noisy).points, noisy) < 0.2


def test_a_surface_beside_stacked_frames_is_not_merged():
    stacked, other = sphere(1200), sphere(6000, seed=5)
    result = pcfix.denoise(np.r_[stacked.noisy(0.03, repeats=20), other.noisy(0.1) + 4])
    assert len(np.unique(result.points[:-6000], axis=0)) < 1300
    assert len(np.unique(result.points[-6000:], axis=0)) == 6000


@pytest.mark.parametrize("spacings", [0.03, 0.25])
def test_stacked_frames_are_denoised(spacings):
    shape = sphere(1200)
    noisy = shape.noisy(spacings, repeats=20)
    result = pcfix.denoise(noisy)
    assert shape.left(result.points, noisy) < 0.2
    assert np.nanmedian(result.noise) == pytest.approx(spacings * shape.spacing, rel=0.3)


def test_near_duplicates_do_not_hide_the_noise():
    shape = sphere(1500)
    twice = np.r_[shape.noisy(0.4), shape.noisy(0.4) + 1e-9]
    assert shape.left(pcfix.denoise(twice).points, twice) < 0.2


def test_short_scan_lines_are_not_taken_for_stacks():
    lines = np.stack(np.meshgrid(np.arange(60.0), np.arange(40) * 45.0, [0.0]), -1).reshape(-1, 3)
    assert rms(pcfix.denoise(lines).move) < 0.02


@pytest.mark.parametrize("strays", [80, 400])
def test_strays_are_found_and_not_moved(strays):
    shape = sphere(8000)
    points = np.r_[shape.noisy(0.3), np.random.default_rng(2).uniform(-1.5, 1.5, (strays, 3))]
    result = pcfix.denoise(points)
    assert result.outliers[8000:].sum() >= max(0.98 * result.outliers.sum(), 0.8 * strays)
    assert np.array_equal(result.points[result.outliers], points[result.outliers])


def test_unmeasured_rows_stay_and_repeats_move_together():
    noisy = sphere(1500).noisy(0.5)
    blanks = np.array([[np.nan, 1, 2], [0, 0, 0], [0, 0, 0], [np.inf, 0, 0], [3.4e38, 0, 0]])
    result = pcfix.denoise(np.r_[blanks, noisy, noisy[:700]])
    np.testing.assert_array_equal(result.points[:5], blanks)
    assert (result.status[:5] == Status.NOT_MEASURED).all()
    assert np.array_equal(result.points[5:], pcfix.denoise(noisy).points[np.r_[:1500, :700]])


@pytest.mark.parametrize("count", [0, 1, 199])
def test_too_small_a_cloud_is_unchanged(count):
    noisy = sphere(500).noisy(0.3)[:count]
    result = pcfix.denoise(np.tile(noisy, (3, 1)))
    assert np.array_equal(result.points, np.tile(noisy, (3, 1))) and (result.status == Status.TOO_FEW).all()


@pytest.mark.parametrize("count", [200, 400, 1023])
def test_small_clouds_are_denoised(count):
    shape = sphere(count)
    noisy = shape.noisy(0.03 / shape.spacing)
    assert shape.left(pcfix.denoise(noisy).points, noisy) < 0.8


@pytest.mark.parametrize("noise", [None, 1e-30, 1e3, 1e300])
def test_nothing_is_thrown_far(noise):
    shape, rng = sphere(2000), np.random.default_rng(3)
    points = np.r_[shape.noisy(0.5), rng.normal(size=(6, 3)) * 1e25, rng.normal(size=(9, 3)) * 1e-3 + 1e4]
    result = pcfix.denoise(points, noise=noise)
    assert np.isfinite(result.points).all() and result.move.max() < 12 * shape.spacing


def test_max_move_is_a_hard_limit():
    noisy = sphere(2000).noisy(0.5)
    result = pcfix.denoise(noisy, max_move=0.01)
    assert 0.0098 < np.linalg.norm(result.points - noisy, axis=1).max() <= 0.01
    assert (result.status == Status.LIMITED).mean() > 0.5


def test_a_noise_hint_flattens_ripple():
    rng = np.random.default_rng(0)
    xy = np.stack(np.meshgrid(np.arange(70.0), np.arange(70.0)), -1).reshape(-1, 2)
    ripple = np.sin(xy @ rng.normal(0, 0.35, (2, 30)) + rng.uniform(0, 7, 30)).sum(1) * 0.06
    alone, told = (rms(pcfix.denoise(np.c_[xy, ripple], noise=noise).points[:, 2]) for noise in (None, 0.7))
    assert told < 0.7 * alone


@pytest.mark.parametrize(
    "options",
    [
        {"noise": 0},
        {"noise": np.nan},
        {"max_move": -1},
        {"device": "tpu"},
        {"along": "x"},
        {"normals": "flip"},
        {"outlier_threshold": 2},
        {"classes": [300]},
    ],
)
def test_senseless_options_are_refused(options):
    with pytest.raises(pcfix.UsageError):
        pcfix.denoise(sphere(300).points, **options)
