import pytest
import torch

from pcfix.kernels.plain.planes import local_planes as plain_planes
from pcfix.kernels.planes import local_planes


def edges(*spreads):
    return torch.randn(200, 16, 4, generator=torch.Generator().manual_seed(0)) * torch.tensor([*spreads, 1])


@pytest.mark.parametrize("spreads", [(1, 1, 1), (1, 0.5, 0.01), (1, 0, 0), (0, 0, 0)])
def test_the_kernel_agrees_with_plain_torch(spreads):
    for fast, plain in zip(local_planes(edges(*spreads)), plain_planes(edges(*spreads)), strict=True):
        torch.testing.assert_close(fast, plain, atol=1e-3, rtol=1e-2)


def test_a_plane_gives_its_normal_and_a_line_the_directions_across_it():
    plane, line = local_planes(edges(1, 1, 0) + torch.tensor([0, 0, 0.3, 0])), local_planes(edges(1, 0, 0))
    assert plane.across[..., 0].numpy() == pytest.approx(torch.diag(torch.tensor([0, 0, 1.0])).numpy(), abs=1e-3)
    assert line.across[..., 0].numpy() == pytest.approx(torch.diag(torch.tensor([0, 1, 1.0])).numpy(), abs=1e-3)
    assert plane.residual[:, 0].tolist() == pytest.approx([0, 0, 0.3], abs=1e-3) and plane.roughness.max() < 0.01
