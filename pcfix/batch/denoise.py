"""Denoising as a batch job."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pcfix.batch.job import Product
from pcfix.denoising import Denoised, Denoiser
from pcfix.denoising.work import FEWEST_POINTS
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
        self.device = describe(self.denoiser.passes.device)
        self.group_points = self.denoiser.passes.batch_points // 3

    def __call__(self, clouds: Sequence[Cloud], advance: Callable[[float], None]) -> list[Product]:
        return [self._product(result) for result in self.denoiser.denoise_all(clouds, advance)]

    def _product(self, result: Denoised) -> Product:
        facts = result.summary()
        too_few = facts["too_few"] + facts["not_measured"] == facts["points"]
        notes = [f"written unchanged: denoising needs {FEWEST_POINTS} distinct points"] if too_few else []
        return Product(result.to_cloud(self.outliers, self.diagnostics), facts, notes)
