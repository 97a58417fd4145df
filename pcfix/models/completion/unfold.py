"""A transformer encodes 256 patches of a scan, places 256 seeds over the whole shape, and unfolds each into points."""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pcfix.kernels.devices import product_dtype
from pcfix.kernels.neighbours import neighbours
from pcfix.kernels.packed import Packed, gather
from pcfix.models.completion.base import CompletionNetwork, PredictedShapes
from pcfix.models.completion.local_stage import LocalStage
from pcfix.models.completion.own_frame import own_frame
from pcfix.models.linear import Linear
from pcfix.models.network import Ability

INPUTS, TOKENS, WIDTH, HEAD_WIDTH, PATCH_POINTS = 512, 256, 256, 32, 16
LOCAL_INPUTS = 2048
SEEDS_IN_CACHE = 16
GOLDEN_ANGLE = 2.39996


class Unfolded(NamedTuple):
    seeds: Tensor  # (B, 256, 3)
    points: Tensor  # (B, n, 3), seed by seed
    error: Tensor  # (B, n)


def normalise(h: Tensor) -> Tensor:
    if h.is_cpu and h.dtype == torch.float32:  # there `rms_norm` makes three times the passes
        return h * (h.norm(dim=-1, keepdim=True).square() / WIDTH + 1e-5).rsqrt()
    with torch.autocast(h.device.type, enabled=False):
        return F.rms_norm(h, (WIDTH,), eps=1e-5)


class Place(nn.Module):
    """Encodes positions."""

    def __init__(self) -> None:
        super().__init__()
        self.project = nn.Sequential(Linear(40, WIDTH), nn.GELU(), Linear(WIDTH, WIDTH, bias=False))

    def forward(self, points: Tensor) -> Tensor:
        octaves = torch.arange(6, device=points.device)
        angles, fade = (points[..., None] * 1.5 * 2.0**octaves).flatten(-2), (0.75**octaves).repeat(3)
        waves = angles.sin() * fade, angles.cos() * fade
        return self.project(torch.cat([2 * points, points.square().sum(-1, keepdim=True), *waves], -1))


class Layer(nn.Module):
    def __init__(self, first_answer: int = 0) -> None:
        """Tokens before `first_answer` are attended to, but not passed on."""
        super().__init__()
        self.first_answer = first_answer
        self.qkv, self.mix = Linear(WIDTH, 3 * WIDTH, bias=False), Linear(WIDTH, WIDTH, bias=False)
        self.grow, self.shrink = Linear(WIDTH, 4 * WIDTH, bias=False), Linear(4 * WIDTH, WIDTH, bias=False)
        self.mix.weight.data.mul_(0.3)
        self.shrink.weight.data.mul_(0.3)

    def forward(self, h: Tensor) -> Tensor:
        q, k, v = self.qkv(normalise(h)).unflatten(-1, (3, -1, HEAD_WIDTH)).permute(2, 0, 3, 1, 4)
        attended = F.scaled_dot_product_attention(q[:, :, self.first_answer :], k, v)
        h = self.mix.onto(h[:, self.first_answer :], attended.transpose(1, 2).flatten(2))
        return self.shrink.onto(h, self.grow.gelu(normalise(h)))


class UnfoldNet(CompletionNetwork):
    architecture = "unfold"
    abilities = frozenset({Ability.ANY_POSE, Ability.ANY_COUNT, Ability.UP_HINT, Ability.EXPECTED_ERROR})

    def __init__(self, local: int = 0) -> None:
        """`local` is the depth of a last stage, which sees 2,048 measured points."""
        super().__init__(local=local)
        self.input_points = LOCAL_INPUTS if local else INPUTS
        self.local = LocalStage(local, features=5) if local else None
        self.patch = nn.Sequential(Linear(3, 64), nn.ReLU(), Linear(64, 64, bias=False))
        self.embed, self.place_patch, self.place_seed = Linear(64, WIDTH), Place(), Place()
        self.upright = nn.Parameter(torch.randn(WIDTH) * 0.2)
        self.queries = nn.Parameter(torch.randn(TOKENS, WIDTH) * 0.5)
        self.encode = nn.Sequential(*(Layer() for _ in range(3)))
        self.propose = nn.Sequential(*(Layer() for _ in range(4)))
        self.refine = nn.Sequential(*(Layer() for _ in range(4)), Layer(first_answer=TOKENS))
        self.seed, self.shift = Linear(WIDTH, 3), Linear(WIDTH, 3)
        self.code, self.spread = Linear(WIDTH, 128), Linear(2, 128, bias=False)
        self.unfold = nn.Sequential(nn.GELU(), Linear(128, 128, bias=False), nn.GELU(), Linear(128, 8, bias=False))

    def forward(self, scan: Tensor, up_known: Tensor, count: int = 4096) -> Unfolded:
        """scan: (B, input_points, 3) in farthest-point order and its own frame. `count` is rounded up."""
        points, centres = scan[:, :INPUTS], scan[:, :TOKENS]
        patches = gather(points.flatten(0, 1), neighbours(Packed.of(centres), Packed.of(points), PATCH_POINTS))
        offsets = patches.unflatten(0, centres.shape[:2]) - centres[:, :, None]
        h = self.embed(self.patch(offsets * 10).amax(2)) + self.place_patch(centres)
        h = self.encode(h + (up_known[:, None, None] * self.upright).to(h.dtype))
        h = self.propose(torch.cat([h, self.queries.to(h.dtype) + h.mean(1, keepdim=True)], 1))
        seeds = 0.5 * self.seed(normalise(h[:, TOKENS:])).float()
        h = normalise(self.refine(torch.cat([h[:, :TOKENS], h[:, TOKENS:] + self.place_seed(seeds.detach())], 1)))
        codes, disc = self.code(h)[:, :, None], self.spread(self._disc(len(points), count))
        parts = codes.split(SEEDS_IN_CACHE if codes.is_cpu else TOKENS, 1)
        leaves = torch.cat([self.unfold(part + disc) for part in parts], 1).float()
        cloud = ((seeds + 0.1 * self.shift(h).float())[:, :, None] + 0.1 * leaves[..., :3]).flatten(1, 2)
        if self.local:
            cloud = cloud + self.local(cloud, leaves[..., 3:].flatten(1, 2), scan)
        return Unfolded(seeds, cloud, 0.03 * leaves[..., 3].clamp(-4, 4).exp().flatten(1))

    def _disc(self, batch: int, count: int) -> Tensor:
        """A sunflower pattern for each seed to bend. Training turns it at random, so that all of the disc is learnt."""
        turn = torch.arange(math.ceil(count / TOKENS), device=self.device) + 0.5
        angle = turn * GOLDEN_ANGLE + (torch.rand(batch, 1, 1, device=self.device) * math.tau if self.training else 0)
        return 2 * (turn / len(turn)).sqrt()[:, None] * torch.stack([angle.cos(), angle.sin()], -1)

    def predict(self, partial: Tensor, up: Tensor | None, count: int) -> PredictedShapes:
        up_known = torch.full((len(partial),), up is not None, device=partial.device)
        frame = own_frame(partial[:, :INPUTS], torch.zeros_like(partial[:, 0]) if up is None else up, up_known)
        local, dtype = frame.enter(partial), product_dtype(partial.device)
        with torch.autocast(partial.device.type, dtype, enabled=dtype != torch.float32):
            _, points, error = self(local, up_known, count)
        return PredictedShapes(frame.leave(points), error * frame.scale[..., 0])
