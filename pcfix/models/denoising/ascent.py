"""Score ascent in four steps, each a small graph U-Net that sees only local, scale-free geometry."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pcfix.kernels.devices import product_dtype
from pcfix.kernels.planes import LocalPlanes, local_planes
from pcfix.models.block import GraphBlock
from pcfix.models.denoising.base import DenoisingNetwork, Estimate
from pcfix.models.denoising.descriptors import squash
from pcfix.models.linear import Linear
from pcfix.models.network import Ability
from pcfix.models.pyramid import Pyramid

WIDTHS = (64, 128, 128, 128)
FAST_STEPS = 2
LARGEST_HINT = 2  # in local scales; the activations explode beyond about 5
FINEST = 0.004  # in local scales: roughness and noise below it are all alike to the network
OUTLIER_PRIOR = -5  # added to the head's output, so that an untrained head flags nothing


class Step(nn.Module):
    """Estimates the score: the way to the surface, in units of the local scale."""

    def __init__(self, planes: bool) -> None:
        super().__init__()
        self.embed = nn.Linear(8, WIDTHS[0], bias=False)
        if planes:  # a layer of its own that starts at zero, so that weights without it can be fine-tuned
            self.embed_planes = nn.Linear(10, WIDTHS[0], bias=False)
            nn.init.zeros_(self.embed_planes.weight)
        self.encode = nn.ModuleList(nn.ModuleList(GraphBlock(width) for _ in range(2)) for width in WIDTHS)
        self.down = nn.ModuleList(Linear(fine, coarse, bias=False) for fine, coarse in pairwise(WIDTHS))
        self.up = nn.ModuleList(GraphBlock(fine, coarse) for fine, coarse in pairwise(WIDTHS))
        self.decode = nn.ModuleList(
            nn.ModuleList(GraphBlock(width) for _ in range(count))
            for width, count in zip(WIDTHS, (2, 1, 1), strict=False)
        )
        self.head = nn.Linear(WIDTHS[0], 8)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def forward(self, pyramid: Pyramid, inputs: Tensor, memory: Tensor | None) -> tuple[Tensor, Tensor]:
        """inputs: (N, 8 or 18); memory: (N, 64), the last step's features. Returns (N, 8) outputs and the features."""
        weights = [self.embed.weight, self.embed_planes.weight] if inputs.shape[1] > 8 else [self.embed.weight]
        h, skips = F.linear(inputs.to(self.embed.weight.dtype), torch.cat(weights, 1)), []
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
        return self.head(h).float(), h


class AscentNet(DenoisingNetwork):
    """With `planes`, each step also sees the plane through every point's neighbours, and can steer by it.

    That resolves noise far below the point spacing, and lets a point stay exactly in place or move along its normal.
    """

    architecture = "ascent"
    abilities = frozenset(
        {Ability.NOISE_ESTIMATE, Ability.NOISE_HINT, Ability.OUTLIERS, Ability.FEWER_STEPS, Ability.ANY_POSE}
    )

    def __init__(self, steps: int = 4, planes: bool = False) -> None:
        super().__init__(steps=steps, planes=planes)
        self.steps = nn.ModuleList(Step(planes) for _ in range(steps))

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
        pyramid, scale, memory, estimates = noisy, noisy.scale[:, None], None, list[Estimate]()
        ratio = torch.zeros_like(scale) if noise is None else (noise[:, None] / scale).clamp(max=LARGEST_HINT)
        hint = torch.cat([(ratio > 0).float(), ratio.sqrt(), ratio], 1)
        move = torch.zeros_like(noisy.points[0])
        for step in list(self.steps)[:steps]:
            if estimates:
                pyramid = Pyramid(noisy.points[0] + move, noisy.levels, noisy.scale)
            back = -move.detach() / scale
            inputs = F.pad(torch.cat([back, back.norm(dim=1, keepdim=True), hint], 1), (0, 1), value=1.0)
            if planes := self.settings["planes"] and local_planes(pyramid.around[0].geometry):
                level = estimates[-1].noise.detach()[:, None] / scale if estimates else planes.roughness
                inputs = torch.cat([inputs, _in_units(planes.residual, planes.roughness), _in_units(back, level)], 1)
            out, memory = step(pyramid, inputs, memory)
            move = move + 0.5 * out[:, :3] * scale
            if planes:
                move = _steered(move, planes, scale, out[:, 5:].tanh())
            estimates.append(Estimate(move, out[:, 3].clamp(-8, 3).exp() * noisy.scale, out[:, 4] + OUTLIER_PRIOR))
        return estimates

    def estimate(self, noisy: Pyramid, noise: Tensor | None, fast: bool) -> Estimate:
        return self(noisy, noise, FAST_STEPS if fast else None)[-1]


def _in_units(vectors: Tensor, unit: Tensor) -> Tensor:
    """(N, 5): the vectors (N, 3) and their lengths as multiples of `unit` (N, 1), and its logarithm."""
    vectors = vectors / (unit + FINEST)
    length = vectors.norm(dim=1, keepdim=True)
    return torch.cat([vectors * (2 / (length / 4 + 1)), 2 * squash(length) - 1, (unit + FINEST).log() + 1.5], 1)


def _steered(move: Tensor, planes: LocalPlanes, scale: Tensor, gates: Tensor) -> Tensor:
    """The three `gates` (N, 3) pull a point to its plane, take away its slide along it, and take back its move."""
    pull, straighten, hold = gates.split(1, 1)
    move = torch.addcmul(move, planes.residual, pull * scale)
    return move.lerp((planes.across * move[:, None]).sum(2), straighten) * (1 - hold)
