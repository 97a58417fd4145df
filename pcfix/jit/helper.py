"""A second process that shares the compiling of a first run, since numba compiles on one core.

`first_run.txt` lists kernels with their argument types. The helper takes those that need no torch, and leaves them in
the disk cache. Where this process would wait for one, it compiles the others. The list only saves time: whatever it
lacks, or the helper fails at, is compiled on first use.
"""

import gc
import logging
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numba
from numba.core.sigutils import normalize_signature

from pcfix.jit.linking import Kernel

log = logging.getLogger(__name__)

LIST = Path(__file__).with_name("first_run.txt")


class Listed(NamedTuple):
    module: str
    name: str
    signatures: list[str]

    @property
    def needs_torch(self) -> bool:
        return self.module.startswith("pcfix.kernels.")

    def kernel(self) -> Any:
        return getattr(import_module(self.module), self.name, None)

    def argument_types(self) -> list[tuple]:
        return [tuple(normalize_signature(text)[0]) for text in self.signatures]

    def compile(self) -> None:
        with suppress(Exception):  # if the kernel is needed, its first use will report the failure
            for types in self.argument_types():
                self.kernel().compile(types)


def listed() -> list[Listed]:
    """In the order of their first use."""
    lines = (line.split("\t") for line in LIST.read_text(encoding="utf-8").splitlines() if not line.startswith("#"))
    return [Listed(module, name, signatures) for module, name, *signatures in lines]


@contextmanager
def compiling_ahead() -> Iterator[None]:
    """Runs the helper meanwhile, if there is a second core and a disk cache that lacks its kernels."""
    process, missing = None, _missing() if numba.config.NUMBA_NUM_THREADS > 1 else []  # type: ignore[attr-defined]
    try:
        if missing:
            with suppress(OSError):
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__, *(f"{each.module}.{each.name}" for each in missing)],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                )
                log.info("compiling the neighbour search in a second process (first run only)")
                _await_kernels(missing, process)
        yield
    finally:
        Kernel.before_compiling = {}
        if process:
            process.kill()
            process.wait()


def _missing() -> list[Listed]:
    kernels = ((each, each.kernel()) for each in listed() if not each.needs_torch)
    return [
        each for each, one in kernels if isinstance(one, Kernel) and any(map(one.is_missing, each.argument_types()))
    ]


def _await_kernels(missing: list[Listed], process: subprocess.Popen) -> None:
    """Leaves all of a kernel to the helper until it has reported: two writers could mix up that kernel's cache."""
    events, spare = [threading.Event() for _ in missing], iter([each for each in listed() if each.needs_torch])

    def listen() -> None:
        assert process.stdout is not None
        with process.stdout as reports:
            for event in events:
                reports.read(1)  # it also returns when the helper has ended
                event.set()
        gc.freeze()
        gc.enable()

    def wait(event: threading.Event) -> None:
        while not event.is_set() and "torch" in sys.modules and (each := next(spare, None)):
            each.compile()
        while not event.wait(0.2):  # on Windows, Ctrl-C cannot end a wait that has no limit
            pass

    gc.disable()  # collecting the compiler's 100 MB of garbage would take over half a second
    threading.Thread(target=listen, name="pcfix-compile-helper", daemon=True).start()
    Kernel.before_compiling = {each.kernel(): partial(wait, event) for each, event in zip(missing, events, strict=True)}


def main() -> None:
    """Reports each kernel by a byte. If the parent has been killed, that fails, and so ends this process."""
    gc.disable()
    for each in listed():
        if f"{each.module}.{each.name}" in sys.argv:
            each.compile()
            os.write(1, b".")
    os._exit(0)


if __name__ == "__main__":
    main()
