"""Exact nearest neighbours within each cloud of a batch."""

import numpy as np
import torch
from torch import Tensor

from pcfix.geometry.kdtree import KDTree
from pcfix.kernels import boxtree
from pcfix.kernels.backends import Backend, backend_of
from pcfix.kernels.packed import Packed


def neighbours(queries: Packed, among: Packed, k: int) -> Tensor:
    """For each query, the rows in `among.points` of the k nearest points of the same cloud: (Q, k) int32.

    Nearest come first. A cloud of fewer than k points repeats them in turn. Queries in spatial order are the fastest.
    """
    backend = backend_of(queries.points.device)
    if backend is Backend.NUMBA:
        index = _search_kdtrees(queries, among, k)
    elif backend is Backend.TRITON:
        from pcfix.kernels import triton_search

        index = triton_search.search(queries, among, k)
    else:
        index = boxtree.search(queries, among, k)
    if min(among.sizes()) < k:
        index = index.gather(1, torch.arange(k, device=index.device) % queries.spread(among.sizes())[:, None])
    return index


def _search_kdtrees(queries: Packed, among: Packed, k: int) -> Tensor:
    asked, points = queries.points.numpy(), among.points.numpy()
    index = np.zeros((len(asked), k), np.int32)
    for rows, cloud in zip(queries.spans(), among.spans(), strict=True):
        count = min(k, cloud.stop - cloud.start)
        np.add(KDTree(points[cloud]).query(asked[rows], count)[1], cloud.start, out=index[rows, :count])
    return torch.from_numpy(index)
