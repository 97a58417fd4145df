"""The recipe of the network behind `--fast`: that of the default denoiser, which is its teacher."""

from typing import Any, ClassVar

from pcfix.training.denoise.ascent import AscentRecipe


class LightRecipe(AscentRecipe):
    defaults: ClassVar[dict[str, Any]] = AscentRecipe.defaults | {
        "learning_rate": 4e-3,
        "weight_decay": 0.03,
        "generated": 100,
        "hard_cases": 0.42,
        "teacher": "ascent",
    }
    surface_weight = 1.0  # a small network cannot do all, and a smooth surface matters more than an even one
