"""The residual graph layer that the U-Nets are made of."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from pcfix.kernels.edge import Edges, edge_message
from pcfix.kernels.fused_block import add_messages
from pcfix.kernels.scratch import scratch
from pcfix.models.linear import Linear

ROWS_IN_CACHE = 8192


class Block(nn.Module):
    """Adds to each point's features what its neighbours' features and their places say."""

    def __init__(self, width: int, source_width: int | None = None, hidden: int = 128) -> None:
        super().__init__()
        self.own = Linear(width, width, bias=False)
        self.other = Linear(source_width or width, width, bias=False)
        self.edge = nn.Parameter(torch.randn(9, width) * torch.tensor([1, 1, 1, 0.5, 1, 1, 1, 0.7, 0.7])[:, None])
        self.hidden = Linear(width, hidden, bias=False)
        self.out = Linear(hidden, width, bias=False)
        self.out.weight.data.mul_(0.3)

    def forward(self, h: Tensor, edges: Edges, source: Tensor | None = None) -> Tensor:
        """h: (N, width); `edges` lead to rows of `source` (M, source_width), or of h. Inference may overwrite h."""
        source = h if source is None else source
        layers = self.own, self.other, self.hidden, self.out
        if all(layer.in_integers for layer in layers):
            return add_messages(h, source, edges, self.edge, [layer.packed for layer in layers])
        if torch.is_grad_enabled() or not h.is_cpu:
            return torch.addmm(h, self._hidden(h, self.other(source), edges), self.out.weight.T)
        other = scratch((len(source), h.shape[1]), torch.float32)
        for part, out in _in_parts(source, other):
            out.copy_(self.other(part))
        for part, *near in _in_parts(h, *edges):
            part.addmm_(self._hidden(part, other, Edges(*near)), self.out.weight.T)
        return h

    def _hidden(self, h: Tensor, other: Tensor, edges: Edges) -> Tensor:
        return self.hidden.relu(edge_message(self.own(h), other, edges, self.edge))


def _in_parts(*tensors: Tensor) -> Iterator[tuple[Tensor, ...]]:
    return zip(*(tensor.split(ROWS_IN_CACHE) for tensor in tensors), strict=True)
