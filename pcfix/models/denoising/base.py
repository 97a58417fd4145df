"""What the denoising job asks of a network."""

from typing import NamedTuple

from torch import Tensor

from pcfix.models.network import Network
from pcfix.models.pyramid import Pyramid


class Estimate(NamedTuple):
    move: Tensor  # (N, 3), from the noisy points
    noise: Tensor  # (N,) the noisy points' RMS distance from the surface
    outlier: Tensor  # (N,) logit


class DenoisingNetwork(Network):
    task = "denoise"

    def estimate(self, noisy: Pyramid, noise: Tensor | None, fast: bool) -> Estimate:
        """`noise` (N,) tells the points' RMS distance from the surface; 0 means unknown."""
        raise NotImplementedError
