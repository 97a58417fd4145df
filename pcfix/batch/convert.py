"""Conversion as a batch job: reading and writing with nothing in between."""

import time
from collections.abc import Callable, Sequence

from pcfix.atomic import check_target
from pcfix.batch.job import Outcome, Product
from pcfix.batch.plan import Task
from pcfix.cloud import Cloud
from pcfix.formats import read_chunks, write


class ConvertJob:
    device, group_points = "cpu", 1

    def __call__(self, clouds: Sequence[Cloud], advance: Callable[[float], None]) -> list[Product]:
        advance(1)
        return [Product(cloud, {"points": len(cloud)}) for cloud in clouds]


def convert_in_chunks(task: Task, chunk_bytes: int) -> Outcome:
    """Needs no blocks and no scratch space: one reading settles the output's schema, and a second writes it."""
    start, chunks = time.perf_counter(), read_chunks(task.source, columns=task.columns, chunk_bytes=chunk_bytes)
    check_target(task.target)
    notes = write(task.target, chunks, task.output_format())
    facts = {"points": chunks.rows, "streamed": True}
    return Outcome(task, "done", facts, notes, seconds=time.perf_counter() - start, input_notes=chunks.notes)
