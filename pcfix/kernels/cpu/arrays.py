"""Tensors as the NumPy arrays that numba kernels take."""

import numpy as np
import torch
from torch import Tensor


def as_arrays(*tensors: Tensor) -> list[np.ndarray]:
    """Contiguous, and float32 where floating. Such tensors share their memory with the array."""
    return [(t.float() if t.is_floating_point() else t).detach().contiguous().numpy() for t in tensors]


def empty(*shape: int) -> Tensor:
    """Uninitialised float32. NumPy asks for huge pages, which saves page faults."""
    return torch.from_numpy(np.empty(shape, np.float32))
