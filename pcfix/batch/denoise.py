"""Denoising as a batch job."""

import functools
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pcfix import __version__
from pcfix.batch.job import Product
from pcfix.cloud import Cloud
from pcfix.denoising import Denoised, Denoiser, Status
from pcfix.denoising.work import FEWEST_POINTS
from pcfix.kernels.devices import describe
from pcfix.models.network import Ability
from pcfix.models.registry import locate
from pcfix.streaming.job import BlockResult, ChunkResult

SUMMARY_POINTS = 1_000_000  # a streamed file's medians and percentiles come from about so many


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

    def process_block(self, block: Cloud, advance: Callable[[float], None]) -> BlockResult:
        (result,) = self.denoiser.denoise_all([block], advance)
        values = {"points": result.points, "status": result.status}
        values |= {"noise": result.noise.astype(np.float32), "move": result.move.astype(np.float32)}
        return BlockResult(values, tolerance=result.input.tolerance)

    def _product(self, result: Denoised) -> Product:
        facts = result.summary()
        return Product(result.to_cloud(self.outliers, self.diagnostics), facts, notes_on(facts))


class DenoiseAssembly:
    """Puts a streamed file's results together. Counts and the largest move are exact; other figures are sampled."""

    stage = "denoise"
    fields: tuple[str, ...] = ("classification", "number_of_returns", "withheld", "key_point")

    def __init__(self, outliers: str, diagnostics: bool, points: int) -> None:
        self.outliers, self.diagnostics, self.stride = outliers, diagnostics, points // SUMMARY_POINTS + 1
        self.samples: list[list[np.ndarray]] = []
        self.counts, self.largest = np.zeros(len(Status), int), 0.0

    def finish(self, chunk: Cloud, result: ChunkResult) -> Cloud:
        denoised = Denoised(
            points=chunk.points.copy(),
            noise=np.full(len(chunk), np.nan, np.float32),
            move=np.zeros(len(chunk), np.float32),
            status=np.full(len(chunk), Status.NOT_MEASURED, np.uint8),
            input=replace(chunk, tolerance=result.tolerance),
        )
        for name, values in result.values.items():
            getattr(denoised, name)[result.rows] = values
        self.counts += np.bincount(denoised.status, minlength=len(Status))
        self.largest = max(self.largest, float(denoised.move.max()))
        self.samples.append([each[:: self.stride].copy() for each in (denoised.noise, denoised.move, denoised.status)])
        return denoised.to_cloud(self.outliers, self.diagnostics)

    def summary(self, sample: Cloud) -> tuple[dict[str, Any], list[str]]:
        noise, move, status = (np.concatenate(parts) for parts in zip(*self.samples, strict=True))
        facts = Denoised(sample.points, noise, move, status, sample).summary()
        facts |= {status.name.lower(): int(self.counts[status]) for status in Status}
        facts |= {"points": int(self.counts.sum()), "move_max": self.largest}
        return facts, notes_on(facts)


def notes_on(facts: dict[str, Any]) -> list[str]:
    too_few = facts["too_few"] + facts["not_measured"] == facts["points"]
    return [f"written unchanged: denoising needs {FEWEST_POINTS} distinct points"] if too_few else []
