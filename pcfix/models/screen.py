"""A small classifier that tells a single object from an object on a floor, and both from a scene."""

from enum import IntEnum

import torch
from torch import Tensor, nn

from pcfix.models.network import Network

PROBES, TRAITS, WIDTH = 256, 41, 64


class Sight(IntEnum):
    OBJECT, SUPPORTED, GROUP, ROOM, OUTDOORS = range(5)


class Screen(Network):
    architecture = task = "screen"
    usual: Tensor
    spread: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("usual", torch.zeros(TRAITS))
        self.register_buffer("spread", torch.ones(TRAITS))
        self.each = nn.Sequential(nn.Linear(TRAITS, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU())
        self.whole = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, len(Sight)))

    def forward(self, traits: Tensor) -> Tensor:
        """(B, probes, TRAITS) to a logit for each Sight, (B, 5). Clamping keeps the unfamiliar from deciding alone."""
        return self.whole(self.each(((traits - self.usual) / self.spread).clamp(-4, 4)).mean(1))
