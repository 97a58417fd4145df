"""Farthest-point sampling within each cloud of a batch."""

from torch import Tensor

from pcfix.kernels.backends import Backend, backend_of
from pcfix.kernels.cpu import farthest as cpu
from pcfix.kernels.packed import Packed, gather
from pcfix.kernels.plain import farthest as plain


def farthest_rows(cloud: Packed, count: int) -> Tensor:
    """Rows of `cloud.points`, (B, count) int64: each cloud's first, then always the one farthest from those before.

    Once a cloud has no new position left, its first row is repeated. No cloud may be empty.
    """
    backend = backend_of(cloud.points.device)
    if backend is Backend.TRITON:
        from pcfix.kernels.cuda import farthest as cuda

        if max(cloud.sizes()) <= cuda.MOST_POINTS:
            return cuda.farthest_rows(cloud, count)
    return (cpu if backend is Backend.NUMBA else plain).farthest_rows(cloud, count)


def farthest_points(clouds: Tensor, count: int) -> Tensor:
    """(B, N, 3) to (B, count, 3), in the order of `farthest_rows`."""
    return gather(clouds.flatten(0, 1), farthest_rows(Packed.of(clouds), count))
