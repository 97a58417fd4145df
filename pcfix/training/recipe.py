"""What the loop asks of a way to train, and the table of those ways."""

from importlib import import_module
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from pcfix.errors import UsageError
from pcfix.kernels.devices import product_dtype
from pcfix.kernels.transfer import to_device
from pcfix.models.network import Network, network_class
from pcfix.models.registry import locate
from pcfix.models.weights import read_network
from pcfix.training.settings import Settings

# Task, architecture, recipe. A task's default is its first architecture that reads all the options given.
RECIPES = {
    "denoise": {
        "ascent": "pcfix.training.denoise.ascent.AscentRecipe",
        "light": "pcfix.training.denoise.light.LightRecipe",
        "score": "pcfix.training.denoise.score.ScoreRecipe",
    },
    "complete": {
        "unfold": "pcfix.training.complete.unfold.UnfoldRecipe",
        **dict.fromkeys(
            ["pn-fc", "pn-tree", "2pn-fc", "2pn-tree"], "pcfix.training.complete.encoder_decoder.EncoderDecoderRecipe"
        ),
    },
    "surface": {"surface": "pcfix.training.surface.recipe.SurfaceRecipe"},
}

WARM_UP_STEPS, WARM_UP_SHARE = 150, 0.05


class Recipe:
    """The constructor reads the data and holds some out. `rank` tells the processes of one run apart."""

    defaults: ClassVar[dict[str, Any]] = {}  # of Settings; `steps` is the length of a run that names no bound
    defaults_on_cpu: ClassVar[dict[str, Any]] = {}
    defaults_to_fine_tune: ClassVar[dict[str, Any]] = {}
    options: ClassVar[frozenset[str]] = frozenset()  # those of settings.RECIPE_OPTIONS that it reads
    figure: ClassVar[str] = "loss"  # what `validate` measures

    def __init__(self, settings: Settings, device: torch.device, rank: int = 0) -> None:
        self.settings, self.device, self.rank = settings, device, rank

    def make_network(self) -> Network:
        """The network to train, in float32. The loop trains the parameters that require a gradient."""
        try:
            network = network_class(self.settings.arch)(**self.settings.network)
            if self.settings.start:
                start = read_network(locate(self.settings.start, self.settings.task))
                network.load_state_dict(start.state_dict(), strict=False)  # its settings may add or drop a stage
        except UsageError:
            raise
        except (RuntimeError, TypeError, ValueError) as error:
            raise UsageError(f"the network settings {self.settings.network} do not fit {self.settings.arch}") from error
        return network

    def draw(self, step: int, rng: np.random.Generator) -> Any:
        """A batch. `rng` and torch's own generators are seeded for each step and process, so that runs repeat."""
        raise NotImplementedError

    def losses(self, network: Any, batch: Any) -> dict[str, Tensor]:
        """Scalars. The one named "loss" is minimised; the others are only logged."""
        raise NotImplementedError

    def validate(self, network: Any) -> float:
        """The error on held-out data; lower is better. torch's generators are seeded alike for every call."""
        raise NotImplementedError

    def schedule(self, step: int, progress: float) -> float:
        """The share of the peak learning rate: a short rise, a plateau, and a fall over the last three quarters."""
        return min(max((step + 1) / WARM_UP_STEPS, progress / WARM_UP_SHARE), 1, (1 - progress) / 0.75 + 0.004)

    def uploaded(self, values: ArrayLike) -> Tensor:
        """`values` on the device. A plain copy, or indexing with a list, would wait for a GPU's queued work."""
        return to_device(torch.from_numpy(np.asarray(values)), self.device)

    def autocast(self) -> torch.autocast:
        """Training multiplies in bfloat16 where the hardware does so natively. Validation stays in float32."""
        enabled = torch.is_grad_enabled() and product_dtype(self.device) == torch.bfloat16
        return torch.autocast(self.device.type, torch.bfloat16, enabled)


def architectures(task: str) -> list[str]:
    if task not in RECIPES:
        raise UsageError(f"there is no task {task!r} to train; choose from {', '.join(RECIPES)}")
    return list(RECIPES[task])


def recipe_class(task: str, architecture: str) -> type[Recipe]:
    if architecture not in architectures(task):
        raise UsageError(f"{architecture!r} is no architecture to {task} with; choose from {', '.join(RECIPES[task])}")
    module, _, name = RECIPES[task][architecture].rpartition(".")
    return getattr(import_module(module), name)
