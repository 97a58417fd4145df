"""The edge message, which carries features between neighbours, and the geometry that it reads."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from pcfix.kernels import numba_edge
from pcfix.kernels.backends import Backend, backend_of
from pcfix.kernels.packed import gather


class Edges(NamedTuple):
    rows: Tensor  # (N, k) int32, each point's neighbours; k is even
    geometry: Tensor  # (N, k, 4) float32


def plain_geometry(queries: Tensor, points: Tensor, rows: Tensor, scale: Tensor) -> Tensor:
    offsets = (gather(points, rows) - queries[:, None]) / scale[:, None, None]
    length = offsets.norm(dim=-1, keepdim=True)
    return torch.cat([offsets, length], -1) / (length / numba_edge.LONGEST).clamp_min(1)


def measure_edges(queries: Tensor, points: Tensor, rows: Tensor, scale: Tensor) -> Edges:
    """Each edge's offset and length in units of its query's `scale` (N,), shortened to at most 4."""
    measure = numba_edge.geometry if backend_of(points.device) is Backend.NUMBA else plain_geometry
    return Edges(rows, measure(queries, points, rows, scale))


def plain_message(own: Tensor, other: Tensor, rows: Tensor, geometry: Tensor, weights: Tensor) -> Tensor:
    message = torch.relu(own[:, None] + gather(other, rows) + geometry @ weights[:4])
    return (message * (geometry @ weights[4:8] + weights[8])).mean(1).to(own.dtype)


def edge_message(own: Tensor, other: Tensor, edges: Edges, weights: Tensor) -> Tensor:
    """The mean over neighbours j of relu(own_i + other_j + g_ij W) * (g_ij U + u).

    own: (N, C); other: (M, C); weights: (9, C) float32, W, U and u stacked. C is a power of two from 16 up.
    """
    backend = backend_of(own.device)
    if backend is Backend.NUMBA:
        return FusedMessage.apply(numba_edge, own, other, *edges, weights)
    if backend is Backend.TRITON:
        from pcfix.kernels import triton_edge

        return FusedMessage.apply(triton_edge, own, other, *edges, weights)
    return plain_message(own, other, *edges, weights)


class FusedMessage(torch.autograd.Function):
    """One kernel each way, so that no tensor of (points, neighbours, channels) exists."""

    @staticmethod
    def forward(ctx: Any, kernels: Any, *inputs: Tensor) -> Tensor:
        inputs = tuple(tensor.contiguous() for tensor in inputs)
        ctx.kernels = kernels
        ctx.save_for_backward(*inputs)
        return kernels.forward(*inputs)

    @staticmethod
    def backward(ctx: Any, *d_out: Tensor) -> tuple[Tensor | None, ...]:
        d_own, d_other, d_weights = ctx.kernels.backward(*ctx.saved_tensors, d_out[0].contiguous())
        return None, d_own, d_other, None, None, d_weights
