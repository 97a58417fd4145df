"""Runs a job on a file that is too large for memory: sample, blocks on disk, and the output in the input's order."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pcfix.atomic import check_target
from pcfix.batch.executors.base import Advance, Executor
from pcfix.batch.job import Outcome
from pcfix.batch.plan import Task
from pcfix.errors import PcfixError
from pcfix.formats import read_chunks, write
from pcfix.formats.sizes import Size
from pcfix.streaming.blocks import Block, Blocks, work_on_block
from pcfix.streaming.budget import Budget, Streaming, format_size
from pcfix.streaming.density import sample_density
from pcfix.streaming.job import Assembly, TiledJob
from pcfix.streaming.scratch import check_space, claimed, keep_only, naming, scratch_folder

log = logging.getLogger(__name__)

SCRATCH_A_POINT, SCRATCH_A_BYTE = 70, 2  # a block's results, and the finished chunks with their records and fields
CHANCE = 1.15  # blocks are sized from a sample, and the budget has this much in hand


def stream(
    task: Task, size: Size, options: Streaming, assembly: Assembly, executor: Executor, advance: Advance
) -> Outcome:
    check_target(task.target)
    budget, folder, seconds = options.budget, scratch_folder(task.target, options.scratch), dict[str, float]()
    chunks = read_chunks(task.source, columns=task.columns, chunk_bytes=budget.chunk_bytes)
    with claimed(folder):
        check_space(
            folder, size.points * SCRATCH_A_POINT + size.bytes * SCRATCH_A_BYTE, task.target, _output_size(task, size)
        )
        fingerprint = executor.ask(_fingerprint)
        with _timed(seconds, "bin"):
            density = sample_density(chunks, budget.largest_sample, assembly.fields)
            blocks = Blocks(chunks, density, budget, folder, fingerprint, options.least_halo)
        with _timed(seconds, assembly.stage):
            resumed = _finish(blocks.all, folder, budget, executor, advance)
        with _timed(seconds, "write"):
            finished = (assembly.finish(chunk, blocks.result(number)) for number, chunk in enumerate(chunks))
            notes = write(task.target, finished, task.output_format(), folder)
    facts, own_notes = assembly.summary(density.sample)
    facts |= {"blocks": len(blocks.all), "blocks_resumed": resumed, "stage_seconds": seconds}
    return Outcome(task, "done", facts, [*own_notes, *notes], seconds=sum(seconds.values()), input_notes=chunks.notes)


def _finish(blocks: list[Block], folder: Path, budget: Budget, executor: Executor, advance: Advance) -> int:
    """Returns how many blocks an earlier run had finished."""
    if (largest := max((block.points for block in blocks), default=0)) > CHANCE * budget.most_points:
        enough = format_size(budget.bound + budget.needed(largest - budget.most_points, 0))
        raise PcfixError(f"{largest:,} points crowd too closely to be split; try --max-memory '{enough}'")
    with naming(folder):
        finished = [block for block in blocks if block.tables()]
        waiting = [block for block in blocks if block not in finished]
        keep_only(folder, {block.result for block in finished} | {block.path for block in waiting})
    if finished:
        log.info("resuming: %d of %d blocks are finished", len(finished), len(blocks))
        advance(len(finished) / len(blocks))
    for block, result in executor.map(work_on_block, {block: 1 / len(blocks) for block in waiting}, advance):
        if isinstance(result, Exception):
            raise result
        block.finish(result)
    return len(finished)


def _fingerprint(job: TiledJob) -> str:
    return job.fingerprint


def _output_size(task: Task, size: Size) -> int:
    """A low guess where the format changes."""
    extension = task.target.suffix.lower()
    return task.size() if extension == task.source.suffix.lower() else size.points * (3 if extension == ".laz" else 20)


@contextmanager
def _timed(seconds: dict[str, float], stage: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    seconds[stage] = round(time.perf_counter() - start, 3)
