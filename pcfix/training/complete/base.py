"""What the completers' recipes share: pairs of a partial scan and its whole shape, and the validation figure."""

from collections import Counter
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pcfix.kernels.farthest import farthest_points
from pcfix.models.completion.base import CompletionNetwork, axis_vector
from pcfix.training.batched import chamfer
from pcfix.training.complete.shapes import SCAN_POINTS, Whole, load_shapes
from pcfix.training.complete.views import make_partial
from pcfix.training.recipe import Recipe
from pcfix.training.settings import Settings

HELD_OUT_PAIRS = {"cpu": 48}


class Pairs(NamedTuple):
    partial: Tensor  # (B, n, 3) in farthest-point order
    whole: Tensor  # (B, 4096, 3)


class CompletionRecipe(Recipe):
    options = frozenset({"up"})
    figure = "CD-L2 x 1e4"

    def __init__(self, settings: Settings, device: torch.device, rank: int = 0) -> None:
        super().__init__(settings, device, rank)
        self.shapes = load_shapes(settings)
        self.up = axis_vector(settings.up).to(device) if settings.up else None
        sizes = Counter(shape.folder for shape in self.shapes.training)
        weights = np.array([sizes[shape.folder] for shape in self.shapes.training]) ** -0.35  # helps rare categories
        self.chances = weights / weights.sum()

    def choose(self, rng: np.random.Generator) -> list[Whole]:
        return [self.shapes.training[i] for i in rng.choice(len(self.chances), self.settings.batch, p=self.chances)]

    def pairs(self, shapes: list[Whole], count: int, rng: np.random.Generator, stretch: float = 0.0) -> Pairs:
        """Each shape with one of its own scans, or else a new one, of `count` points. Each box's diagonal is 1."""
        whole = self.uploaded([shape.points for shape in shapes])
        factors = (stretch * torch.randn_like(whole[:, :1])).exp()
        factors /= (factors * (whole.amax(1, True) - whole.amin(1, True))).norm(dim=-1, keepdim=True)
        whole, partial = whole * factors, whole.new_empty(len(shapes), count, 3)
        if made := [i for i, shape in enumerate(shapes) if not shape.scans]:
            rows = self.uploaded(made)
            radius = whole[rows].norm(dim=-1, keepdim=True).amax(1, keepdim=True)
            partial[rows] = make_partial(whole[rows] / radius, count, self.up) * radius
        if scanned := [i for i, shape in enumerate(shapes) if shape.scans]:
            scans = [np.resize(shapes[i].scans[rng.integers(len(shapes[i].scans))], (SCAN_POINTS, 3)) for i in scanned]
            rows = self.uploaded(scanned)
            partial[rows] = farthest_points(self.uploaded(scans) * factors[rows], count)
        return Pairs(partial, whole)

    def validate(self, network: CompletionNetwork) -> float:
        errors = []
        for partial, whole in self.held_out:
            up = None if self.up is None else self.up.expand(len(whole), 3)
            errors.append(
                chamfer(network.predict(partial[:, : network.input_points], up, whole.shape[1]).points, whole)
            )
        return torch.cat(errors).mean().item() * 1e4

    @cached_property
    def held_out(self) -> list[Pairs]:
        """The same views for every validation: up to four of each held-out shape."""
        rng, shapes = np.random.default_rng(0), self.shapes.held_out
        chosen = np.tile(rng.permutation(len(shapes)), 4)[: HELD_OUT_PAIRS.get(self.device.type, 512)]
        batches = np.array_split(chosen, -(-len(chosen) // 16))
        return [self.pairs([shapes[i] for i in batch], SCAN_POINTS, rng) for batch in batches]
