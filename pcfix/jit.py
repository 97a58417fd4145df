"""numba's compiler, with a disk cache wherever one can be written, and a word to the user while it works."""

import logging
import threading
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event

log = logging.getLogger(__name__)


def jit(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit`, cached and free of the interpreter lock."""

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            return numba.njit(function, cache=True, nogil=True, **options)
        except RuntimeError:  # neither the package's folder nor the user's cache is writable
            return numba.njit(function, nogil=True, **options)

    return decorate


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
