"""Exact nearest neighbours within each cloud of a batch."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from pcfix.kernels.backends import Backend, backend_of
from pcfix.kernels.cpu import neighbours as cpu
from pcfix.kernels.packed import Packed
from pcfix.kernels.plain import neighbours as plain


class NeighbourSearch:
    """The tree of a batch of clouds, for any number of searches."""

    def __init__(self, among: Packed) -> None:
        self.among, backend = among, backend_of(among.points.device)
        self.search: Callable[[Packed, Any, int], Tensor]
        self.tree: cpu.Forest | plain.MortonTree
        if backend is Backend.TRITON:
            from pcfix.kernels.cuda import morton, neighbours

            self.tree, self.search = morton.FusedTree(among), neighbours.search
        elif backend is Backend.NUMBA:
            self.tree, self.search = cpu.Forest(among), cpu.search
        else:
            self.tree, self.search = plain.MortonTree(among), plain.search

    def nearest(self, queries: Packed, k: int) -> Tensor:
        """For each query, the rows in `among.points` of the k nearest points of the same cloud: (Q, k) int32.

        Nearest come first. A cloud of fewer than k points repeats them in turn. Queries in spatial order are fastest.
        """
        index = self.search(queries, self.tree, k)
        if min(self.among.sizes()) < k:
            sizes = self.among.bounds.diff()[queries.cloud_of_point()]
            index = index.gather(1, torch.arange(k, device=index.device) % sizes[:, None])
        return index


def neighbours(queries: Packed, among: Packed, k: int) -> Tensor:
    """`NeighbourSearch.nearest`, where one search is all that is needed."""
    return NeighbourSearch(among).nearest(queries, k)
