"""Score ascent in a few steps, each a small graph U-Net that sees only local, scale-free geometry.

The few numbers that each point has outside the U-Net are held as (C, N), so that every operation runs over long rows.
"""

from itertools import pairwise
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from pcfix.kernels.devices import product_dtype
from pcfix.kernels.layers import embed
from pcfix.kernels.planes import LocalPlanes, local_planes
from pcfix.models.block import GraphBlock
from pcfix.models.denoising.base import DenoisingNetwork, Estimate
from pcfix.models.denoising.descriptors import squash
from pcfix.models.linear import Linear
from pcfix.models.network import Ability
from pcfix.models.pyramid import Pyramid

FAST_STEPS = 2
LARGEST_HINT = 2  # in local scales; the activations explode beyond about 5
FINEST = 0.004  # in local scales: roughness and noise below it are all alike to the network
OUTLIER_PRIOR = -5  # added to the head's output, so that an untrained head flags nothing
FARTHEST_PLANE = 2  # in local scales


class UNetSize(NamedTuple):
    """One number for each level of the pyramid. The coarsest has no decoder."""

    widths: tuple[int, ...]
    hidden: tuple[int, ...]
    encoder_blocks: tuple[int, ...]
    decoder_blocks: tuple[int, ...]


class Step(nn.Module):
    """Estimates the score: the way to the surface, in units of the local scale."""

    def __init__(self, size: UNetSize, planes: bool, wide_planes: int) -> None:
        super().__init__()
        widths, hidden = size.widths, size.hidden

        def blocks(counts: tuple[int, ...]) -> nn.ModuleList:
            return nn.ModuleList(
                nn.ModuleList(GraphBlock(widths[level], hidden=hidden[level]) for _ in range(count))
                for level, count in enumerate(counts)
            )

        self.embed = nn.Linear(8, widths[0], bias=False)
        if planes:  # a layer of its own that starts at zero, so that weights without it can be fine-tuned
            self.embed_planes = nn.Linear(10 + 6 * wide_planes, widths[0], bias=False)
            nn.init.zeros_(self.embed_planes.weight)
        self.encode = blocks(size.encoder_blocks)
        self.down = nn.ModuleList(Linear(fine, coarse, bias=False) for fine, coarse in pairwise(widths))
        self.up = nn.ModuleList(map(GraphBlock, widths, widths[1:], hidden))
        self.decode = blocks(size.decoder_blocks)
        self.head = nn.Linear(widths[0], 8 + wide_planes)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def forward(self, pyramid: Pyramid, inputs: list[Tensor], memory: Tensor | None) -> tuple[Tensor, Tensor]:
        """inputs: each (any, N); memory: (N, width), the last step's features. Returns (C, N) and the features."""
        weights = [self.embed.weight, *([self.embed_planes.weight] if hasattr(self, "embed_planes") else [])]
        h, skips = embed(inputs, torch.cat(weights, 1)), []
        if memory is not None:
            mean_square = memory.norm(dim=1, keepdim=True, dtype=torch.float32).square() / memory.shape[1]
            h = h.addcmul_(memory, (mean_square + 1e-4).rsqrt().to(h.dtype), value=0.5)
        for level, blocks in enumerate(self.encode):
            if level:
                h = self.down[level - 1](h.index_select(0, pyramid.levels.kept[level - 1]))
            for block in blocks.children():
                h = block(h, pyramid.around[level])
            skips.append(h)
        for level in reversed(range(len(self.up))):
            h = self.up[level](skips[level], pyramid.parents[level], h)
            for block in self.decode[level].children():
                h = block(h, pyramid.around[level])
        return torch.addmm(self.head.bias[:, None], self.head.weight, h.T).float(), h


class AscentNet(DenoisingNetwork):
    """With `planes`, each step also sees the plane through every point's neighbours, and can steer by it.

    That resolves noise far below the point spacing, and lets a point stay exactly in place or move along its normal.
    """

    architecture = "ascent"
    abilities = frozenset(
        {Ability.NOISE_ESTIMATE, Ability.NOISE_HINT, Ability.OUTLIERS, Ability.FEWER_STEPS, Ability.ANY_POSE}
    )
    size: ClassVar[UNetSize] = UNetSize((64, 128, 128, 128), (128, 128, 128, 128), (2, 2, 2, 2), (2, 1, 1))
    searches_again: ClassVar[bool] = True  # for the neighbours, before each step
    wide_planes: ClassVar[int] = 0  # the coarser levels whose planes it sees as well, from the second step on

    def __init__(self, steps: int = 4, planes: bool = False) -> None:
        super().__init__(steps=steps, planes=planes)
        self.steps = nn.ModuleList(Step(self.size, planes, self.wide_planes * (step > 0)) for step in range(steps))

    def ready_for(self, device: torch.device) -> None:
        super().ready_for(device)
        if device.type != "cpu":
            self.multiply_in(product_dtype(device))

    def multiply_in(self, dtype: torch.dtype) -> None:
        for module in self.modules():
            if isinstance(module, nn.Linear):
                module.to(dtype)

    def forward(self, noisy: Pyramid, noise: Tensor | None = None, steps: int | None = None) -> list[Estimate]:
        """One estimate after each step."""
        pyramid, scale, memory, estimates = noisy, noisy.scale, None, list[Estimate]()
        ratio = torch.zeros_like(scale) if noise is None else (noise / scale).clamp(max=LARGEST_HINT)
        hint = torch.stack([(ratio > 0).float(), ratio.sqrt(), ratio, torch.ones_like(ratio)])
        move, level = scale.new_zeros(3, len(scale)), None  # in local scales
        for step in list(self.steps)[:steps]:
            if estimates:
                points = noisy.points[0] + estimates[-1].move
                pyramid = Pyramid(points, noisy.levels, scale) if self.searches_again else noisy.moved(points)
            back, pulls = -move.detach(), []
            inputs = [back, _length(back), hint]
            if planes := self.settings["planes"] and local_planes(pyramid.around[0].geometry):
                level = planes.roughness if level is None else level
                inputs += [*_in_units(planes.residual, planes.roughness), *_in_units(back, level)]
                for residual, roughness in _wide_planes(pyramid, self.wide_planes if estimates else 0):
                    inputs += [*_in_units(residual, level / 2)[:2], squash(2 * roughness / (level + FINEST)) - 1]
                    inputs.append((roughness + FINEST).log() / 2 + 1)
                    pulls.append(residual)
            out, memory = step(pyramid, inputs, memory)
            score, log_level, outlier, gates = out.split([3, 1, 1, len(out) - 5])
            move, level = move.add(score, alpha=0.5), log_level.clamp(-8, 3).exp()
            if planes:
                move = _steered(move, planes, pulls, gates.tanh())
            estimates.append(Estimate((move * scale).T, level[0] * scale, outlier[0] + OUTLIER_PRIOR))
            level = level.detach()
        return estimates

    def estimate(self, noisy: Pyramid, noise: Tensor | None, fast: bool) -> Estimate:
        return self(noisy, noise, FAST_STEPS if fast else None)[-1]


class LightNet(AscentNet):
    """Half as wide and half as deep, on the noisy points' own neighbours throughout.

    So few layers average over too few points on a flat surface. The planes of the coarser levels make up for that.
    """

    architecture = "light"
    size = UNetSize((32, 64, 64, 64), (64, 64, 128, 128), (1, 1, 2, 2), (1, 1, 1))
    searches_again, wide_planes = False, 2

    def __init__(self, steps: int = 2, planes: bool = True) -> None:
        super().__init__(steps, planes)


def _length(vectors: Tensor) -> Tensor:
    return vectors.square().sum(0, keepdim=True).sqrt()


def _in_units(vectors: Tensor, unit: Tensor) -> list[Tensor]:
    """The vectors (3, N) and their lengths as multiples of `unit` (1, N), and its logarithm."""
    vectors = vectors / (unit := unit + FINEST)
    length = _length(vectors)
    softened = 2 / (length / 4 + 1)
    return [vectors * softened, length * softened - 1, unit.log() + 1.5]


def _wide_planes(pyramid: Pyramid, count: int) -> list[tuple[Tensor, Tensor]]:
    """For so many coarser levels, each point's way (3, N) to the nearest plane there, and that plane's roughness."""
    found, rows = [], None
    for level, scale in enumerate(pyramid.levels.thin(pyramid.scale)[1 : count + 1], 1):
        nearest = pyramid.parents[level - 1].rows[:, 0].long()
        rows = nearest if rows is None else nearest.index_select(0, rows)
        planes, unit = local_planes(pyramid.around[level].geometry), scale * 2**level
        foot = pyramid.points[level].T + planes.residual * unit
        table = torch.cat([planes.across.flatten(0, 1), foot, planes.roughness * unit])
        across, foot, roughness = table.gather(1, rows.expand(len(table), -1)).split([9, 3, 1])
        residual = _times(across.unflatten(0, (3, 3)), foot.sub_(pyramid.points[0].T)) / pyramid.scale
        found.append((residual / (_length(residual) / FARTHEST_PLANE).clamp_min(1), roughness / pyramid.scale))
    return found


def _steered(move: Tensor, planes: LocalPlanes, pulls: list[Tensor], gates: Tensor) -> Tensor:
    """The `gates` pull a point to its plane, take away its slide along it, take back its move, and pull by `pulls`."""
    pull, straighten, hold, *others = gates
    for residual, gate in zip([planes.residual, *pulls], [pull, *others], strict=True):
        move = torch.addcmul(move, residual, gate)
    return move.lerp(_times(planes.across, move), straighten) * (1 - hold)


def _times(matrices: Tensor, vectors: Tensor) -> Tensor:
    """(3, 3, N) by (3, N)."""
    return (matrices * vectors).sum(1)
