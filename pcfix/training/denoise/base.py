"""What the denoisers' recipes share: their data."""

from functools import cached_property

import numpy as np
import torch

from pcfix.errors import UsageError
from pcfix.simulation.shapes.primitives import generate
from pcfix.simulation.shapes.thin_walls import THIN_WALLS
from pcfix.training.denoise.patches import PatchPool, cut_patches, make_sample, simulated_patch
from pcfix.training.denoise.sources import FEWEST_POINTS, MeshSource, load_sources
from pcfix.training.recipe import Recipe
from pcfix.training.sensor_noise import NoiseSample
from pcfix.training.settings import Settings

HELD_OUT_PATCHES = 24


class DenoisingRecipe(Recipe):
    options = frozenset({"noise", "patch", "unsupervised"})

    def __init__(self, settings: Settings, device: torch.device, rank: int = 0) -> None:
        super().__init__(settings, device, rank)
        if (settings.patch or 0) < FEWEST_POINTS:
            raise UsageError(f"patch must be at least {FEWEST_POINTS} points")
        self.sources = load_sources(settings)
        self.sources.extend(generate(THIN_WALLS, settings.generated or 0), settings.held_out, MeshSource._make)
        self.pool = PatchPool(self.sources.training, settings, rank)

    def draw(self, step: int, rng: np.random.Generator) -> NoiseSample:
        return make_sample(self.pool.draw(step, rng), self.settings.noise, self.device)

    @cached_property
    def held_out(self) -> list[NoiseSample]:
        """The same patches and noise for every validation: up to four from each held-out source, and simulated ones."""
        rng, sources = np.random.default_rng(0), self.sources.held_out
        chosen = np.tile(rng.permutation(len(sources)), 4)[:HELD_OUT_PATCHES]
        with torch.random.fork_rng(devices=[self.device] if self.device.type == "cuda" else []):
            cuts = [cut_patches(sources[number], self.settings, 1, rng) for number in chosen]
            if self.settings.hard_cases:
                cuts += [[simulated_patch(self.settings, rng)] for _ in range(2 * len(cuts))]
            return [make_sample(cut, self.settings.noise, self.device) for cut in cuts]
