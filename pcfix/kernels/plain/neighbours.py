"""Exact neighbour search in plain torch, for any device: a tree of boxes over points sorted along a Morton curve.

A point's fourth coordinate is its cloud's number, and points that differ in it are infinitely far apart.
"""

import functools
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from pcfix.kernels.packed import Packed, gather

LEAF, FAN = 32, 8
MOST_PAIRS = 1 << 18


class Located(NamedTuple):
    """Points as a tree sees them."""

    points: Tensor  # (N, 4)
    codes: Tensor  # (N,) int64, the place on the tree's curve


class MortonTree:
    """Node 0 is the root, node i has children 8i + 1 to 8i + 8, and each leaf holds 32 consecutive sorted points."""

    def __init__(self, among: Packed) -> None:
        self.among = among
        self.bits = min(16, (62 - len(among.offsets).bit_length()) // 3)
        # The grid's lines are quantiles, so that a far stray does not put every other point in one cell.
        self.lines = among.points[:: len(among.points) // 1024 + 1].T.sort().values.contiguous()
        self.own = self.locate(among)
        self.codes, self.order = self.own.codes.sort()
        points = self.own.points[self.order]
        self.points = F.pad(points, (0, 0, 0, -len(points) % LEAF), value=torch.inf)  # (leaves * LEAF, 4)
        self.depth = -(-(len(self.points) // LEAF - 1).bit_length() // 3)
        self.first_leaf = (FAN**self.depth - 1) // (FAN - 1)
        corners = F.pad(torch.cat([points, -points], 1), (0, 0, 0, -len(points) % LEAF), value=torch.inf)
        leaves = corners.view(-1, LEAF, 8).amin(1)
        levels = [F.pad(leaves, (0, 0, 0, FAN**self.depth - len(leaves)), value=torch.inf)]
        for _ in range(self.depth):
            levels.append(levels[-1].view(-1, FAN, 8).amin(1))
        self.boxes = torch.cat(levels[::-1])  # (nodes, 8): the low corner, then minus the high one

    def locate(self, cloud: Packed) -> Located:
        along, count = cloud.points.T.contiguous(), self.lines.shape[1]
        above = torch.searchsorted(self.lines, along).clamp(max=count - 1)
        low, high = self.lines.gather(1, (above - 1).clamp(min=0)), self.lines.gather(1, above)
        place = (above + ((along - low) / (high - low)).nan_to_num(0).clamp(0, 1)) / (count + 1)
        x, y, z = _every_third_bit(along.device)[(place * (1 << self.bits)).long()]
        number = cloud.cloud_of_point()
        codes = z.add(y, alpha=2).add_(x, alpha=4).add_(number << 3 * self.bits)
        return Located(torch.cat([cloud.points, number[:, None].float()], 1), codes)

    def start_search(self, queries: Packed, k: int) -> tuple[Tensor, Tensor]:
        """The queries (Q, 4), and their `reach`."""
        asked = self.own if queries is self.among else self.locate(queries)
        return asked.points, self.reach(asked, k)

    def reach(self, asked: Located, k: int) -> Tensor:
        """A squared distance (Q,) within which each query has k of its neighbours on the curve."""
        cloud = asked.points[:, 3].long()
        first, end = self.among.bounds[cloud], self.among.bounds[1:][cloud]
        start = torch.minimum(torch.searchsorted(self.codes, asked.codes) - k, end - 2 * k).maximum(first)
        window = start[:, None] + torch.arange(2 * k, device=start.device)
        offsets = gather(self.points[:, :3], window.minimum(end[:, None] - 1)) - asked.points[:, None, :3]
        squared = offsets.square().sum(-1).masked_fill(window >= end[:, None], torch.inf)
        bound = squared.topk(k, largest=False).values[:, -1] * (1 + 1e-5)  # other kernels round differently
        return bound.clamp(max=torch.finfo(bound.dtype).max)


@functools.cache
def _every_third_bit(device: torch.device) -> Tensor:
    """Each 16-bit number with two zeros between its bits. A look-up is one launch, where the shifts are twelve."""
    spread = torch.arange(1 << 16)
    for shift, mask in (16, 0x0000FF0000FF), (8, 0x00F00F00F00F), (4, 0x0C30C30C30C3), (2, 0x249249249249):
        spread = (spread | spread << shift) & mask
    return spread.to(device)  # this waits, once, so that any stream may read it


def search(queries: Packed, tree: MortonTree, k: int) -> Tensor:
    """(Q, k) int32, nearest first; columns beyond a small cloud's size hold nothing of use."""
    return tree.order[_descend(tree, *tree.start_search(queries, k), k)].int()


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
