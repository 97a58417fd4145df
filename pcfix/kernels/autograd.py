"""A fused edge-message kernel and its hand-written gradient as one differentiable operation."""

from typing import Any

import torch
from torch import Tensor

from pcfix.kernels.plain.edge import edge_message


class FusedMessage(torch.autograd.Function):
    """Runs `kernels.forward` and `kernels.backward`, so that no tensor of (points, neighbours, channels) exists."""

    @staticmethod
    def forward(ctx: Any, kernels: Any, *inputs: Tensor) -> Tensor:
        inputs = tuple(tensor.contiguous() for tensor in inputs)
        ctx.kernels = kernels
        ctx.save_for_backward(*inputs)
        return kernels.forward(*inputs)

    @staticmethod
    def backward(ctx: Any, *d_out: Tensor) -> tuple[Tensor | None, ...]:
        d_own, d_other, d_weights = ctx.kernels.backward(*ctx.saved_tensors, d_out[0].contiguous())
        return None, d_own, d_other, None, None, d_weights


def check_edge_message(kernels: Any, device: torch.device, gradients: bool) -> None:
    """Raises if the module `kernels` cannot be built for `device`, or differs from the plain twin."""
    generator = torch.Generator().manual_seed(0)

    def draw(*shape: int) -> Tensor:
        return torch.randn(shape, generator=generator).to(device)

    with torch.inference_mode(False), torch.enable_grad(), torch.autocast(device.type, enabled=False):
        own, other, weights = (draw(count, 64).requires_grad_() for count in (330, 330, 9))
        rows = torch.randint(330, (330, 16), generator=generator, dtype=torch.int32).to(device)
        inputs, d_out = (own, other, rows, draw(330, 16, 4), weights), draw(330, 64)
        results = [
            [out, *(torch.autograd.grad(out, (own, other, weights), d_out) if gradients else ())]
            for out in (FusedMessage.apply(kernels, *inputs), edge_message(*inputs))
        ]
        for fused, plain in zip(*results, strict=True):  # loose enough for TF32 products in the twin
            if not (fused - plain).norm() <= 0.03 * plain.norm():
                raise AssertionError("the edge message differs")
