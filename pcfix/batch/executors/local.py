"""The executor that runs a job in this process."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from pcfix.batch.executors.base import Advance, Executor, Item, JobSpec, Result, Work, scaled
from pcfix.batch.job import Outcome
from pcfix.batch.plan import Task
from pcfix.batch.run import run


class LocalExecutor(Executor):
    """Does one thing at a time, with all of this process's threads."""

    is_local = True

    def __init__(self, spec: JobSpec) -> None:
        self.job = spec.build()
        self.device = self.job.device

    def ask(self, question: Callable[[Any], Result]) -> Result:
        return question(self.job)

    def map(
        self, work: Work[Item, Result], shares: Mapping[Item, float], advance: Advance
    ) -> Iterator[tuple[Item, Result | Exception]]:
        for item, share in shares.items():
            yield item, work(self.job, item, scaled(advance, share))

    def run(self, tasks: Sequence[Task], advance: Advance) -> Iterator[Outcome]:
        return run(tasks, self.job, advance)
