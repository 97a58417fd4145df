"""The recipe of the default completer."""

from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor

from pcfix.kernels.farthest import farthest_points
from pcfix.models.completion.own_frame import own_frame
from pcfix.models.completion.unfold import INPUTS, LOCAL_INPUTS, TOKENS, UnfoldNet
from pcfix.training.batched import random_rotations, squared_to_nearest
from pcfix.training.complete.base import CompletionRecipe


class UnfoldBatch(NamedTuple):
    partial: Tensor  # (B, 512 or 2048, 3) in its own frame
    truth: Tensor  # (B, 4096, 3) along the same axes, but in radii of the shape
    scale: Tensor  # (B, 1, 1) the frame's unit, in those radii
    up_known: Tensor  # (B,)


class UnfoldRecipe(CompletionRecipe):
    defaults: ClassVar[dict[str, Any]] = {"steps": 29_600, "batch": 64, "learning_rate": 1.5e-3, "weight_decay": 0.1}
    defaults_on_cpu: ClassVar[dict[str, Any]] = {"batch": 8}
    defaults_to_fine_tune: ClassVar[dict[str, Any]] = {"learning_rate": 2e-4}
    options = frozenset({"up", "not_upright"})

    def draw(self, step: int, rng: np.random.Generator) -> UnfoldBatch:
        shapes = self.choose(rng)
        partial, whole = self.pairs(
            shapes, LOCAL_INPUTS if self.settings.network.get("local") else INPUTS, rng, stretch=0.12
        )
        rotations, radius = random_rotations(len(whole), self.device), whole.norm(dim=-1).amax(1)[:, None, None]
        partial, whole = partial @ rotations / radius, whole @ rotations / radius
        upright = [self.up is not None and self.settings.not_upright not in shape.folder.parts for shape in shapes]
        up_known = self.uploaded(np.array(upright) & (rng.random(len(shapes)) < 0.5))
        frame = own_frame(partial[:, :INPUTS], rotations[:, 2] if self.up is None else self.up @ rotations, up_known)
        flipped = torch.rand_like(frame.centre) < 0.2  # the longer tail is often a close call
        flipped[:, 0, 2] &= ~up_known
        frame = frame._replace(axes=torch.where(flipped, -frame.axes, frame.axes))
        return UnfoldBatch(frame.enter(partial), frame.enter(whole) * frame.scale, frame.scale, up_known)

    def losses(self, network: UnfoldNet, batch: UnfoldBatch) -> dict[str, Tensor]:
        with self.autocast():
            seeds, cloud, error = network(batch.partial, batch.up_known)
        seeds, cloud, truth = seeds * batch.scale, cloud * batch.scale, batch.truth
        accuracy, coverage = ((squared_to_nearest(*pair) + 1e-8).sqrt() for pair in ((cloud, truth), (truth, cloud)))
        from_seed = (cloud.unflatten(1, (TOKENS, -1)) - seeds.detach()[:, :, None]).norm(dim=-1)
        terms = {
            "seeds": transport(seeds, farthest_points(truth, TOKENS)),
            "accuracy": accuracy.mean(),
            # Plain Chamfer pays for a haze of stray guesses: soften far misses, and tie each point to its seed.
            "coverage": 0.1 * (coverage / 0.1).log1p().mean(),
            "strayed": (from_seed - 0.16).relu().mean(),
            "foreseen": (error * batch.scale[..., 0] - accuracy.detach()).abs().mean(),
        }
        weighted = [weight * term for weight, term in zip((4, 10, 15, 10, 1), terms.values(), strict=True)]
        return {"loss": torch.stack(weighted).sum()} | terms


def transport(seeds: Tensor, truth: Tensor) -> Tensor:
    """Earth mover's distance by Sinkhorn's iteration: it makes seeds cover hidden parts as densely as seen ones."""
    cost = (seeds[:, :, None] - truth[:, None]).square().sum(-1).add(1e-6).sqrt()
    with torch.no_grad():
        kernel, column = (-(cost + cost.square()) / 0.02).clamp_min(-60).exp(), torch.ones_like(cost[:, :1])
        for _ in range(25):
            row = 1 / (kernel * column).sum(2, keepdim=True)
            column = 1 / (kernel * row).sum(1, keepdim=True)
    return (kernel * row * column * cost).sum(1).mean()
