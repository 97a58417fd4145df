"""The workers of a dask.distributed cluster. pcfix is only its client, and listens on no port."""

import ctypes
import logging
import platform
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from pcfix.batch.executors.base import ClusterError, JobSpec
from pcfix.batch.executors.remote import RemoteExecutor
from pcfix.errors import MissingExtraError, PcfixError, UsageError

log = logging.getLogger(__name__)

CONNECT_SECONDS = 5
ANSWER_SECONDS = 60  # a scheduler that is silent for so long is frozen, or cut off
NO_WORKERS_SECONDS = 600  # they may be waiting in a queue, or restarting
RECOUNT_SECONDS = 1
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # glibc's malloc.h


@contextmanager
def dask_executor(address: str, spec: JobSpec) -> Iterator["DaskExecutor"]:
    try:
        import distributed
    except ImportError as error:
        raise MissingExtraError("--scheduler", "distributed") from error
    for name in "distributed", "distributed.client":
        logging.getLogger(name).setLevel(logging.CRITICAL)  # what matters is raised, and told in one line
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (ValueError, TypeError) as error:
        raise UsageError(f"--scheduler {address}: not a usable address, such as tcp://host:8786 ({error})") from error
    except (OSError, RuntimeError) as error:
        raise ClusterError(f"{address}: no Dask scheduler answered within {CONNECT_SECONDS} s") from error
    try:
        yield DaskExecutor(client, address, spec)
    finally:
        with suppress(OSError):
            client.close(timeout=2)


class DaskExecutor(RemoteExecutor):
    """Submits calls to a scheduler, and turns its failures into one line each."""

    def __init__(self, client: Any, address: str, spec: JobSpec) -> None:
        self.client, self.address = client, address
        self.workers, self.counted, self.last_staffed = -1, -float("inf"), time.monotonic()
        super().__init__(spec)

    def count(self) -> int:
        if time.monotonic() > self.counted + RECOUNT_SECONDS:
            with self._connected():
                workers = len(self.client.sync(self.client.scheduler.ncores, callback_timeout=ANSWER_SECONDS))
            if not workers and self.workers:
                log.warning("%s has no workers; waiting up to %d s for one", self.address, NO_WORKERS_SECONDS)
            self.workers, self.counted = workers, time.monotonic()
            self.last_staffed = self.counted if workers else self.last_staffed
        return self.workers

    def check(self) -> None:
        if not self.count() and time.monotonic() > self.last_staffed + NO_WORKERS_SECONDS:
            raise ClusterError(f"{self.address}: the scheduler has had no workers for {NO_WORKERS_SECONDS} s")

    def submit(self, call: Callable[..., Any]) -> Any:
        with self._connected():
            return self.client.submit(_on_worker, call, pure=False)

    def result(self, future: Any) -> Any:
        from distributed import KilledWorker

        with self._connected():
            while True:  # a result is made again if its worker dies before it is fetched
                try:
                    return future.result(timeout=ANSWER_SECONDS)
                except KilledWorker:
                    return PcfixError("it killed every worker that tried it; they may need more memory")
                except TimeoutError:
                    self.check()

    def cancel(self, futures: list[Any]) -> None:
        for future in futures:
            future.release()  # which, unlike cancelling, waits for no answer

    @contextmanager
    def _connected(self) -> Iterator[None]:
        lost = ClusterError(f"{self.address}: the connection to the scheduler was lost")
        if self.client.status != "running":
            raise lost
        try:
            yield
        except PcfixError:
            raise
        except Exception as error:
            if self.client.status != "running" or isinstance(error, OSError):
                raise lost from error
            cause = " ".join(str(error).split())[:200]
            advice = "the scheduler and every worker need the same pcfix and Python as this machine"
            raise ClusterError(f"{self.address}: {type(error).__name__}: {cause}; {advice}") from error


def _on_worker(call: Callable[..., Any]) -> Any:
    """Dask leaves numerical libraries one thread, to run a task on each core. Here one task should have them all."""
    from distributed import get_worker

    if platform.libc_ver()[0] == "glibc":  # Dask also has it hand back all freed memory, so that each tensor faults in
        ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 32 << 20)  # where glibc settles when left alone
        ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 64 << 20)
    return call(cores=get_worker().state.nthreads)
