"""Denoising as a batch job."""

import functools
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pcfix import __version__
from pcfix.batch.job import Product
from pcfix.cloud import Cloud
from pcfix.denoising import Denoised, Denoiser
from pcfix.denoising.work import FEWEST_POINTS
from pcfix.kernels.devices import describe
from pcfix.models.network import Ability
from pcfix.models.registry import locate


@dataclass(frozen=True)
class Settings:
    """The Denoiser's options: all that a worker needs to build its own."""

    fast: bool = False
    noise: float | None = None
    max_move: float | None = None
    model: str | None = None
    surface_model: str | None = None
    device: str = "auto"


class DenoiseJob:
    def __init__(
        self, settings: Settings, outliers: str = "keep", diagnostics: bool = False, cpu_batch: int | None = None
    ) -> None:
        """`cpu_batch` bounds the points in a batch where those take main memory."""
        self.settings, self.outliers, self.diagnostics = settings, outliers, diagnostics
        self.denoiser = Denoiser(**vars(settings))
        if diagnostics:
            self.denoiser.network.require(Ability.NOISE_ESTIMATE, "--diagnostics")
        if outliers != "keep":
            self.denoiser.network.require(Ability.OUTLIERS, "--outliers")
        passes = self.denoiser.passes
        if cpu_batch and passes.device.type != "cuda":
            passes.batch_points = min(passes.batch_points, cpu_batch)
        self.device, self.group_points, self._batch = describe(passes.device), passes.batch_points // 3, cpu_batch

    @functools.cached_property
    def fingerprint(self) -> str:
        """Changes with anything that changes the results. Models count by their weights, not their names."""
        models = {"denoise": self.settings.model, "surface": self.settings.surface_model}
        digests = [hashlib.sha256(locate(model, task).read_bytes()).hexdigest() for task, model in models.items()]
        return f"{__version__} {replace(self.settings, model=None, surface_model=None)} {self._batch} {digests}"

    def __call__(self, clouds: Sequence[Cloud], advance: Callable[[float], None]) -> list[Product]:
        return [self._product(result) for result in self.denoiser.denoise_all(clouds, advance)]

    def _product(self, result: Denoised) -> Product:
        facts = result.summary()
        return Product(result.to_cloud(self.outliers, self.diagnostics), facts, notes_on(facts))


def notes_on(facts: dict[str, Any]) -> list[str]:
    too_few = facts["too_few"] + facts["not_measured"] == facts["points"]
    return [f"written unchanged: denoising needs {FEWEST_POINTS} distinct points"] if too_few else []
