"""Denoising as a batch job."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pcfix.batch.job import Product
from pcfix.denoising import Denoiser
from pcfix.formats import Cloud
from pcfix.kernels.devices import describe
from pcfix.models.network import Ability


@dataclass
class DenoiseJob:
    denoiser: Denoiser
    outliers: str = "keep"
    diagnostics: bool = False

    def __post_init__(self) -> None:
        if self.diagnostics:
            self.denoiser.network.require(Ability.NOISE_ESTIMATE, "--diagnostics")
        if self.outliers != "keep":
            self.denoiser.network.require(Ability.OUTLIERS, "--outliers")
        self.device, self.group_points = describe(self.denoiser.network.device), self.denoiser.group_points

    def __call__(self, clouds: Sequence[Cloud], advance: Callable[[float], None]) -> list[Product]:
        results = self.denoiser.denoise_all(clouds, advance)
        return [Product(result.to_cloud(self.outliers, self.diagnostics), result.summary()) for result in results]
