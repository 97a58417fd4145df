"""Which files are done whole, which are streamed, and which are refused for their size."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from pcfix.batch.convert import convert_in_chunks
from pcfix.batch.executors.base import Advance, Executor, scaled
from pcfix.batch.job import Outcome, failure
from pcfix.batch.plan import STREAM, Task
from pcfix.errors import PcfixError
from pcfix.formats import READABLE, check_writable
from pcfix.formats.registry import FORMATS
from pcfix.formats.sizes import Size, size_of
from pcfix.streaming.budget import Budget, Streaming

MOST_POINTS = 2_000_000_000  # blocks number their rows in 32 bits, and the count of a text file is an estimate
MOST_POINTS_A_BYTE = 8  # LAZ of a regular grid


@dataclass(frozen=True)
class Routes:
    """The tasks that will be done, and how."""

    tasks: list[Task]
    streaming: Streaming | None = None
    streamed: dict[Task, Size] = field(default_factory=dict)
    refused: list[Outcome] = field(default_factory=list)

    def run(self, executor: Executor, advance: Advance) -> Iterator[Outcome]:
        sizes = {task: task.size() + 1 for task in self.tasks}
        total, whole = sum(sizes.values()), [task for task in self.tasks if task not in self.streamed]
        yield from executor.run(whole, scaled(advance, sum(sizes[task] for task in whole) / total))
        if self.streaming and self.streamed:
            advances = {task: scaled(advance, sizes[task] / total) for task in self.streamed}
            yield from self._stream(self.streaming, executor, advances)

    def _stream(self, streaming: Streaming, executor: Executor, advances: dict[Task, Advance]) -> Iterator[Outcome]:
        if not (assembly := streaming.assembly):
            return (_convert(task, streaming.budget, advances[task]) for task in self.streamed)
        from pcfix.batch.streamed import LargeFile, Streamer  # only blocks pay for numba

        files = (LargeFile(task, size, assembly(size.points), advances[task]) for task, size in self.streamed.items())
        return Streamer(streaming, executor).run(files)


def route(tasks: Sequence[Task], streaming: Streaming) -> Routes:
    routes = Routes([], streaming)
    for task in tasks:
        try:
            if size := _size_if_streamed(task, streaming):
                routes.streamed[task] = size
            routes.tasks.append(task)
        except Exception as error:
            routes.refused.append(failure(task, error))
    return routes


def _convert(task: Task, budget: Budget, advance: Advance) -> Outcome:
    try:
        outcome = convert_in_chunks(task, budget.chunk_bytes)
        advance(1)
        return outcome
    except Exception as error:
        return failure(task, error)


def _size_if_streamed(task: Task, streaming: Streaming) -> Size | None:
    """None for a file that is done whole. Raises PcfixError for one that can be done neither way."""
    budget, on_disk, extension = streaming.budget, task.size(), task.source.suffix.lower()
    at_most = on_disk * MOST_POINTS_A_BYTE if extension == ".laz" else on_disk // 3
    if not on_disk or extension not in READABLE or budget.needed(at_most, on_disk) <= budget.bound:
        return None
    size, output = size_of(task.source), check_writable(task.target, task.output_format())
    if budget.needed(size.points, size.bytes) <= budget.bound:
        return None
    obstacle = "standard output" if task.target == STREAM else None if FORMATS[output].in_chunks else f"{output} output"
    if obstacle := size.why_whole or obstacle:
        _check_fits(size.points, size.bytes, budget, obstacle)
        return None
    if size.points > MOST_POINTS and streaming.assembly:
        raise PcfixError(f"it holds {size.points:,} points, and the limit is {MOST_POINTS:,}; split it first")
    return size


def _check_fits(points: int, size: int, budget: Budget, obstacle: str) -> None:
    if excess := budget.excess(points, size):
        raise PcfixError(f"{excess}; {obstacle} cannot be streamed, as LAS, LAZ, binary PLY and text tables can")
