"""Exact neighbour search in plain torch, for any device: a tree of boxes over points sorted along a Morton curve.

A point's fourth coordinate is its cloud's number, and points that differ in it are infinitely far apart.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from pcfix.kernels.packed import Packed, gather

LEAF, FAN = 32, 8
MOST_PAIRS = 1 << 18


class MortonTree:
    """Node 0 is the root, node i has children 8i + 1 to 8i + 8, and each leaf holds 32 consecutive sorted points."""

    def __init__(self, among: Packed) -> None:
        self.among = among
        self.bits = min(16, (62 - len(among.offsets).bit_length()) // 3)
        # The grid's lines are quantiles, so that a far stray does not put every other point in one cell.
        self.lines = among.points[:: len(among.points) // 1024 + 1].T.sort().values.contiguous()
        self.codes, self.order = self._codes(among).sort()
        points = with_cloud(among)[self.order]
        self.points = F.pad(points, (0, 0, 0, -len(points) % LEAF), value=torch.inf)  # (leaves * LEAF, 4)
        self.depth = -(-(len(self.points) // LEAF - 1).bit_length() // 3)
        self.first_leaf = (FAN**self.depth - 1) // (FAN - 1)
        corners = F.pad(torch.cat([points, -points], 1), (0, 0, 0, -len(points) % LEAF), value=torch.inf)
        leaves = corners.view(-1, LEAF, 8).amin(1)
        levels = [F.pad(leaves, (0, 0, 0, FAN**self.depth - len(leaves)), value=torch.inf)]
        for _ in range(self.depth):
            levels.append(levels[-1].view(-1, FAN, 8).amin(1))
        self.boxes = torch.cat(levels[::-1])  # (nodes, 8): the low corner, then minus the high one

    def _codes(self, cloud: Packed) -> Tensor:
        along, count = cloud.points.T.contiguous(), self.lines.shape[1]
        above = torch.searchsorted(self.lines, along).clamp(max=count - 1)
        low, high = self.lines.gather(1, (above - 1).clamp(min=0)), self.lines.gather(1, above)
        place = (above + ((along - low) / (high - low)).nan_to_num(0).clamp(0, 1)) / (count + 1)
        cell = (place * (1 << self.bits)).long()
        for shift, mask in (16, 0x0000FF0000FF), (8, 0x00F00F00F00F), (4, 0x0C30C30C30C3), (2, 0x249249249249):
            cell = (cell | cell << shift) & mask
        return cloud.cloud_of_point() << 3 * self.bits | cell[0] << 2 | cell[1] << 1 | cell[2]

    def reach(self, queries: Packed, k: int) -> Tensor:
        """A squared distance within which each query has k points, from those beside it on the curve: (Q,)."""
        first, end = queries.spread(self.among.offsets[:-1]), queries.spread(self.among.offsets[1:])
        start = torch.minimum(torch.searchsorted(self.codes, self._codes(queries)) - k, end - 2 * k).maximum(first)
        window = start[:, None] + torch.arange(2 * k, device=start.device)
        offsets = gather(self.points[:, :3], window.minimum(end[:, None] - 1)) - queries.points[:, None]
        squared = offsets.square().sum(-1).masked_fill(window >= end[:, None], torch.inf)
        bound = squared.topk(k, largest=False).values[:, -1] * (1 + 1e-5)  # other kernels round differently
        return bound.clamp(max=torch.finfo(bound.dtype).max)


def with_cloud(cloud: Packed) -> Tensor:
    """(N, 4): each point, and the number of its cloud."""
    return torch.cat([cloud.points, cloud.cloud_of_point()[:, None].float()], 1)


def search(queries: Packed, among: Packed, k: int) -> Tensor:
    """(Q, k) int32, nearest first; columns beyond a small cloud's size hold nothing of use."""
    tree = MortonTree(among)
    return tree.order[_descend(tree, with_cloud(queries), tree.reach(queries, k), k)].int()


def _squared(offsets: Tensor) -> Tensor:
    return offsets[..., :3].square().sum(-1).masked_fill(offsets[..., 3] != 0, torch.inf)


def _descend(tree: MortonTree, queries: Tensor, reach: Tensor, k: int) -> Tensor:
    """Follows every pair of a query and a box within its reach down to the points, a level at a time."""
    device = queries.device
    query = torch.arange(len(queries), device=device)
    node = torch.zeros_like(query)
    for level in range(tree.depth + 1):
        if len(query) > MOST_PAIRS and len(queries) > 1:
            parts = zip(queries.chunk(8), reach.chunk(8), strict=True)
            return torch.cat([_descend(tree, *part, k) for part in parts])
        if level < tree.depth:
            children = node[:, None] * FAN + torch.arange(1, FAN + 1, device=device)
            boxes, at = gather(tree.boxes, children), queries[query, None]
            gaps = torch.maximum(boxes[..., :4] - at, at + boxes[..., 4:]).clamp(min=0)
            pair, child = (_squared(gaps) <= reach[query, None]).nonzero(as_tuple=True)
            query, node = query[pair], children[pair, child]
    leaf = node - tree.first_leaf
    squared = _squared(tree.points.view(-1, LEAF, 4)[leaf] - queries[query, None])
    pair, slot = (squared <= reach[query, None]).nonzero(as_tuple=True)
    keys, order = (query[pair] << 32 | squared[pair, slot].view(torch.int32).long()).sort(stable=True)
    firsts = torch.searchsorted(keys, torch.arange(len(queries), device=device) << 32)
    return (leaf[pair] * LEAF + slot)[order][
        (firsts[:, None] + torch.arange(k, device=device)).clamp(max=len(keys) - 1)
    ]
