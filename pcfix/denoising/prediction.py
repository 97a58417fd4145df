"""What the two networks say about each point."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pcfix.denoising.settings import TUNING, DenoisingOptions
from pcfix.inference.progress import Progress
from pcfix.inference.tiled import Query, TiledInference
from pcfix.kernels.devices import choose_device
from pcfix.kernels.edge import measure_edges
from pcfix.kernels.neighbourhoods import moments
from pcfix.kernels.threads import meanwhile
from pcfix.models.denoising.ascent import LightNet
from pcfix.models.denoising.base import DenoisingNetwork
from pcfix.models.denoising.descriptors import principal_shape
from pcfix.models.network import Ability
from pcfix.models.pyramid import Pyramid
from pcfix.models.weights import load_network

FAST_MODEL = "light"


class Prediction(NamedTuple):
    """Distances are in the cloud's unit."""

    kinds: np.ndarray  # (N, len(Kind)) the surface model's chances
    move: np.ndarray  # (N, 3) the way to the surface
    noise: np.ndarray  # (N,) the RMS distance from it, as the denoiser estimates it here
    outlier: np.ndarray  # (N,) the denoiser's chance of an outlier
    scale: np.ndarray  # (N,) the RMS distance to the 16 nearest
    normal: np.ndarray  # (N, 3) of the denoised surface, of either sign; zero where it was not fitted


class Predictor:
    """The surface model and the denoiser, on one device. Where no point may move, there is no denoiser."""

    def __init__(self, options: DenoisingOptions, batch_points: int | None) -> None:
        self.options, self.inference = options, TiledInference(choose_device(options.device), batch_points)
        self.classifier = load_network(options.surface_model, "surface", self.inference.device)
        self.denoiser: DenoisingNetwork | None = None
        if options.max_move != 0:
            model = FAST_MODEL if options.fast and options.model is None else options.model
            denoiser = load_network(model, "denoise", self.inference.device)
            assert isinstance(denoiser, DenoisingNetwork)
            if options.fast:
                denoiser.require(Ability.FEWER_STEPS, "--fast")
            if options.noise is not None:
                denoiser.require(Ability.NOISE_HINT, "--noise")
            self.denoiser = denoiser

    @property
    def estimates_noise(self) -> bool:
        return self.denoiser is not None and Ability.NOISE_ESTIMATE in self.denoiser.abilities

    @property
    def takes_a_hint(self) -> bool:
        """Whether the denoiser can be told a level, and the user has not told it one."""
        return self.denoiser is not None and Ability.NOISE_HINT in self.denoiser.abilities and not self.options.noise

    def predict(self, queries: Sequence[Query], progress: Progress, noise: float | None) -> list[Prediction]:
        """`noise` tells the denoiser the level."""
        outputs = self.inference.run(queries, partial(self._forward, noise=noise), progress)
        return [Prediction(*arrays) for arrays in outputs]

    def classify(self, queries: Sequence[Query]) -> list[np.ndarray]:
        """Only `Prediction.kinds`, which takes a fraction of the time."""
        outputs = self.inference.run(queries, lambda pyramid, unit: [self._kinds(pyramid)], lambda points: None)
        return [kinds for (kinds,) in outputs]

    def _kinds(self, pyramid: Pyramid) -> Tensor:
        return self.classifier(pyramid).T.softmax(0).nan_to_num_(0).T

    def _forward(self, pyramid: Pyramid, unit: Tensor, noise: float | None) -> list[Tensor]:
        classify, scale = partial(self._kinds, pyramid), pyramid.scale * unit
        if self.denoiser is None:
            nowhere = torch.zeros_like(pyramid.points[0])
            return [classify(), nowhere, 0 * scale, 0 * scale, scale, nowhere]
        hint = None if noise is None else min(noise, 1e30) / unit
        # Much of the classifier runs on one core, and only the light network leaves the memory to overlap it.
        overlaps = isinstance(self.denoiser, LightNet) and unit.is_cpu
        with meanwhile(classify) if overlaps else nullcontext(classify) as result:
            move, level, outlier = self.denoiser.estimate(pyramid, hint, self.options.fast)
            kinds = result()
        move, level = move.nan_to_num(0, 0, 0), level.nan_to_num(0, 0, 0)
        normal = _normals(pyramid, move, level)
        return [kinds, move * unit[:, None], level * unit, outlier.sigmoid().nan_to_num_(0), scale, normal]


def _normals(pyramid: Pyramid, move: Tensor, level: Tensor) -> Tensor:
    """Under fine noise a point's neighbours stay the same, and the plane through them needs no new search."""
    moved = pyramid.points[0] + move
    if pyramid.scale.is_cpu and (level < 2 * TUNING.fine_noise * pyramid.scale).float().mean() < TUNING.smoothest:
        return torch.zeros_like(moved)
    edges = measure_edges(moved, moved, pyramid.around[0].rows, pyramid.scale)
    normal, _, area, _ = principal_shape(moments(edges.geometry)[1])
    is_plane = area > (TUNING.narrowest_plane / (1 + TUNING.narrowest_plane**2)) ** 2
    return (normal * (is_plane / (normal.square().sum(0).sqrt() + 1e-12))).T
