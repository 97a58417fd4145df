"""One worker process for each local GPU. They are reached through pipes, so nothing listens on a port."""

import multiprocessing
import os
import pickle
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import replace
from multiprocessing.connection import wait
from typing import Any

from pcfix.batch.executors.base import ClusterError, JobSpec
from pcfix.batch.executors.remote import RemoteExecutor
from pcfix.errors import MissingExtraError, UsageError


def gpu_names(count: int) -> list[str]:
    """The first GPUs of those that this process may use, as CUDA_VISIBLE_DEVICES spells them."""
    import torch

    if count > (present := torch.cuda.device_count()):
        raise UsageError(f"--gpus {count}: there are {present} CUDA devices here")
    allowed = os.environ.get("CUDA_VISIBLE_DEVICES")
    return allowed.split(",")[:count] if allowed else [str(index) for index in range(count)]


@contextmanager
def gpu_executor(gpus: list[str], spec: JobSpec) -> Iterator["GpuExecutor"]:
    try:
        import cloudpickle
    except ImportError as error:
        raise MissingExtraError("--gpus", "cloudpickle") from error
    context = multiprocessing.get_context("spawn")
    free, (hang_up, line) = context.SimpleQueue(), context.Pipe(duplex=False)
    for gpu in gpus:
        free.put(gpu)
    threads = max((spec.threads or os.cpu_count() or 1) // len(gpus), 1)
    with ProcessPoolExecutor(len(gpus), context, _start, (free, threads, hang_up)) as pool:
        try:
            yield GpuExecutor(pool, len(gpus), cloudpickle.dumps, replace(spec, threads=None))
        except BaseException:
            line.close()
            raise


class GpuExecutor(RemoteExecutor):
    """Submits calls to a pool of processes, each of which sees one GPU."""

    def __init__(self, pool: ProcessPoolExecutor, size: int, pack: Callable[[Any], bytes], spec: JobSpec) -> None:
        self.pool, self.size, self.pack = pool, size, pack
        super().__init__(spec)

    def count(self) -> int:
        return self.size

    def submit(self, call: Callable[[], Any]) -> Future[Any]:
        with _alive():
            return self.pool.submit(_unpack_and_call, self.pack(call))

    def result(self, future: Future[Any]) -> Any:
        with _alive():
            return future.result()


@contextmanager
def _alive() -> Iterator[None]:
    try:
        yield
    except BrokenProcessPool as error:
        raise ClusterError("the process for a GPU died, perhaps for lack of memory") from error


def _start(free: Any, threads: int, hang_up: Any) -> None:
    """Takes a GPU and its share of the cores before torch is imported. Ends when the main process hangs up."""

    def end_with_main() -> None:
        wait([hang_up])
        os._exit(1)

    os.environ["CUDA_VISIBLE_DEVICES"] = free.get()
    os.environ["OMP_NUM_THREADS"] = os.environ["NUMBA_NUM_THREADS"] = str(threads)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_main, daemon=True).start()


def _unpack_and_call(packed: bytes) -> Any:
    return pickle.loads(packed)()
