"""Keeps the state of a caller's own torch code from changing a job's results or its speed."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch

from pcfix.openmp import callers_threads


@contextmanager
def isolated() -> Iterator[None]:
    """Also a decorator. The caller's autocast, default type and default device do not hold inside."""
    with callers_threads(), ExitStack() as stack:
        for device in filter(torch.is_autocast_enabled, ("cpu", "cuda", "mps")):
            stack.enter_context(torch.autocast(device, enabled=False))
        if (dtype := torch.get_default_dtype()) != torch.float32:
            torch.set_default_dtype(torch.float32)
            stack.callback(torch.set_default_dtype, dtype)
        if torch.empty(0).device.type != "cpu":  # only then, as the override slows every operation
            stack.enter_context(torch.device("cpu"))
        yield
