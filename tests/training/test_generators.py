import numpy as np
import pytest
import torch
from training.training_data import CUBE, TRIANGLES, sphere

from pcfix.training.batched import Dice, squared_to_nearest
from pcfix.training.complete.encoder_decoder import turns_about
from pcfix.training.complete.views import make_partial, visible
from pcfix.training.denoise.patches import PatchPool, make_sample
from pcfix.training.denoise.sources import MeshSource, PointSource
from pcfix.training.sensor_noise import corrupt, with_strays
from pcfix.training.settings import Settings


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_sensor_noise_has_the_level_it_reports():
    plane = torch.rand(48, 600, 3) * torch.tensor([0.3, 0.3, 0])
    sample = corrupt(plane, torch.tensor([0.0, 0, 1]).expand_as(plane), torch.tensor([[0, 1.0, 3, 1]] * 48))
    across = ((sample.noisy - sample.clean) * sample.normals).sum(-1).square().mean(1)
    torch.testing.assert_close(across, sample.rms.square().mean((1, 2)), rtol=1e-2, atol=1e-10)
    ratios = across.sqrt() / sample.spacing.mean((1, 2))
    assert ratios.min() < 0.1 and ratios.max() > 1
    strayed = with_strays(sample)
    assert strayed.far.any() and torch.equal(strayed.far, (strayed.noisy != sample.noisy).any(-1))


def test_a_step_gets_the_same_patches_whatever_came_before():
    settings = Settings(task="any", arch="any", data=[], patch=4096, batch=2)
    running, resumed = (PatchPool([MeshSource(CUBE / 3**0.5, TRIANGLES)], settings, 0) for _ in range(2))
    running.draw(0, np.random.default_rng(0))
    for one, other in zip(*(pool.draw(9, np.random.default_rng(9)) for pool in (running, resumed)), strict=True):
        assert one.columns.shape == (4096, 6) and np.array_equal(one.columns, other.columns)


def test_sources_of_every_kind_and_size_share_a_batch():
    small, large = sphere(200).astype(np.float32), sphere(900).astype(np.float32)
    scans = [PointSource(np.c_[small, small]), PointSource(np.c_[large, large, large * 1.01])]
    pool = PatchPool(scans, Settings(task="any", arch="any", data=[], patch=512, batch=12), 0)
    sample = make_sample(pool.draw(0, np.random.default_rng(0)), "sensor", torch.device("cpu"))
    assert sample.noisy.shape == (12, 200, 3)
    assert (sample.noisy - sample.clean)[-1].norm(dim=-1).numpy() == pytest.approx(0.01, rel=1e-3)


def test_a_view_hides_the_far_side():
    ball = torch.tensor(sphere(4096), dtype=torch.float32)[None]
    seen = visible(ball, torch.full((1, 1, 1), 0.06), torch.tensor([[[0.0, 0, 1]]]))[0, :, 0].float()
    assert seen[ball[0, :, 2] > 0.5].mean() > 0.99 and seen[ball[0, :, 2] < -0.3].mean() < 0.05


def test_partial_scans_lie_on_their_shape_and_miss_part_of_it():
    balls = torch.tensor(sphere(4096), dtype=torch.float32).expand(12, -1, -1)
    partial = make_partial(balls, 512, None)
    assert (partial.norm(dim=-1) - 1).abs().max() < 0.06
    assert (squared_to_nearest(balls, partial).amax(1) > 0.3**2).all()


def test_turns_keep_the_up_axis_and_half_are_mirrored():
    up = torch.tensor([0.0, -1, 0])
    turns = turns_about(up, Dice(torch.empty(40)))
    torch.testing.assert_close(up @ turns, up.expand(40, 3))
    assert set(turns.det().round().tolist()) == {-1, 1}


def test_simulated_scans_take_their_share_of_a_batch_and_keep_their_noise_level():
    settings = Settings(task="any", arch="any", data=[], patch=512, batch=4, hard_cases=0.75)
    patches = PatchPool([MeshSource(CUBE / 3**0.5, TRIANGLES)], settings, 0).draw(0, np.random.default_rng(0))
    sample = make_sample(patches, "sensor", torch.device("cpu"))
    assert sample.simulated.tolist() == [False, True, True, True]
    assert np.array_equal(sample.rms[1:, :, 0], [patch.columns[:, 9] for patch in patches[1:]])
