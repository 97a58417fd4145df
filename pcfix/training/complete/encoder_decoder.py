"""The recipe of the four encoder-decoders."""

import math
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from pcfix.errors import UsageError
from pcfix.models.completion.encoder_decoder import POINTS, EncoderDecoder, upright
from pcfix.training.batched import Dice, chamfer, random_rotations
from pcfix.training.complete.base import CompletionRecipe, Pairs
from pcfix.training.settings import Settings

EPOCHS, EPOCHS_A_STAIR, STAIR = 200, 30, 0.707


class EncoderDecoderRecipe(CompletionRecipe):
    # 200 epochs of Completion3D's 28,974 shapes.
    defaults: ClassVar[dict[str, Any]] = {
        "steps": 181_000,
        "batch": 32,
        "learning_rate": 5e-4,
        "optimiser": "adam",
    }
    defaults_to_fine_tune: ClassVar[dict[str, Any]] = {"learning_rate": 1e-4}

    def __init__(self, settings: Settings, device: torch.device, rank: int = 0) -> None:
        if settings.batch < 2:
            raise UsageError(f"{settings.arch} normalises over the batch, so --batch must be at least 2")
        up = settings.up or settings.network.get("up")
        super().__init__(replace(settings, up=up, network=settings.network | {"up": up}), device, rank)

    def schedule(self, step: int, progress: float) -> float:
        return STAIR ** (progress * EPOCHS // EPOCHS_A_STAIR)

    def draw(self, step: int, rng: np.random.Generator) -> Pairs:
        partial, whole = self.pairs(self.choose(rng), self.settings.network.get("inputs", POINTS), rng)
        turn = random_rotations(len(whole), self.device) if self.up is None else turns_about(self.up, Dice(whole))
        return Pairs(partial @ turn, whole[:, step % 2 :: 2] @ turn)

    def losses(self, network: EncoderDecoder, batch: Pairs) -> dict[str, Tensor]:
        return {"loss": 100 * chamfer(network(batch.partial), batch.whole).mean()}


def turns_about(up: Tensor, dice: Dice) -> Tensor:
    """Rotations (B, 3, 3) about `up`, half of them mirrored in an upright plane."""
    angle, mirror = dice(0, math.tau).flatten(), dice(-1, 1).flatten().sign()
    about_z = torch.eye(3, device=up.device).repeat(dice.count, 1, 1)
    about_z[:, :2, :2] = torch.stack([angle.cos(), angle.sin(), -angle.sin() * mirror, angle.cos() * mirror], 1).view(
        -1, 2, 2
    )
    to_z = upright(up[None], torch.eye(3, device=up.device)[2])
    return to_z @ about_z @ to_z
