import pytest
import torch

from pcfix.kernels.edge import Edges, edge_message, measure_edges
from pcfix.kernels.plain import edge as twin


@pytest.mark.parametrize(("count", "k", "width"), [(1, 16, 64), (301, 8, 128), (77, 16, 32)])
def test_fused_message_and_gradients_match_the_twin(count, k, width):
    torch.manual_seed(count)
    own, other, weights = (torch.randn(rows, width, requires_grad=True) for rows in (count, 50, 9))
    edges = Edges(torch.randint(50, (count, k), dtype=torch.int32), torch.randn(count, k, 4))
    fused, plain = edge_message(own, other, edges, weights), twin.edge_message(own, other, *edges, weights)
    torch.testing.assert_close(fused, plain, atol=1e-4, rtol=1e-4)
    d_out = torch.randn_like(plain)
    gradients = [torch.autograd.grad(out, (own, other, weights), d_out) for out in (fused, plain)]
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-4)


def test_fused_geometry_matches_the_twin_and_is_capped():
    torch.manual_seed(0)
    points, rows, scale = torch.randn(200, 3), torch.randint(200, (200, 16), dtype=torch.int32), torch.rand(200) + 0.1
    geometry = measure_edges(points, points, rows, scale).geometry
    torch.testing.assert_close(geometry, twin.edge_geometry(points, points, rows, scale))
    assert geometry[..., 3].max() == pytest.approx(4)
