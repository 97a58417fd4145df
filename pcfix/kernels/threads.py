"""Small jobs side by side. One job is too small to keep several cores busy, and much of it runs on only one."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import numba
import torch

from pcfix.kernels.devices import use_threads

MOST_THREADS = 8  # more would wait for the interpreter lock
Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count() -> int:
    """How many jobs may run at once. numba's pool serves only one where neither OpenMP nor TBB is installed."""
    threads = min(numba.get_num_threads(), torch.get_num_threads(), MOST_THREADS)  # this starts the pool
    return 1 if numba.threading_layer() == "workqueue" else threads


def side_by_side(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """`map`, on threads that share the cores among them."""
    cores, count = torch.get_num_threads(), min(thread_count(), len(items))
    if count < 2:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(count, initializer=use_threads, initargs=(cores // count,))
    try:
        yield from pool.map(function, items)
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)  # torch gives new threads the last number that any thread set


@contextmanager
def meanwhile(function: Callable[[], Result]) -> Iterator[Callable[[], Result]]:
    """Gives a way to `function`'s result. It runs beside the caller, on a share of the cores, if there are several."""
    cores = torch.get_num_threads()
    if thread_count() < 2:
        yield function
        return
    try:
        with ThreadPoolExecutor(1, initializer=use_threads, initargs=(cores // 2,)) as pool:
            yield pool.submit(torch.inference_mode()(function)).result
    finally:
        torch.set_num_threads(cores)
