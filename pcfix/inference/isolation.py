"""Keeps the state of a caller's own torch code from changing a job's results or its speed."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch

from pcfix.openmp import callers_threads


@contextmanager
def isolated() -> Iterator[None]:
    """Also a decorator. The networks choose their own precision, so autocast is off inside."""
    with callers_threads(), ExitStack() as stack:
        for device in filter(torch.is_autocast_enabled, ("cpu", "cuda", "mps")):
            stack.enter_context(torch.autocast(device, enabled=False))
        yield
