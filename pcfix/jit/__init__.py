"""numba's compiler, with a disk cache wherever one can be written, and a word to the user while it works."""

import ctypes
import functools
import inspect
import logging
import os
import re
import sys
import threading
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core import event

from pcfix.jit import linking

log = logging.getLogger(__name__)

# With OpenMP, numba shares torch's threads. TBB, its first choice where that is installed, competes with them.
if sys.platform == "linux" and "NUMBA_THREADING_LAYER_PRIORITY" not in os.environ:
    numba.config.THREADING_LAYER_PRIORITY = ["omp", "tbb", "workqueue"]  # type: ignore[attr-defined]


def _revive_after_fork() -> None:
    """A forked child, such as a DataLoader's worker, lacks its parent's OpenMP threads, and would wait for them.

    So numba ends such a child. With one thread nothing waits, and launching the pool again tells numba that it is safe.
    """
    if not (pool := sys.modules.get("numba.np.ufunc.omppool")):
        return
    numba.set_num_threads(1)
    launch = ctypes.CFUNCTYPE(None, ctypes.c_int)(pool.launch_threads)
    launch(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)


if sys.platform == "linux":
    os.register_at_fork(after_in_child=_revive_after_fork)


def jit(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit`, cached and free of the interpreter lock."""

    def decorate(function: Callable[..., Any]) -> Any:
        # numba notices changes only to a kernel's own file, but compiles in what it calls. The name picks the cache.
        if borrowed := _borrowed_code(function.__module__):
            function.__qualname__ += f"_{zlib.crc32(borrowed):08x}"
        kernel: Any = numba.njit(function, nogil=True, **options)
        if kernel is function:  # under NUMBA_DISABLE_JIT
            return function
        if linking.IS_TESTED:
            kernel = linking.Kernel(function, {}, kernel.targetoptions | {"no_cfunc_wrapper": True})
        with suppress(RuntimeError):  # neither the package's folder nor the user's cache is writable
            kernel.enable_caching()
        return kernel

    return decorate


@functools.cache
def _borrowed_code(name: str) -> bytes:
    """The source of our other numba modules that a module imports from, however indirectly."""
    values = vars(sys.modules[name]).values()
    homes = {
        value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", None) or "" for value in values
    }
    modules = [sys.modules[home] for home in sorted(homes - {name}) if re.match(r"pcfix\.(?!jit\b)", home)]
    return b"".join(
        Path(inspect.getfile(module)).read_bytes() + _borrowed_code(module.__name__)
        for module in modules
        if {"numba", "jit"} & vars(module).keys()
    )


class _Announcer(event.Listener):
    """Names each of our modules the first time that the cache does not have its kernels."""

    def __init__(self) -> None:
        self.announced: set[str] = set()
        self.lock = threading.Lock()

    def on_start(self, event: Any) -> None:
        module = event.data["dispatcher"].py_func.__module__ or ""
        with self.lock:
            if module.startswith("pcfix.") and module not in self.announced:
                self.announced.add(module)
                log.info("compiling %s for this processor (first run only)", module)

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
