"""Copies between main memory and a device, for which the host does not stop."""

from collections.abc import Callable

import torch
from torch import Tensor


def to_device(values: Tensor, device: torch.device) -> Tensor:
    """`values.to(device)`, which on CUDA would wait for all queued work. A copy from pinned memory joins the queue."""
    return values.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else values.to(device)


def start_download(values: Tensor) -> Callable[[], Tensor]:
    """Queues `values.cpu()`. The function that gives the copy waits for that alone, not for what was queued since."""
    if not values.is_cuda:
        return values.cpu
    with torch.cuda.device_of(values):
        copy, arrived = values.to("cpu", non_blocking=True), torch.cuda.Event()
        arrived.record()

    def finish() -> Tensor:
        arrived.synchronize()
        return copy

    return finish
