"""The residual graph layer that the U-Nets are made of."""

import torch
from torch import Tensor, nn

from pcfix.kernels.edge import Edges
from pcfix.kernels.layers import graph_layer
from pcfix.models.linear import Linear


class GraphBlock(nn.Module):
    """Residual message passing: an edge message from each point's neighbours, then a two-layer perceptron."""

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
        layers = self.own, self.other, self.hidden, self.out
        return graph_layer(h, h if source is None else source, edges, self.edge, layers)
