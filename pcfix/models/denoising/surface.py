"""Tells surfaces from what a denoiser would harm. It reads only the points, so it serves every denoiser."""

from enum import IntEnum
from itertools import cycle, pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pcfix.kernels.layers import embed
from pcfix.kernels.neighbourhoods import mean_and_least
from pcfix.models.block import GraphBlock
from pcfix.models.denoising import descriptors
from pcfix.models.linear import Linear
from pcfix.models.network import Ability, Network
from pcfix.models.pyramid import Pyramid

WIDTHS = (32, 32, 64, 64)
LARGEST = 20  # where every edge is as long as can be, as between tight clusters, features would explode


class Kind(IntEnum):
    SURFACE = 0
    VOLUME = 1  # foliage, and whatever lies in or just under it
    CROWDED = 2  # a surface with too many points for its noise: the neighbours do not show it
    STRAY = 3


class SurfaceNet(Network):
    """A small U-Net on pose-free descriptions. The finest level, which costs the most, passes only one message.

    With `isolation` it also reads how far each point stands from the rest and whether it is in line, to find junk.
    """

    architecture, task = "surface", "surface"
    abilities = frozenset({Ability.ANY_POSE, Ability.OUTLIERS})

    def __init__(self, isolation: bool = False) -> None:
        super().__init__(isolation=isolation)
        if isolation:  # layers of their own that start at zero, so that weights without them can be fine-tuned
            self.embed_isolation = nn.ModuleList(
                nn.Linear(descriptors.ISOLATION, width, bias=False) for width in WIDTHS
            )
            for weight in self.embed_isolation.parameters():
                nn.init.zeros_(weight)
        self.embed = nn.ModuleList(nn.Linear(descriptors.FEATURES + 1, width) for width in WIDTHS)
        self.down = nn.ModuleList(Linear(fine, coarse, bias=False) for fine, coarse in pairwise(WIDTHS))
        self.encode = nn.ModuleList(_blocks(w, count) for w, count in zip(WIDTHS, (0, 1, 3, 4), strict=True))
        self.up = nn.ModuleList(GraphBlock(fine, coarse, hidden=2 * fine) for fine, coarse in pairwise(WIDTHS))
        self.decode = nn.ModuleList(_blocks(w, count) for w, count in zip(WIDTHS, (0, 1, 1), strict=False))
        self.head = nn.Linear(WIDTHS[0], len(Kind))

    def forward(self, pyramid: Pyramid) -> Tensor:
        """Logits, (N, len(Kind)), with each kind's side by side in memory."""
        shapes = [descriptors.describe(*level) for level in zip(pyramid.points, pyramid.around, strict=True)]
        around = {
            level: [descriptors.relate(pyramid.around[level], shapes[level], shapes[level])] for level in (1, 2, 3)
        }
        for level in 2, 3:  # their blocks take turns between two views of the edges
            around[level].append(descriptors.relate_sides(pyramid.around[level], shapes[level]))
        skips: list[Tensor] = []
        for level, own in enumerate(shapes):
            growth = descriptors.squash(self._growth(pyramid, shapes, level)) * 3 - 2
            inputs = [*own.features, growth, torch.ones_like(growth)]
            weight, bias = self.embed[level].parameters()
            weights = [weight, bias[:, None]]
            if self.settings["isolation"]:
                inputs += descriptors.isolation(pyramid.around[level], own)
                weights += self.embed_isolation[level].parameters()
            h = embed([row[None] for row in inputs], torch.cat(weights, 1)).relu_()
            if level:
                finer = pyramid.around[level - 1].rows.index_select(0, pyramid.levels.kept[level - 1])[:, :8]
                h = h + self.down[level - 1](F.embedding_bag(finer, skips[-1], mode="sum") / 8)
            for block, edges in zip(self.encode[level].children(), cycle(around.get(level, ())), strict=False):
                h = block(h, edges).clamp(-LARGEST, LARGEST)
            skips.append(h)
        for level in reversed(range(len(self.up))):
            h = self.up[level](skips[level], descriptors.relate(pyramid.parents[level], *shapes[level : level + 2]), h)
            for block in self.decode[level].children():
                h = block(h, around[level][0])
        return torch.addmm(self.head.bias[:, None], self.head.weight, h.T).T

    @staticmethod
    def _growth(pyramid: Pyramid, shapes: list[descriptors.Descriptors], level: int) -> Tensor:
        """How much neighbourhoods widen from one level to the next: log 2 on a surface, less in a volume."""
        if level:
            return shapes[level].log_radius - shapes[level - 1].log_radius[pyramid.levels.kept[level - 1]]
        return mean_and_least(shapes[1].log_radius, pyramid.parents[0].rows)[0] - shapes[0].log_radius


def _blocks(width: int, count: int) -> nn.ModuleList:
    return nn.ModuleList(GraphBlock(width, hidden=2 * width) for _ in range(count))
