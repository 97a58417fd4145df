"""Score matching, as Luo and Hu (ICCV 2021) train their denoiser."""

from dataclasses import replace
from typing import Any, ClassVar

import torch
from torch import Tensor

from pcfix.kernels.packed import gather
from pcfix.models.denoising.score import ScoreNet
from pcfix.training.batched import nearest, nearest_rows
from pcfix.training.denoise.base import DenoisingRecipe
from pcfix.training.sensor_noise import NoiseSample
from pcfix.training.settings import Settings

CLEAN_NEIGHBOURS, NOISY_NEIGHBOURS = 4, 8
DRAWS = 2


class ScoreRecipe(DenoisingRecipe):
    defaults: ClassVar[dict[str, Any]] = {
        "steps": 100_000,
        "batch": 32,
        "learning_rate": 4e-3,
        "weight_decay": 0.02,
        "patch": 1000,
        "noise": "gaussian",
    }
    defaults_on_cpu: ClassVar[dict[str, Any]] = {"batch": 4}
    defaults_to_fine_tune: ClassVar[dict[str, Any]] = {"learning_rate": 1e-3}
    figure = "score error"

    def __init__(self, settings: Settings, device: torch.device, rank: int = 0) -> None:
        if settings.unsupervised:  # means of noisy neighbours fall short of the surface, so its steps are longer
            settings = replace(settings, network={"step_size": 0.12} | settings.network)
        super().__init__(settings, device, rank)

    def losses(self, network: ScoreNet, batch: NoiseSample) -> dict[str, Tensor]:
        """Each point's score is asked at two of its neighbours, drawn at random.

        The paper's loss covers all 32, which has the same expectation but costs 16 times as much.
        """
        noisy, flat = batch.noisy, batch.noisy.flatten(0, 1)
        truth, count = (noisy, NOISY_NEIGHBOURS) if self.settings.unsupervised else (batch.clean, CLEAN_NEIGHBOURS)
        way = (nearest(noisy, truth, count).mean(2) - noisy).flatten(0, 1)
        around = nearest_rows(noisy, noisy, network.neighbourhood)
        asked = around.gather(1, torch.randint(around.shape[1], (len(flat), DRAWS), device=flat.device))
        features, unit = network.describe(noisy)
        unit = unit.repeat_interleave(noisy.shape[1])[:, None, None]
        score = network.score(network.condition(features.flatten(0, 1)), (gather(flat, asked) - flat[:, None]) / unit)
        error = (score - gather(way, asked) / unit).square().sum(-1)
        return {"loss": (error * ~gather(batch.far.flatten(), asked)).mean()}

    def validate(self, network: ScoreNet) -> float:
        return torch.stack([self.losses(network, sample)["loss"] for sample in self.held_out]).mean().item()
