import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation
from shapes import cube, rms, sphere

import pcfix
from pcfix.inference import tiled
from pcfix.kernels import backends, edge, layers, neighbours
from pcfix.models.registry import locate

SHAPE = cube(6000)
NOISY = SHAPE.noisy(1)


@pytest.fixture(scope="module")
def plain():
    return pcfix.denoise(NOISY)


def test_noise_is_removed_and_estimated(plain):
    assert SHAPE.left(plain.points, NOISY) < 0.2
    assert np.nanmedian(plain.noise) == pytest.approx(SHAPE.spacing, rel=0.1)
    np.testing.assert_allclose(plain.move, np.linalg.norm(plain.points - NOISY, axis=1), rtol=1e-5)


def test_fast_is_the_light_network_and_leaves_a_fifth_of_the_noise_on_a_box():
    box = cube(30_000)
    result = pcfix.denoise(noisy := box.noisy(0.7), fast=True)
    assert np.array_equal(result.points, pcfix.denoise(noisy, model="light").points)
    assert box.left(result.points, noisy) < 0.2


def test_fast_with_a_model_takes_two_of_its_steps(plain):
    two_steps, light = (pcfix.denoise(NOISY, fast=True, model=model).points for model in ("ascent", None))
    assert SHAPE.left(plain.points, NOISY) < SHAPE.left(two_steps, NOISY) < 0.3
    assert not np.allclose(two_steps, light, atol=0.05 * SHAPE.spacing)


def test_fast_is_rougher_but_useful(plain):
    assert SHAPE.left(plain.points, NOISY) < SHAPE.left(pcfix.denoise(NOISY, fast=True).points, NOISY) < 0.3


def test_the_same_input_gives_the_same_output_and_is_not_touched(plain):
    assert np.array_equal(pcfix.denoise(NOISY).points, plain.points)
    assert np.array_equal(NOISY, SHAPE.noisy(1))


@pytest.mark.parametrize(("unit", "origin"), [(1000, 0), (1e-9, 0), (1, (500_000, 5_400_000, 100))])
def test_unit_and_origin_do_not_matter(plain, unit, origin):
    back = (pcfix.denoise(NOISY * unit + origin).points - origin) / unit
    assert rms(back - plain.points) < 0.02 * SHAPE.spacing


def test_pose_does_not_matter(plain):
    turn = Rotation.from_rotvec([0.4, -0.9, 0.2])
    back = turn.inv().apply(pcfix.denoise(turn.apply(NOISY)).points)
    assert SHAPE.left(back, plain.points) == pytest.approx(1, abs=0.1)


def test_clouds_that_share_a_batch_do_not_affect_each_other(plain):
    results = pcfix.Denoiser().denoise_all([sphere(300).noisy(0.3), NOISY[:50], NOISY, NOISY[:2000]])
    assert rms(results[2].points - plain.points) < 0.02 * SHAPE.spacing


def test_tiles_leave_no_seams():
    shape = sphere(20_000)
    noisy = shape.noisy(1.5)
    whole, in_tiles = (pcfix.Denoiser(batch_points=size).denoise_all([noisy])[0].points for size in (None, 9000))
    assert not np.array_equal(whole, in_tiles)
    assert shape.left(in_tiles, whole) < 1.02
    assert np.abs(shape.distance(in_tiles) - shape.distance(whole)).max() < 0.5 * shape.spacing


def test_plain_torch_gives_the_same_result(plain, monkeypatch):
    for module in edge, neighbours:
        monkeypatch.setattr(module, "backend_of", lambda device: backends.Backend.PLAIN)
    monkeypatch.setattr(edge, "edge_message_kernels", lambda device: None)
    assert rms(pcfix.denoise(NOISY, device="cpu").points - plain.points) < 0.02 * SHAPE.spacing


def test_every_kind_of_product_is_as_accurate(monkeypatch, tmp_path):
    small, floats = cube(1500), tmp_path / "a copy, so that it is loaded afresh"
    floats.write_bytes(locate(None, "denoise").read_bytes())

    def error(denoiser):
        return rms(small.distance(denoiser.denoise_all([small.noisy(0.4)])[0].points))

    usual = error(pcfix.Denoiser(device="cpu"))
    monkeypatch.setattr(layers, "int16_backend", lambda: None)
    denoiser = pcfix.Denoiser(model=floats, device="cpu")
    assert error(denoiser) == pytest.approx(usual, rel=0.01)
    denoiser.predictor.denoiser.multiply_in(torch.bfloat16)
    assert error(denoiser) == pytest.approx(usual, rel=0.03)


def test_running_out_of_memory_shrinks_the_batch(monkeypatch):
    def pyramid(points, levels, real=tiled.Pyramid):
        if len(points) > limit:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return real(points, levels)

    monkeypatch.setattr(tiled, "Pyramid", pyramid)
    limit, shares = 5500, []
    result = pcfix.Denoiser(fast=True).denoise_all([NOISY], shares.append)[0]
    assert SHAPE.left(result.points, NOISY) < 0.3 and sum(shares) == pytest.approx(1)
    limit = 0
    with pytest.raises(pcfix.PcfixError, match="out of memory"):
        pcfix.denoise(NOISY)


def test_two_sheets_three_noise_levels_apart_do_not_merge():
    rng = np.random.default_rng(0)
    side = rng.choice([-1, 1], 12_000)
    noisy = rng.normal(np.c_[rng.uniform(0, 1, (12_000, 2)), 0.015 * side], 0.01)
    assert rms(np.abs(pcfix.denoise(noisy).points[:, 2]) - 0.015) < 0.009  # merged, it would be 0.015


def test_fast_gives_the_same_result_with_the_classifier_beside_it_or_not(monkeypatch):
    threads, beside = torch.get_num_threads(), pcfix.denoise(NOISY, fast=True)
    assert torch.get_num_threads() == threads
    monkeypatch.setattr("pcfix.kernels.threads.thread_count", lambda: 1)
    np.testing.assert_allclose(pcfix.denoise(NOISY, fast=True).outlier_chance, beside.outlier_chance, atol=1e-3)
