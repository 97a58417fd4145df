"""Which implementation of the kernels serves a device.

GPUs, drivers, Triton and numba's internals all vary. So a kernel that rests on them is run beside its plain twin once a
process, and plain torch takes its place if it fails to load, to compile or to agree.
"""

import functools
import logging
from collections.abc import Callable
from enum import Enum
from importlib.util import find_spec
from types import ModuleType

import torch

from pcfix.kernels.autograd import check_edge_message
from pcfix.kernels.failures import cause_of

log = logging.getLogger(__name__)


class Backend(Enum):
    NUMBA = "numba"
    TRITON = "Triton"
    PLAIN = "plain torch"


@functools.cache
def backend_of(device: torch.device) -> Backend:
    """The fastest backend that works on `device`."""
    if device.type == "cpu":
        return Backend.NUMBA
    if device.type == "cuda" and find_spec("triton") and triton_passes(device):
        return Backend.TRITON
    return Backend.PLAIN


def triton_passes(device: torch.device) -> bool:
    """Compiles the Triton kernels for `device`, and compares each with its plain twin."""

    def load() -> ModuleType:
        from pcfix.kernels.cuda import check

        check.check(device)
        return check

    log.info("compiling and checking the Triton kernels")
    return _checked("Triton", load) is not None


@functools.cache
def edge_message_kernels(device: torch.device) -> ModuleType | None:
    """The module with the fused edge message for `device`, or None for plain torch."""

    def load() -> ModuleType:
        from pcfix.kernels.cpu import edge_message

        check_edge_message(edge_message, device, gradients=False)  # the gradient's kernel is ordinary numba
        return edge_message

    if backend_of(device) is Backend.TRITON:
        from pcfix.kernels.cuda import edge_message

        return edge_message
    return _checked("edge message", load) if backend_of(device) is Backend.NUMBA else None


@functools.cache
def int16_backend() -> ModuleType | None:
    """`cpu.int16`, or None where this processor or this numba cannot run it."""

    def load() -> ModuleType | None:
        from pcfix.kernels.cpu import int16

        if not int16.is_supported():
            return None
        int16.check()
        return int16

    return _checked("int16", load)


def _checked(name: str, load: Callable[[], ModuleType | None]) -> ModuleType | None:
    try:
        return load()
    except Exception as error:  # a missing compiler, a changed internal, a wrong answer: each has its own type
        log.warning("the %s kernels failed their check (%s); using plain torch, which is slower", name, cause_of(error))
        return None
