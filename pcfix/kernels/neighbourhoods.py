"""Sums over each point's edges. What one number a point comes of them is held as (C, N), in long rows."""

from types import ModuleType

from torch import Tensor

from pcfix.kernels.cpu import neighbourhoods as cpu
from pcfix.kernels.edge import Edges
from pcfix.kernels.plain import neighbourhoods as plain


def squared_distances(points: Tensor, rows: Tensor) -> Tensor:
    """From each of `points` (N, 3) to its neighbours `rows` (N, k): (k, N)."""
    return _kernels(points).squared_distances(points, rows)


def moments(geometry: Tensor) -> tuple[Tensor, Tensor]:
    """The mean (3, N) and the covariance (3, 3, N) of the offsets in `geometry` (N, k, 4), which is that of `Edges`."""
    return _kernels(geometry).moments(geometry)


def cosines_to_nearest(geometry: Tensor, count: int) -> Tensor:
    """Between the way to each point's nearest neighbour and the ways to the `count` next: (count, N)."""
    return _kernels(geometry).cosines_to_nearest(geometry, count)


def mean_and_least(values: Tensor, rows: Tensor, first: int = 0) -> tuple[Tensor, Tensor]:
    """Of `values` (M,) over each point's neighbours `rows` (N, k), from column `first` on: both (N,)."""
    return _kernels(values).mean_and_least(values, rows, first)


def over_planes(edges: Edges, own: Tensor, other: Tensor) -> Edges:
    """Each edge as its height over either end's plane, the agreement of the two planes, and its length.

    Args:
        edges: the graph.
        own: (N, 3), the normals where the edges start.
        other: (M, 3), the normals where they end.
    """
    return Edges(edges.rows, _kernels(own).over_planes(*edges, own, other))


def _kernels(tensor: Tensor) -> ModuleType:
    return cpu if tensor.is_cpu else plain
