"""Exact nearest neighbours within each cloud of a batch."""

import torch
from torch import Tensor

from pcfix.kernels.backends import Backend, backend_of
from pcfix.kernels.cpu import neighbours as cpu
from pcfix.kernels.packed import Packed
from pcfix.kernels.plain import neighbours as plain


def neighbours(queries: Packed, among: Packed, k: int) -> Tensor:
    """For each query, the rows in `among.points` of the k nearest points of the same cloud: (Q, k) int32.

    Nearest come first. A cloud of fewer than k points repeats them in turn. Queries in spatial order are the fastest.
    """
    backend = backend_of(queries.points.device)
    if backend is Backend.NUMBA:
        index = cpu.search(queries, among, k)
    elif backend is Backend.TRITON:
        from pcfix.kernels.cuda import neighbours as cuda

        index = cuda.search(queries, among, k)
    else:
        index = plain.search(queries, among, k)
    if min(among.sizes()) < k:
        index = index.gather(1, torch.arange(k, device=index.device) % queries.spread(among.sizes())[:, None])
    return index
