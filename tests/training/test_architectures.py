import numpy as np
import pytest
import torch
from training.training_data import noisy, sphere

import pcfix
from pcfix.kernels.packed import Packed
from pcfix.kernels.smallest import smallest
from pcfix.models.completion.base import axis_vector
from pcfix.models.completion.encoder_decoder import Pooled
from pcfix.models.denoising.dense_edge import Largest
from pcfix.models.denoising.score import ScoreNet
from pcfix.models.network import network_class
from pcfix.models.pyramid import Levels, Pyramid, coarsest_levels


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize(("shape", "k"), [((2, 50, 50), 16), ((70, 9), 9), ((3, 200), 1)])
def test_smallest_agrees_with_topk(shape, k):
    values = torch.randn(shape)
    assert torch.equal(smallest(values, k), values.topk(k, largest=False).indices)


def test_the_quick_maxima_have_the_plain_ones_gradients():
    layer, h = Pooled(5, 7), torch.randn(3, 20, 5, requires_grad=True)
    plain = torch.nn.functional.linear(h, layer.weight, layer.bias).amax(1)
    for quick, slow, inputs in (layer(h), plain, [h, layer.weight]), (Largest.apply(h), h.amax(0), [h]):
        torch.testing.assert_close(quick, slow)
        torch.testing.assert_close(*(torch.autograd.grad(out.square().sum(), inputs) for out in (quick, slow)))


def moves(network, *clouds):
    cloud = Packed.of([torch.tensor(points) for points in clouds])
    with torch.inference_mode():
        pyramid = Pyramid(cloud.points, Levels.of(cloud, coarsest_levels(np.arange(len(cloud.points)))))
        return network.estimate(pyramid, None, False).move.numpy()


def random_score_net(**settings):
    network = ScoreNet(**settings)
    torch.nn.init.normal_(network.head.weight, std=0.05)
    return network


def test_score_moves_do_not_depend_on_unit_origin_or_the_rest_of_the_batch():
    network, points = random_score_net(climb=False), noisy(sphere(1300))
    alone, together = moves(network, points), moves(network, points * 64 + 100, sphere(7))[:1300] / 64
    assert np.median(np.abs(together - alone)) < 0.01 * np.median(np.abs(alone))


def test_the_shipped_score_model_denoises_and_keeps_row_order():
    clean = sphere(1500)
    points = pcfix.denoise(noisy(clean, 0.03), model="score").points
    assert (np.linalg.norm(points, axis=1) - 1).std() < 0.02
    assert np.linalg.norm(points - clean, axis=1).max() < 0.2


def test_score_patches_reach_every_point_of_an_uneven_cloud():
    points = np.r_[sphere(2500) * 0.01, sphere(40, seed=1) * 50, np.ones((1100, 3))]
    found = moves(random_score_net(climb=False), points)
    assert np.isfinite(found).all() and (np.abs(found[:2500]).sum(1) > 0).all()
    assert np.median(np.abs(found[:2500])) < 0.001


@pytest.mark.parametrize("architecture", ["pn-fc", "pn-tree", "2pn-fc", "2pn-tree"])
def test_encoder_decoders_follow_the_up_axis(architecture):
    network, partial = network_class(architecture)(up="z", inputs=64).eval(), torch.rand(1, 64, 3)
    with torch.no_grad():
        upright = network.predict(partial, None, 1).points
        lying = network.predict(partial[..., [0, 2, 1]], axis_vector("y")[None], 1).points
    assert upright.shape == (1, 2048, 3)
    torch.testing.assert_close(lying[..., [0, 2, 1]], upright)
