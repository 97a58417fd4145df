"""Which files are done whole, which are streamed, and which are refused for their size."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from pcfix.batch.executors.base import Advance, ClusterError, Executor, scaled
from pcfix.batch.job import Outcome, failure
from pcfix.batch.plan import STREAM, Task
from pcfix.errors import PcfixError
from pcfix.formats import READABLE, check_writable
from pcfix.formats.chunked import Chunked, NotChunkableError
from pcfix.formats.chunks import CHUNKABLE, open_chunks
from pcfix.formats.sizes import estimated_points
from pcfix.streaming.budget import Budget, Streaming

MOST_POINTS = 2_000_000_000  # blocks number their rows in 32 bits, and the count of a text file is an estimate
MOST_POINTS_A_BYTE = 8  # LAZ of a regular grid


@dataclass(frozen=True)
class Routes:
    tasks: list[Task]
    streamed: dict[Task, Callable[[Executor, Advance], Outcome]] = field(default_factory=dict)
    refused: list[Outcome] = field(default_factory=list)

    def run(self, workers: Executor, advance: Advance) -> Iterator[Outcome]:
        sizes = {task: task.size() + 1 for task in self.tasks}
        total, whole = sum(sizes.values()), [task for task in self.tasks if task not in self.streamed]
        yield from workers.run(whole, scaled(advance, sum(sizes[task] for task in whole) / total))
        for task, stream in self.streamed.items():
            yield stream(workers, scaled(advance, sizes[task] / total))


def route(tasks: Sequence[Task], streaming: Streaming) -> Routes:
    routes = Routes([])
    for task in tasks:
        try:
            if chunks := _chunks_if_too_large(task, streaming.budget):
                routes.streamed[task] = partial(_stream, task, chunks, streaming)
            routes.tasks.append(task)
        except Exception as error:
            routes.refused.append(failure(task, error))
    return routes


def _stream(task: Task, chunks: Chunked, streaming: Streaming, workers: Executor, advance: Advance) -> Outcome:
    from pcfix.batch.streamed import stream  # refusals need not wait for torch

    try:
        return stream(task, chunks, streaming, workers, advance)
    except ClusterError:
        raise
    except Exception as error:
        return failure(task, error)


def _chunks_if_too_large(task: Task, budget: Budget) -> Chunked | None:
    size, extension = task.size(), task.source.suffix.lower()
    at_most = size * MOST_POINTS_A_BYTE if extension == ".laz" else size // 3
    if not size or extension not in READABLE or budget.needed(at_most, size) <= budget.bound:
        return None
    try:
        chunks = open_chunks(task.source, budget.chunk_bytes)
    except NotChunkableError as error:
        _check_fits(estimated_points(task.source), size, budget, str(error))
        return None
    if chunks.count > MOST_POINTS:
        raise PcfixError(f"it holds {chunks.count:,} points, and the limit is {MOST_POINTS:,}; split it first")
    if not chunks.count or budget.needed(chunks.count, chunks.size) <= budget.bound:
        return None
    output = check_writable(task.target, task.output_format())
    if task.target != STREAM and output in CHUNKABLE:
        return chunks
    _check_fits(chunks.count, chunks.size, budget, "standard output" if task.target == STREAM else f"{output} output")
    return None


def _check_fits(points: int, size: int, budget: Budget, obstacle: str) -> None:
    if excess := budget.excess(points, size):
        raise PcfixError(f"{excess}; {obstacle} cannot be streamed, as LAS, LAZ, binary PLY and text tables can")
