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
    device: str  # for people

    @abstractmethod
    def ask(self, question: Callable[[Any], Result]) -> Result:
        """Calls a function of the job."""

    @abstractmethod
    def map(
        self, work: Work[Item, Result], shares: Mapping[Item, float], advance: Advance
    ) -> Iterator[tuple[Item, Result | Exception]]:
        """Each item's result as it comes. `advance` is told the items' shares as they are done."""

    @abstractmethod
    def run(self, tasks: Sequence[Task], advance: Advance) -> Iterator[Outcome]:
        """Does files whole."""


def scaled(advance: Advance, share: float) -> Advance:
    """For a part that is this share of the work."""
    return lambda part: advance(part * share)
