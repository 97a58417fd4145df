"""The Triton kernels against their plain twins, on a small batch."""

import torch

from pcfix.kernels import boxtree, triton_edge, triton_search
from pcfix.kernels.edge import FusedMessage, plain_message
from pcfix.kernels.packed import Packed, gather


def check(device: torch.device) -> None:
    """Raises if a kernel cannot be built or gives another answer."""
    generator = torch.Generator().manual_seed(0)

    def draw(*shape: int) -> torch.Tensor:
        return torch.randn(shape, generator=generator).to(device)

    with torch.inference_mode(False), torch.enable_grad(), torch.autocast(device.type, enabled=False):
        cloud = Packed(draw(330, 3), (0, 40, 330))
        for k in 8, 16:
            rows, expected = triton_search.search(cloud, cloud, k), boxtree.search(cloud, cloud, k)
            reach = [(gather(cloud.points, found) - cloud.points[:, None]).norm(dim=-1) for found in (rows, expected)]
            torch.testing.assert_close(*reach, msg="the neighbour search differs")

        own, other, weights = (draw(count, 64).requires_grad_() for count in (330, 330, 9))
        inputs, d_out = (own, other, rows, draw(330, 16, 4), weights), draw(330, 64)
        results = [
            [out, *torch.autograd.grad(out, (own, other, weights), d_out)]
            for out in (FusedMessage.apply(triton_edge, *inputs), plain_message(*inputs))
        ]
        for fused, plain in zip(*results, strict=True):  # loose enough for TF32 products in the twin
            if not (fused - plain).norm() <= 0.03 * plain.norm():
                raise AssertionError("the edge message differs")
