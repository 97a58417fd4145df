"""The edge message, which carries features between neighbours, and the geometry that it reads."""

from typing import NamedTuple

from torch import Tensor

from pcfix.kernels.autograd import FusedMessage
from pcfix.kernels.backends import Backend, backend_of, edge_message_kernels
from pcfix.kernels.cpu import edge_geometry as cpu
from pcfix.kernels.plain import edge as plain


class Edges(NamedTuple):
    """A k-nearest-neighbour graph."""

    rows: Tensor  # (N, k) int32, each point's neighbours; k is even
    geometry: Tensor  # (N, k, 4) float32, each edge's offset and length


def measure_edges(queries: Tensor, points: Tensor, rows: Tensor, scale: Tensor) -> Edges:
    """Each edge's offset and length in units of its query's scale, shortened to at most 4.

    Args:
        queries: (N, 3), where the edges start.
        points: (M, 3), where they end.
        rows: (N, k) int32, each query's neighbours in `points`.
        scale: (N,), each query's unit of length.
    """
    kernels = cpu if backend_of(points.device) is Backend.NUMBA else plain
    return Edges(rows, kernels.edge_geometry(queries, points, rows, scale))


def edge_message(own: Tensor, other: Tensor, edges: Edges, weights: Tensor) -> Tensor:
    """The mean over neighbours j of relu(own_i + other_j + g_ij W) * (g_ij U + u): (N, C).

    Args:
        own: (N, C), each point's features. C is a power of two from 16 up.
        other: (M, C), the features of the points that `edges` lead to.
        edges: the graph, whose geometry is g.
        weights: (9, C) float32, W, U and u stacked.
    """
    if kernels := edge_message_kernels(own.device):
        return FusedMessage.apply(kernels, own, other, *edges, weights)
    return plain.edge_message(own, other, *edges, weights)
