"""Denoising as a batch job."""

import functools
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pcfix import __version__
from pcfix.batch.job import Product
from pcfix.cloud import Cloud
from pcfix.cloud.fields import NORMALS
from pcfix.denoising import Denoised, Denoiser, DenoisingOptions, Status, classes
from pcfix.denoising.prepare import refusal
from pcfix.denoising.settings import TUNING
from pcfix.errors import PcfixError
from pcfix.kernels.devices import describe
from pcfix.kernels.threads import thread_count
from pcfix.models.network import Ability
from pcfix.models.registry import locate
from pcfix.streaming.job import BlockResult, ChunkResult

SUMMARY_POINTS = 1_000_000  # a streamed file's medians and percentiles come from about so many
ROW_VALUES = ("points", "status", "noise", "move", "outlier_chance", "above_surface")  # of Denoised


class DenoiseJob:
    def __init__(
        self, options: DenoisingOptions, outliers: str = "keep", diagnostics: bool = False, cpu_batch: int | None = None
    ) -> None:
        """`cpu_batch` bounds the points in a batch where those take main memory."""
        self.options, self.outliers, self.diagnostics = options, outliers, diagnostics
        self.denoiser = Denoiser(**vars(options))
        if diagnostics and (network := self.denoiser.predictor.denoiser):
            network.require(Ability.NOISE_ESTIMATE, "--diagnostics")
        inference = self.denoiser.predictor.inference
        if cpu_batch and inference.device.type != "cuda":
            inference.batch_points = min(inference.batch_points, cpu_batch)
        self.device, self.group_points, self._batch = describe(inference.device), inference.batch_points // 3, cpu_batch

    @property
    def leaves_cores_free(self) -> bool:
        return self.denoiser.predictor.inference.device.type == "cuda" and thread_count() > 1

    @functools.cached_property
    def fingerprint(self) -> str:
        """Changes with anything that changes the results. Models count by their weights, not their names."""
        models = {"denoise": self.options.model, "surface": self.options.surface_model}
        digests = [hashlib.sha256(locate(model, task).read_bytes()).hexdigest() for task, model in models.items()]
        return f"{__version__} {replace(self.options, model=None, surface_model=None)} {self._batch} {digests}"

    def __call__(self, clouds: Sequence[Cloud], advance: Callable[[float], None]) -> list[Product | PcfixError]:
        errors = [refusal(cloud, self.options) for cloud in clouds]
        accepted = [cloud for cloud, error in zip(clouds, errors, strict=True) if not error]
        results = iter(self.denoiser.denoise_all(accepted, advance))
        return [error or self._product(next(results)) for error in errors]

    def process_block(self, block: Cloud, advance: Callable[[float], None]) -> BlockResult:
        (result,) = self.denoiser.denoise_all([block], advance)
        values = {name: getattr(result, name) for name in ROW_VALUES}
        if result.normals is not None:
            values["normals"] = result.normals
        return BlockResult(values, tolerance=result.input.tolerance)

    def _product(self, result: Denoised) -> Product:
        facts = result.summary()
        return Product(result.to_cloud(self.outliers, self.diagnostics), facts, notes_on(facts))


class DenoiseAssembly:
    """Puts a streamed file's results together. Counts and the largest move are exact; other figures are sampled."""

    stage = "denoise"
    fields: tuple[str, ...] = (*classes.FIELDS, *NORMALS)

    def __init__(self, outliers: str, diagnostics: bool, normals: str, points: int) -> None:
        self.normals = normals
        self.outliers, self.diagnostics, self.stride = outliers, diagnostics, points // SUMMARY_POINTS + 1
        self.samples: list[list[np.ndarray]] = []
        self.counts, self.largest = np.zeros(len(Status), int), 0.0

    def finish(self, chunk: Cloud, result: ChunkResult) -> Cloud:
        status = np.full(len(chunk), Status.NOT_MEASURED, np.uint8)
        denoised = Denoised.unchanged(replace(chunk, tolerance=result.tolerance), status, self.normals)
        for name, values in result.values.items():
            getattr(denoised, name)[result.rows] = values
        self.counts += np.bincount(denoised.status, minlength=len(Status))
        self.largest = max(self.largest, float(denoised.move.max()))
        self.samples.append([each[:: self.stride].copy() for each in (denoised.noise, denoised.move, denoised.status)])
        return denoised.to_cloud(self.outliers, self.diagnostics)

    def summary(self, sample: Cloud) -> tuple[dict[str, Any], list[str]]:
        noise, move, status = (np.concatenate(parts) for parts in zip(*self.samples, strict=True))
        facts = replace(Denoised.unchanged(sample, status, "keep"), noise=noise, move=move).summary()
        facts |= {status.name.lower(): int(self.counts[status]) for status in Status}
        facts |= {"points": int(self.counts.sum()), "move_max": self.largest}
        return facts, notes_on(facts)


def notes_on(facts: dict[str, Any]) -> list[str]:
    too_few = facts["too_few"] + facts["not_measured"] == facts["points"]
    return [f"written unchanged: denoising needs {TUNING.fewest_points} distinct points"] if too_few else []
