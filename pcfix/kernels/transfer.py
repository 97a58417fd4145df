"""Copies from main memory to a device."""

import torch
from torch import Tensor


def to_device(values: Tensor, device: torch.device) -> Tensor:
    """`values.to(device)`, which on CUDA would wait for all queued work. A copy from pinned memory joins the queue."""
    return values.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else values.to(device)
