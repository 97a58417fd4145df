"""Where the few smallest values of each row are."""

from torch import Tensor

from pcfix.kernels.cpu import smallest as cpu


def smallest(values: Tensor, k: int) -> Tensor:
    """Columns (..., k) int64 of float32 `values` (..., n), smallest first; k is at most n."""
    return cpu.smallest(values, k) if values.is_cpu else values.topk(k, largest=False).indices
