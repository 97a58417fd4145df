"""Trains the surface-or-not model. The meshes supply objects; plants, ground and buildings are generated."""

import functools
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from pcfix.errors import FileError
from pcfix.kernels.packed import Packed
from pcfix.models.pyramid import Pyramid
from pcfix.simulation.shapes.primitives import IndexedMesh
from pcfix.training.batched import random_pyramid
from pcfix.training.files import FileGroup, find_files, is_held_out, load_split
from pcfix.training.reading import EXTENSIONS, read_shape
from pcfix.training.recipe import Recipe
from pcfix.training.settings import Settings
from pcfix.training.surface.examples import UNSURE, Example, random_example

USES = 2  # of each scene, on average: making one costs as much as learning from it
WINDOW = 600  # the latest scenes, from which batches are drawn
HELD_OUT_SCENES = 240


class SurfaceRecipe(Recipe):
    defaults: ClassVar[dict[str, Any]] = {
        "steps": 3600,
        "batch": 8,
        "learning_rate": 4e-3,
        "weight_decay": 0.03,
        "network": {"isolation": True},
    }

    def __init__(self, settings: Settings, device: torch.device, rank: int = 0) -> None:
        super().__init__(settings, device, rank)
        groups = [FileGroup(path, is_held_out(names)) for path, names in find_files(settings.data, EXTENSIONS).items()]
        split = load_split(groups, _read_mesh, settings)
        self.meshes = split.training
        rng = np.random.default_rng(0)
        self.held_out = [random_example(rng, split.held_out) for _ in range(HELD_OUT_SCENES)]
        self.scene = functools.lru_cache(WINDOW + 100)(self._scene)

    def _scene(self, number: int) -> Example:
        return random_example(np.random.default_rng([self.settings.seed, self.rank, number, 1]), self.meshes)

    def draw(self, step: int, rng: np.random.Generator) -> tuple[Pyramid, Tensor, Tensor]:
        latest = (step + 10) * self.settings.batch // USES
        numbers = rng.integers(max(0, latest - WINDOW), latest, self.settings.batch)
        return self._batch([self.scene(int(number)) for number in numbers])

    def _batch(self, scenes: Sequence[Example]) -> tuple[Pyramid, Tensor, Tensor]:
        cloud = Packed.of([self.uploaded(scene.points.astype(np.float32)) for scene in scenes])
        _, kinds, weights = (self.uploaded(np.concatenate(column)) for column in zip(*scenes, strict=True))
        return random_pyramid(cloud), kinds, weights

    def losses(self, network: Any, batch: tuple[Pyramid, Tensor, Tensor]) -> dict[str, Tensor]:
        pyramid, kinds, weights = batch
        logits = network(pyramid)
        loss = (F.cross_entropy(logits, kinds, ignore_index=UNSURE, reduction="none") * weights).mean()
        return {"loss": loss, "wrong": ((logits.argmax(1) != kinds) & (kinds != UNSURE)).float().mean()}

    @torch.no_grad()
    def validate(self, network: Any) -> float:
        batches = (self._batch(self.held_out[i : i + 8]) for i in range(0, len(self.held_out), 8))
        return float(np.mean([self.losses(network, batch)["loss"].item() for batch in batches]))


def _read_mesh(group: FileGroup) -> list[IndexedMesh]:
    shape = read_shape(group.truth, group.columns, fewest=1)
    if shape.triangles is None:
        raise FileError(group.truth, "it has no faces, and this task learns from meshes")
    return [(shape.points, shape.triangles)]
