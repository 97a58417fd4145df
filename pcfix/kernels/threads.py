"""Small jobs side by side. One job is too small to keep several cores busy, and much of it runs on only one."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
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
