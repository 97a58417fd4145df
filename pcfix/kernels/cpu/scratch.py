"""One reused CPU buffer a thread. Fresh memory costs page faults, which take longer than the product that fills it."""

import math
import threading

import torch

_held = threading.local()


def scratch(shape: tuple[int, ...], dtype: torch.dtype) -> torch.Tensor:
    """An uninitialised tensor, good until this thread's next call."""
    size = math.prod(shape) * dtype.itemsize
    if len(getattr(_held, "bytes", ())) < size:
        with torch.inference_mode(False):
            _held.bytes = torch.empty(size + size // 4, dtype=torch.uint8)
    return _held.bytes[:size].view(dtype).view(shape)
