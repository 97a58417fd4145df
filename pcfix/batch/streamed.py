"""Runs a job on files that are too large for memory: sample, blocks on disk, and the output in the input's order.

Where a GPU or other processes compute the blocks, this thread meanwhile bins the next file and writes what is finished.
"""

import logging
import time
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from pcfix.atomic import check_target
from pcfix.batch.block_work import BlockWork
from pcfix.batch.executors.base import Advance, ClusterError, Executor
from pcfix.batch.job import Outcome, failure
from pcfix.batch.plan import Task
from pcfix.cloud import Cloud
from pcfix.errors import FileError, PcfixError
from pcfix.formats import read_chunks, write
from pcfix.formats.sizes import Size
from pcfix.streaming.blocks import Block, Blocks
from pcfix.streaming.budget import Budget, Streaming, format_size
from pcfix.streaming.density import sample_density
from pcfix.streaming.job import Assembly
from pcfix.streaming.scratch import check_space, claimed, keep_only, naming, scratch_folder

log = logging.getLogger(__name__)

SCRATCH_A_POINT, SCRATCH_A_BYTE = 70, 2  # a block's results, and the finished chunks with their records and fields
CHANCE = 1.15  # blocks are sized from a sample, and the budget has this much in hand


class LargeFile(NamedTuple):
    task: Task
    size: Size
    assembly: Assembly
    advance: Advance


class Streamer:
    """At most two files are under way: one is computed while the other is binned or written."""

    def __init__(self, options: Streaming, executor: Executor) -> None:
        self.options, self.executor, self.lane = options, executor, ThreadPoolExecutor(1)

    @cached_property
    def fingerprint(self) -> str:
        return self.executor.ask(attrgetter("fingerprint"))

    @cached_property
    def overlaps(self) -> bool:
        """On the CPU the blocks take all the cores and all the memory, and Ctrl-C must not wait for a batch."""
        return not self.executor.is_local or self.executor.ask(attrgetter("leaves_cores_free"))

    def run(self, files: Iterable[LargeFile]) -> Iterator[Outcome]:
        begun: deque[tuple[LargeFile, Generator[Outcome | None, None, None]]] = deque()
        with self.lane, ExitStack() as cleanup:
            for file in files:
                while begun and not (len(begun) == 1 and self.overlaps and self._has_room(begun[0][0], file)):
                    yield from filter(None, begun.popleft()[1])
                cleanup.callback((stages := self._stages(file)).close)
                if failed := next(stages):
                    yield failed
                else:
                    begun.append((file, stages))
            for _, stages in begun:
                yield from filter(None, stages)

    def _stages(self, file: LargeFile) -> Generator[Outcome | None, None, None]:
        """Yields None once the file is binned and its blocks are begun, and in the end its outcome."""
        try:
            outcome = yield from self._stream(file)
        except ClusterError:
            raise
        except Exception as error:
            outcome = failure(file.task, error)
        yield outcome

    def _stream(self, file: LargeFile) -> Generator[None, None, Outcome]:
        (task, _, assembly, advance), budget = file, self.options.budget
        check_target(task.target)
        chunks = read_chunks(task.source, columns=task.columns, chunk_bytes=budget.chunk_bytes)
        with claimed(folder := scratch_folder(task.target, self.options.scratch)):
            self._check_space(file)
            fingerprint, lane, start = self.fingerprint, self.lane if self.overlaps else None, time.perf_counter()
            density = sample_density(chunks, budget.largest_sample, assembly.fields)
            blocks = Blocks(chunks, density, budget, folder, fingerprint, self.options.least_halo)
            binning, waiting = time.perf_counter() - start, _unfinished(blocks.in_order_of_need(), folder, budget)
            if resumed := len(blocks.all) - len(waiting):
                log.info("resuming: %d of %d blocks are finished", resumed, len(blocks.all))
                advance(resumed / len(blocks.all))

            def finished() -> Iterator[Cloud]:
                for number, chunk in enumerate(chunks):
                    work.wait_for(blocks.holding(number))
                    yield assembly.finish(chunk, blocks.result(number))

            with BlockWork({block: 1 / len(blocks.all) for block in waiting}, self.executor, advance, lane) as work:
                yield None
                start = time.perf_counter()
                notes = write(task.target, finished(), task.output_format(), folder)
                writing = time.perf_counter() - start - work.seconds_waited
        seconds = {"bin": round(binning, 3), assembly.stage: round(work.seconds, 3), "write": round(writing, 3)}
        facts, own_notes = assembly.summary(density.sample)
        facts |= {"blocks": len(blocks.all), "blocks_resumed": resumed, "stage_seconds": seconds}
        notes = [*own_notes, *notes]
        return Outcome(task, "done", facts, notes, seconds=sum(seconds.values()), input_notes=chunks.notes)

    def _check_space(self, *files: LargeFile) -> None:
        """On the disks of the first, whose scratch folder exists."""
        target = files[0].task.target
        scratch = sum(file.size.points * SCRATCH_A_POINT + file.size.bytes * SCRATCH_A_BYTE for file in files)
        output = sum(_output_size(file.task, file.size) for file in files)
        check_space(scratch_folder(target, self.options.scratch), scratch, target, output)

    def _has_room(self, *files: LargeFile) -> bool:
        try:
            self._check_space(*files)
        except FileError:
            return False
        return True


def _unfinished(blocks: list[Block], folder: Path, budget: Budget) -> list[Block]:
    """The blocks that no earlier run has finished. Whatever else that run left is removed."""
    if (largest := max((block.points for block in blocks), default=0)) > CHANCE * budget.most_points:
        enough = format_size(budget.bound + budget.needed(largest - budget.most_points, 0))
        raise PcfixError(f"{largest:,} points crowd too closely to be split; try --max-memory '{enough}'")
    with naming(folder):
        finished = [block for block in blocks if block.tables()]
        waiting = [block for block in blocks if block not in finished]
        keep_only(folder, {block.result for block in finished} | {block.path for block in waiting})
    return waiting


def _output_size(task: Task, size: Size) -> int:
    """A low guess where the format changes."""
    extension = task.target.suffix.lower()
    return task.size() if extension == task.source.suffix.lower() else size.points * (3 if extension == ".laz" else 20)
