"""OpenMP's threads, which torch and numba share with the program that calls pcfix."""

import ctypes
import functools
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import numba


@contextmanager
def callers_threads() -> Iterator[None]:
    """Keeps numba to as many threads as the caller gave torch. A DataLoader's worker has one, and would hang on two."""
    if not (torch := sys.modules.get("torch")):
        yield
        return
    count = torch.get_num_threads()
    before = numba.get_num_threads()
    if torch.get_num_threads() != count:  # numba's start overwrites it
        torch.set_num_threads(count)
    numba.set_num_threads(min(before, count))
    try:
        with _brief_spinning(count) if count > 1 and _spins_for_long() else nullcontext():
            yield
    finally:
        numba.set_num_threads(before)


def _spins_for_long() -> bool:
    return sys.platform == "linux" and not {"GOMP_SPINCOUNT", "OMP_WAIT_POLICY"} & os.environ.keys() and bool(_gomp())


@functools.cache
def _gomp() -> ctypes.CDLL | None:
    """A handle that finds torch's own copy of GNU OpenMP, if that is the OpenMP that it uses."""
    library = ctypes.CDLL(sys.modules["torch"]._C.__file__)
    return library if hasattr(library, "GOMP_parallel") and not hasattr(library, "kmp_set_blocktime") else None


@contextmanager
def _brief_spinning(working_threads: int) -> Iterator[None]:
    """Makes waiting threads sleep at once. On a busy machine they would spin on the cores that the others need.

    GOMP_SPINCOUNT is read when torch is imported, which is too early for us. But GNU OpenMP also spins only briefly
    while it has more threads than there are cores, so a team of spare threads sleeps here until the work is done.
    """
    gomp, is_done = _gomp(), threading.Event()
    assert gomp is not None

    def hold_spare_team() -> None:
        size = max(gomp.omp_get_num_procs() - working_threads, 0) + 2  # this thread itself does not count
        gomp.GOMP_parallel(gomp.omp_get_thread_num, None, size, 0)  # any function that does nothing
        is_done.wait()  # the team ends with this thread

    holder = threading.Thread(target=hold_spare_team, name="pcfix-spare-team", daemon=True)
    holder.start()
    try:
        yield
    finally:
        is_done.set()
        holder.join()
