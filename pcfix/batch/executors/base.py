"""Where a job runs. The interface that the local and the remote executors share."""

import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pcfix import __version__
from pcfix.batch.job import Job, Outcome
from pcfix.batch.plan import Task
from pcfix.errors import PcfixError

Item = TypeVar("Item")
Result = TypeVar("Result")
Advance = Callable[[float], None]
Work = Callable[[Any, Item, Advance], Result]  # from the job, an item, and a function to tell its progress to


class ClusterError(PcfixError):
    """The workers cannot be reached, so no further file can be done."""


@dataclass(frozen=True)
class JobSpec:
    """How to build the job, in whichever process."""

    make_job: Callable[[], Job]
    threads: int | None = None
    version: str = __version__
    name: str = field(default_factory=lambda: uuid.uuid4().hex)

    def build(self) -> Job:
        if self.version != __version__:
            raise ClusterError(f"a worker has pcfix {__version__}, but this is pcfix {self.version}")
        if self.threads:
            from pcfix.kernels.devices import use_threads

            use_threads(self.threads)
        return self.make_job()


class Executor(ABC):
    """Builds a job once wherever it runs, and gives it files or blocks to do."""

    device: str  # for people
    is_local = False  # whether the job runs in this process

    @abstractmethod
    def ask(self, question: Callable[[Any], Result]) -> Result:
        """Calls `question` with the job, wherever that is, and gives its answer."""

    @abstractmethod
    def map(
        self, work: Work[Item, Result], shares: Mapping[Item, float], advance: Advance
    ) -> Iterator[tuple[Item, Result | Exception]]:
        """Yields each item with its result, or with what it raised, in the order in which they finish.

        Args:
            work: called with the job, an item, and a function to tell its progress to.
            shares: the items, each with its share of the whole work.
            advance: told each further share that is done.
        """

    @abstractmethod
    def run(self, tasks: Sequence[Task], advance: Advance) -> Iterator[Outcome]:
        """Reads, computes and writes each task's file whole, and yields what became of it."""


def scaled(advance: Advance, share: float) -> Advance:
    """The progress callback for a part of the work, which is `share` of the whole."""
    return lambda part: advance(part * share)
