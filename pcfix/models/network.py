"""What every architecture declares."""

from enum import Enum
from importlib import import_module
from typing import Any, ClassVar

import torch
from torch import nn

from pcfix.errors import UsageError
from pcfix.models.linear import Linear

# The name in a weights file, and the class. Only the one in use is imported.
ARCHITECTURES = {
    "ascent": "pcfix.models.denoising.ascent.AscentNet",
    "light": "pcfix.models.denoising.ascent.LightNet",
    "surface": "pcfix.models.denoising.surface.SurfaceNet",
    "unfold": "pcfix.models.completion.unfold.UnfoldNet",
    "score": "pcfix.models.denoising.score.ScoreNet",
    "pn-fc": "pcfix.models.completion.encoder_decoder.PnFc",
    "pn-tree": "pcfix.models.completion.encoder_decoder.PnTree",
    "2pn-fc": "pcfix.models.completion.encoder_decoder.TwoPnFc",
    "2pn-tree": "pcfix.models.completion.encoder_decoder.TwoPnTree",
}


class Ability(Enum):
    """What only some architectures can do. Each value completes "needs a model that can"."""

    NOISE_ESTIMATE = "estimate the noise"
    NOISE_HINT = "be told the noise level"
    OUTLIERS = "find outliers"
    FEWER_STEPS = "run fewer steps"
    ANY_POSE = "work in any pose"
    ANY_COUNT = "give any number of points"
    UP_HINT = "be told which way is up"
    EXPECTED_ERROR = "say how far off each point may be"


class Network(nn.Module):
    """`settings` are the constructor's arguments. They are stored with the weights, so they must fit in JSON."""

    architecture: ClassVar[str]
    task: ClassVar[str]
    abilities: ClassVar[frozenset[Ability]] = frozenset()

    def __init__(self, **settings: Any) -> None:
        super().__init__()
        self.settings = settings

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def require(self, ability: Ability, option: str) -> None:
        """Raises UsageError, naming the command's `option`, unless this architecture has the ability."""
        if ability not in self.abilities:
            raise UsageError(f"{option} needs a model that can {ability.value}, and {self.architecture!r} cannot")

    def ready_for(self, device: torch.device) -> None:
        """Moves to `device` and freezes the weights for inference, in int16 where that is faster."""
        self.to(device).eval().requires_grad_(False)
        for module in self.modules():
            if isinstance(module, Linear):
                module.pack()


def network_class(architecture: str) -> type[Network]:
    """Imports the class of one of ARCHITECTURES."""
    module, _, name = ARCHITECTURES[architecture].rpartition(".")
    return getattr(import_module(module), name)
