"""Runs a job over files. The next group is read, and the last one written, while this one is computed."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace

from pcfix import formats
from pcfix.atomic import check_target
from pcfix.batch.job import Job, Outcome, Product, failure
from pcfix.batch.plan import STREAM, Task
from pcfix.cloud import Cloud
from pcfix.errors import PcfixError

LARGEST_READ_AHEAD = 128 << 20  # bytes; larger files are held one at a time
MOST_FILES_IN_GROUP = 256


@dataclass
class Item:
    """A file on its way. After a failure it holds neither cloud nor product."""

    outcome: Outcome
    cloud: Cloud | None = None
    product: Product | None = None

    def fail(self, error: Exception) -> None:
        self.outcome = replace(
            failure(self.outcome.task, error), seconds=self.outcome.seconds, input_notes=self.outcome.input_notes
        )
        self.cloud = self.product = None


def run(tasks: Sequence[Task], job: Job, advance: Callable[[float], None]) -> Iterator[Outcome]:
    """Yields outcomes in the tasks' order. `advance` is told each further share of all the work done."""
    waiting, total = deque(tasks), sum(task.size() + 1 for task in tasks)
    reading: Future[list[Item]] | None = None
    writing: list[Future[Outcome]] = []
    reader, writer = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
    try:
        while reading or waiting:
            if not reading:
                yield from _finished(writing)
            group = reading.result() if reading else _read_group(waiting, job.group_points)
            overlap = waiting and waiting[0].size() <= LARGEST_READ_AHEAD
            reading = reader.submit(_read_group, waiting, job.group_points) if overlap else None
            share = sum(item.outcome.task.size() + 1 for item in group) / total
            _compute([item for item in group if item.cloud is not None], job, advance, share)
            yield from _finished(writing)
            if reading:
                writing += [writer.submit(_write, item) for item in group]
            else:
                yield from map(_write, group)  # on this thread, where Ctrl-C stops it at once
    finally:
        waiting.clear()
        reader.shutdown(cancel_futures=True)
        writer.shutdown(cancel_futures=True)


def _finished(writing: list[Future[Outcome]]) -> Iterator[Outcome]:
    while writing:
        yield writing.pop(0).result()


def _read_group(waiting: deque[Task], group_points: int) -> list[Item]:
    group: list[Item] = []
    points = 0
    while waiting and points < group_points and len(group) < MOST_FILES_IN_GROUP:
        if group and waiting[0].size() > LARGEST_READ_AHEAD:
            break
        group.append(item := _read(waiting.popleft()))
        points += len(item.cloud or ())
    return group


def _read(task: Task) -> Item:
    item, start = Item(Outcome(task, "done")), time.perf_counter()
    try:
        if task.target != STREAM:
            check_target(task.target)
        reader = formats.read_chunks(task.source, task.format if task.source == STREAM else None, task.columns, None)
        (item.cloud,), item.outcome.input_notes = reader, reader.notes
        formats.check_writable(task.target, task.output_format())
    except Exception as error:
        item.fail(error)
    item.outcome.seconds += time.perf_counter() - start
    return item


def _compute(items: list[Item], job: Job, advance: Callable[[float], None], share: float) -> None:
    clouds, start = [item.cloud for item in items if item.cloud is not None], time.perf_counter()
    try:
        products = job(clouds, lambda part: advance(part * share)) if clouds else []
    except Exception as error:
        if len(items) == 1:
            items[0].fail(error)
        else:  # one cloud must not take its neighbours down
            for item in items:
                _compute([item], job, advance, share / len(items))
        return
    seconds_a_point = (time.perf_counter() - start) / max(sum(map(len, clouds)), 1)
    for item, cloud, product in zip(items, clouds, products, strict=True):
        item.outcome.seconds += seconds_a_point * len(cloud)
        if isinstance(product, PcfixError):
            item.fail(product)
        else:
            item.cloud, item.product, item.outcome.facts = None, product, product.facts


def _write(item: Item) -> Outcome:
    task, start = item.outcome.task, time.perf_counter()
    try:
        if item.product:
            notes = formats.write(task.target, item.product.cloud, task.output_format())
            item.outcome.notes = [*item.product.notes, *notes]
    except Exception as error:
        item.fail(error)
    item.product = None
    item.outcome.seconds += time.perf_counter() - start
    return item.outcome
