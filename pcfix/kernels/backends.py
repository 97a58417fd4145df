"""Which implementation of the kernels serves a device."""

import functools
import logging
from enum import Enum
from importlib.util import find_spec

import torch

log = logging.getLogger(__name__)


class Backend(Enum):
    NUMBA = "numba"
    TRITON = "Triton"
    PLAIN = "plain torch"


@functools.cache
def backend_of(device: torch.device) -> Backend:
    if device.type == "cpu":
        return Backend.NUMBA
    if device.type == "cuda" and find_spec("triton") and triton_passes(device):
        return Backend.TRITON
    return Backend.PLAIN


def triton_passes(device: torch.device) -> bool:
    """Runs each Triton kernel beside its plain twin, because GPUs, drivers and Triton releases all vary."""
    log.info("compiling and checking the Triton kernels")
    try:
        from pcfix.kernels.triton_check import check

        check(device)
    except Exception as error:  # a missing compiler, an old GPU, a wrong answer: each has its own type
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        log.warning("the Triton kernels failed their check (%s); using plain torch, which is slower", cause)
        return False
    return True
