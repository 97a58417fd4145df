"""A recipe that learns a linear map in milliseconds, to test the loop by itself."""

from typing import ClassVar

import torch
from torch import nn

from pcfix.models.network import ARCHITECTURES, Network
from pcfix.training.recipe import RECIPES, Recipe


class ToyNet(Network):
    architecture, task = "toy", "toy"

    def __init__(self, width=32):
        super().__init__(width=width)
        self.layers = nn.Sequential(nn.Linear(32, width), nn.ReLU(), nn.Linear(width, 1))


class ToyRecipe(Recipe):
    defaults: ClassVar = {"steps": 40, "learning_rate": 0.06, "batch": 64, "validations": 4}

    def draw(self, step, rng):
        return torch.randn(self.settings.batch, 32, device=self.device) + rng.normal() * 0.1

    def losses(self, network, batch):
        return {"loss": (network.layers(batch)[:, 0] - batch[:, :4].sum(1)).square().mean()}

    def validate(self, network):
        return self.losses(network, torch.randn(256, 32, device=self.device))["loss"].item()


def register(set_item):
    set_item(ARCHITECTURES, "toy", f"{__name__}.ToyNet")
    set_item(RECIPES, "toy", {"toy": f"{__name__}.ToyRecipe"})
