"""Work in other processes, each of which builds the job once. They read and write the files themselves."""

import os
import time
from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

from pcfix.batch.executors.base import Advance, Executor, Item, JobSpec, Result, Work
from pcfix.batch.job import Job, Outcome, failure
from pcfix.batch.plan import Task
from pcfix.batch.run import run
from pcfix.errors import FileError
from pcfix.formats.reader import stamp

BUNDLE_BYTES, BUNDLES_A_WORKER = 8 << 20, 4  # small files travel together, and still reach every worker
POLL_SECONDS = 0.02

_jobs: dict[str, Job] = {}  # on a worker, the job of the run that it last worked for
_lane = ThreadPoolExecutor(1)  # a job takes all the worker's cores or its GPU, and its settings belong to one thread


class RemoteExecutor(Executor):
    """What the Dask and GPU executors share. Only a few calls are out at a time, so that results never pile up."""

    def __init__(self, spec: JobSpec) -> None:
        self.spec = spec
        device = self.ask(_device)  # this also finds wrong options before any work
        self.device = f"{self.count()} worker(s), such as {device}"

    @abstractmethod
    def count(self) -> int:
        """How many workers there are now."""

    @abstractmethod
    def submit(self, call: Callable[..., Any]) -> Any:
        """Starts `call` on a worker, and gives a future. The call may be passed the worker's `cores`."""

    @abstractmethod
    def result(self, future: Any) -> Any:
        """What the call of a finished future gave or raised. Raises ClusterError if the workers are gone."""

    def check(self) -> None:
        """Called while waiting. Raises ClusterError if that is in vain."""

    def ask(self, question: Callable[[Any], Result]) -> Result:
        ((_, answer),) = self.map(_answer, {question: 1}, lambda share: None)
        if isinstance(answer, Exception):
            raise answer
        return answer

    def map(
        self, work: Work[Item, Result], shares: Mapping[Item, float], advance: Advance
    ) -> Iterator[tuple[Item, Result | Exception]]:
        waiting, out = deque(shares), dict[Item, Any]()
        try:
            while waiting or out:
                while waiting and len(out) < 2 * max(self.count(), 1):
                    item = waiting.popleft()
                    out[item] = self.submit(partial(_work_on, self.spec, work, item))
                if not (done := [item for item, future in out.items() if future.done()]):
                    self.check()
                    advance(0)  # which raises if the caller has given up
                    time.sleep(POLL_SECONDS)
                for item in done:
                    yield item, self.result(out.pop(item))
                    advance(shares[item])
        finally:
            self.cancel(list(out.values()))

    def cancel(self, futures: list[Any]) -> None:
        for future in futures:
            future.cancel()

    def run(self, tasks: Sequence[Task], advance: Advance) -> Iterator[Outcome]:
        sent = {RemoteTask.of(task): task for task in tasks}
        total = sum(remote_task.size + 1 for remote_task in sent)
        bundles = _bundles(list(sent), min(BUNDLE_BYTES, total // (BUNDLES_A_WORKER * max(self.count(), 1))))
        shares = {bundle: sum(remote_task.size + 1 for remote_task in bundle) / total for bundle in bundles}
        for bundle, outcomes in self.map(_run_tasks, shares, advance):
            for number, remote_task in enumerate(bundle):
                task = sent[remote_task]
                outcome = failure(task, outcomes) if isinstance(outcomes, Exception) else outcomes[number]
                if outcome.status == "done" and not remote_task.is_written():
                    outcome = failure(task, FileError(task.target, "a worker wrote it to a disk that is not shared"))
                yield replace(outcome, task=task)


@dataclass(frozen=True)
class RemoteTask:
    """A task for another machine: with absolute paths, and with what its files looked like from here."""

    task: Task
    size: int
    source_stamp: tuple[int, int] | None
    target_stamp: tuple[int, int] | None

    @classmethod
    def of(cls, task: Task) -> Self:
        absolute = replace(task, source=task.source.absolute(), target=task.target.absolute())
        return cls(absolute, task.size(), stamp(task.source), stamp(task.target))

    def is_written(self) -> bool:
        if stamp(self.task.target) == self.target_stamp:
            with suppress(OSError), os.scandir(self.task.target.parent):
                pass  # opening the folder makes NFS forget what it remembers of it
        return stamp(self.task.target) != self.target_stamp

    def objection(self) -> FileError | None:
        """Why a worker must not do the task, if it sees another file. No file is then done twice in place."""
        if (seen := stamp(self.task.source)) == self.source_stamp:
            return None
        cause = "has changed since the run began" if seen else "is missing on a worker; it must be on shared storage"
        return FileError(self.task.source, f"the file {cause}")


def _bundles(remote_tasks: list[RemoteTask], most_bytes: int) -> list[tuple[RemoteTask, ...]]:
    bundles, size = list[list[RemoteTask]](), 0
    for remote_task in remote_tasks:
        if not bundles or size + remote_task.size > most_bytes:
            bundles.append([])
            size = 0
        bundles[-1].append(remote_task)
        size += remote_task.size
    return [tuple(bundle) for bundle in bundles]


def _work_on(spec: JobSpec, work: Work[Item, Result], item: Item, cores: int | None = None) -> Result | Exception:
    def in_lane() -> Result:
        if spec.name not in _jobs:
            _jobs.clear()
            _jobs[spec.name] = replace(spec, threads=spec.threads or cores).build()
        return work(_jobs[spec.name], item, lambda share: None)

    try:
        return _lane.submit(in_lane).result()
    except Exception as error:  # given back, or Dask would log a traceback for a file that is merely bad
        return error


def _answer(job: Job, question: Callable[[Job], Result], advance: Advance) -> Result:
    return question(job)


def _device(job: Job) -> str:
    return job.device


def _run_tasks(job: Job, remote_tasks: tuple[RemoteTask, ...], advance: Advance) -> list[Outcome]:
    objections = {remote_task.task: remote_task.objection() for remote_task in remote_tasks}
    done = {one.task: one for one in run([task for task, error in objections.items() if not error], job, advance)}
    return [failure(task, error) if error else done[task] for task, error in objections.items()]
