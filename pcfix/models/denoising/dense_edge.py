"""Densely connected edge convolutions on a graph that follows the features (Wang et al. 2019; Luo and Hu 2021)."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pcfix.kernels.packed import gather
from pcfix.kernels.smallest import smallest

CHANNELS, GROWTH, NEIGHBOURS = 24, 12, 16
OUT_CHANNELS = CHANNELS - 3 + 3 * GROWTH


@torch.no_grad()
def feature_neighbours(x: Tensor) -> Tensor:
    """For patches (B, N, C), rows of `x.flatten(0, 1)`: (16, B * N). A point is among its own nearest."""
    count = min(NEIGHBOURS, x.shape[1])
    rows = torch.empty(*x.shape[:2], count, dtype=torch.int64, device=x.device)
    size = 1 if x.is_cpu else len(x)  # one patch's distances stay in the cache
    for part, out in zip(x.split(size), rows.split(size), strict=True):
        distances = torch.baddbmm(part.square().sum(-1)[:, None], part, part.mT, alpha=-2)
        out.copy_(smallest(distances, count))
    return (rows + x.shape[1] * torch.arange(len(x), device=x.device)[:, None, None]).flatten(0, 1).T


class Largest(torch.autograd.Function):
    """`amax(0)`, whose own gradient spends most of its time on sharing among ties. Ours are zeros after a ReLU."""

    @staticmethod
    def forward(ctx: Any, edges: Tensor) -> Tensor:
        ctx.save_for_backward(edges, largest := edges.amax(0))
        return largest

    @staticmethod
    def backward(ctx: Any, *d_largest: Tensor) -> Tensor:
        edges, largest = ctx.saved_tensors
        return torch.eq(edges, largest, out=torch.empty_like(edges)).mul_(d_largest[0].contiguous())


class DenseEdgeConv(nn.Module):
    """A linear layer to 24 channels, three dense layers on each edge, and the maximum over a point's edges.

    Three of the channels are the position. Only its differences are read, so a patch's origin does not matter.
    """

    def __init__(self, in_channels: int) -> None:
        super().__init__()
        self.narrow = nn.Linear(in_channels, CHANNELS - 3)
        self.own = nn.Linear(CHANNELS - 3, 3 * GROWTH)  # what each of the three layers takes from the point itself
        self.first = nn.Linear(CHANNELS, GROWTH, bias=False)
        self.second = nn.Linear(GROWTH, GROWTH, bias=False)
        self.third = nn.ModuleList(nn.Linear(GROWTH, GROWTH, bias=False) for _ in range(2))
        nn.init.normal_(self.first.weight[:, :3], std=0.7)

    def forward(self, points: Tensor, features: Tensor) -> Tensor:
        """points: (B, N, 3); features: (B, N, in_channels). Returns (B, N, 57)."""
        learnt = F.relu(self.narrow(features))
        x = torch.cat([points, learnt], -1)
        own, other = self.own(learnt).flatten(0, 1).split(GROWTH, 1), self.first(x).flatten(0, 1)
        # Products with a point's own features are made once, not for each edge. Edges are (16, B * N, 12).
        first = F.relu(gather(other, feature_neighbours(x)) + (own[0] - other), inplace=True)
        second = (self.second(first) + own[1].contiguous()).relu_()
        third = self.third[0](first) + self.third[1](second)
        pooled = torch.cat([Largest.apply(first), Largest.apply(second), Largest.apply(third) + own[2]], -1)
        return torch.cat([pooled.unflatten(0, points.shape[:2]), learnt], -1)
