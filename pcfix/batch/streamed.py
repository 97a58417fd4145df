"""Denoises files that are too large for memory: density, blocks on disk, and the output in the input's order."""

import logging
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from pcfix.atomic import check_target
from pcfix.batch.blocks import MEMBER, RESULT, Block, Blocks, denoise_block
from pcfix.batch.denoise import DenoiseJob, notes_on
from pcfix.batch.executors.base import Advance, Executor
from pcfix.batch.job import Outcome
from pcfix.batch.plan import Task
from pcfix.cloud import Cloud
from pcfix.denoising import Denoised, Status
from pcfix.errors import PcfixError
from pcfix.formats.chunked import Chunked
from pcfix.formats.chunks import write_chunks
from pcfix.streaming.budget import HALO_ROOM, Budget, Streaming, spelled
from pcfix.streaming.density import sample_density
from pcfix.streaming.scratch import check_space, claimed, keep_only, naming, scratch_folder

log = logging.getLogger(__name__)

SCRATCH_A_POINT = max(MEMBER.itemsize * HALO_ROOM, RESULT.itemsize)  # each block's file gives way to its result
CHANCE = 1.15  # blocks are sized from a sample, and the budget has this much in hand
SUMMARY_POINTS = 1_000_000  # medians and percentiles come from about so many


def stream(task: Task, chunks: Chunked, options: Streaming, workers: Executor, advance: Advance) -> Outcome:
    check_target(task.target)
    budget, folder, seconds = options.budget, scratch_folder(task.target, options.scratch), dict[str, float]()
    with claimed(folder):
        check_space(folder, int(chunks.count * SCRATCH_A_POINT), task.target, _output_size(task, chunks))
        fingerprint = workers.ask(_fingerprint)
        with _timed(seconds, "bin"):
            density = sample_density(chunks, budget.largest_sample)
            blocks = Blocks(chunks, density, budget, folder, fingerprint)
        with _timed(seconds, "denoise"):
            resumed = _finish(blocks.all, folder, budget, workers, advance)
        with _timed(seconds, "write"):
            tally = Tally(chunks.count // SUMMARY_POINTS + 1)

            def change(number: int, chunk: Cloud) -> Cloud:
                tally.add(number, result := blocks.denoised(number, chunk))
                return result.to_cloud(options.outliers, options.diagnostics)

            notes = write_chunks(task.target, chunks, change, task.output_format())
    facts = tally.summary(density.sample) | {
        "blocks": len(blocks.all),
        "blocks_resumed": resumed,
        "stage_seconds": seconds,
    }
    return Outcome(task, "done", facts, [*notes_on(facts), *notes], seconds=sum(seconds.values()))


def _finish(blocks: list[Block], folder: Path, budget: Budget, workers: Executor, advance: Advance) -> int:
    """Returns how many blocks an earlier run had finished."""
    if (largest := max((block.points for block in blocks), default=0)) > CHANCE * budget.most_points:
        enough = spelled(budget.bound + budget.needed(largest - budget.most_points, 0))
        raise PcfixError(f"{largest:,} points crowd too closely to be split; try --max-memory '{enough}'")
    with naming(folder):
        finished = [block for block in blocks if block.is_finished()]
        waiting = [block for block in blocks if block not in finished]
        keep_only(folder, {block.result for block in finished} | {block.path for block in waiting})
    if finished:
        log.info("resuming: %d of %d blocks are finished", len(finished), len(blocks))
        advance(len(finished) / len(blocks))
    for block, result in workers.map(denoise_block, {block: 1 / len(blocks) for block in waiting}, advance):
        if isinstance(result, Exception):
            raise result
        block.finish(result)
    return len(finished)


@dataclass
class Tally:
    """`Denoised.summary` over chunks. Counts and the largest move are exact."""

    stride: int
    samples: list[list[np.ndarray]] = field(default_factory=list)  # of each chunk
    counts: Counter[str] = field(default_factory=Counter)
    largest: float = 0

    def add(self, number: int, result: Denoised) -> None:
        if number < len(self.samples):  # every chunk comes by twice
            return
        by_status = np.bincount(result.status, minlength=len(Status))
        self.counts.update({status.name.lower(): int(by_status[status]) for status in Status})
        self.largest = max(self.largest, float(result.move.max()))
        self.samples.append([values[:: self.stride].copy() for values in (result.noise, result.move, result.status)])

    def summary(self, sample: Cloud) -> dict[str, Any]:
        noise, move, status = (np.concatenate(parts) for parts in zip(*self.samples, strict=True))
        sampled = Denoised(sample.points, noise, move, status, sample).summary()
        return sampled | dict(self.counts) | {"points": self.counts.total(), "move_max": self.largest}


def _fingerprint(job: DenoiseJob) -> str:
    return job.fingerprint


def _output_size(task: Task, chunks: Chunked) -> int:
    """A low guess where the format changes."""
    extension = task.target.suffix.lower()
    return task.size() if extension == task.source.suffix.lower() else chunks.count * (3 if extension == ".laz" else 20)


@contextmanager
def _timed(seconds: dict[str, float], stage: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    seconds[stage] = round(time.perf_counter() - start, 3)
