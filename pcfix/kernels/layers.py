"""The linear layer and the graph layer: in int16 on weights packed for it, and in torch's own floats otherwise."""

from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import Protocol

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from pcfix.kernels.backends import int16_backend
from pcfix.kernels.cpu.arrays import empty
from pcfix.kernels.cpu.scratch import scratch
from pcfix.kernels.edge import Edges, edge_message
from pcfix.kernels.epilogue import ADD, GELU, RELU, SET

ROWS_IN_CACHE = 8192


class LinearWeights(Protocol):
    """What the kernels read of a linear layer."""

    @property
    def weight(self) -> Tensor: ...  # (out, in)
    @property
    def bias(self) -> Tensor | None: ...  # (out,)
    @property
    def packed(self) -> np.ndarray | None: ...  # from `pack`


def pack(weight: Tensor, bias: Tensor | None) -> np.ndarray | None:
    """A trained layer in the int16 backend's layout, or None where that backend cannot serve it."""
    backend = int16_backend() if weight.is_cpu else None
    return backend.pack(weight, bias) if backend and backend.can_pack(weight) else None


def linear(x: Tensor, layer: LinearWeights, then: int = SET, total: Tensor | None = None) -> Tensor:
    """A linear layer and its epilogue: (..., out).

    Args:
        x: (..., in).
        layer: the weights.
        then: SET, RELU, GELU or ADD.
        total: (..., out), what ADD adds to. Inference may overwrite it.
    """
    if backend := _int16_for(layer):
        return backend.linear(x, layer.packed, None if total is None else total.contiguous(), then)
    product = F.linear(x, layer.weight, layer.bias)
    if then == ADD and total is not None:
        return total + product
    return product.relu_() if then == RELU else F.gelu(product) if then == GELU else product


def embed(rows: Sequence[Tensor], weight: Tensor) -> Tensor:
    """A linear layer (out, in) of inputs that are held by row, in parts of (any, N): (N, out)."""
    if torch.is_grad_enabled() or not weight.is_cpu or weight.dtype != torch.float32:
        return F.linear(torch.cat(list(rows)).T.to(weight.dtype), weight)
    count = rows[0].shape[1]
    inputs = torch.cat(list(rows), out=scratch((weight.shape[1], count), torch.float32))
    return torch.mm(inputs.T, weight.T, out=empty(count, len(weight)))


def graph_layer(
    h: Tensor, source: Tensor, edges: Edges, edge_weights: Tensor, layers: Sequence[LinearWeights]
) -> Tensor:
    """h + out(relu(hidden(edge_message(own(h), other(source))))): (N, C).

    Args:
        h: (N, C), each point's features. Inference may overwrite it.
        source: (M, any), the features of the points that `edges` lead to. It may be `h`.
        edges: the graph.
        edge_weights: (9, C), as for `edge_message`.
        layers: own, other, hidden and out, without biases.
    """
    if backend := _int16_for(*layers):
        return backend.graph_layer(h, source, edges, edge_weights, [layer.packed for layer in layers])
    own, other, hidden, out = layers

    def hidden_features(h: Tensor, others: Tensor, edges: Edges) -> Tensor:
        return linear(edge_message(linear(h, own), others, edges, edge_weights), hidden, RELU)

    if torch.is_grad_enabled() or not h.is_cpu:
        return torch.addmm(h, hidden_features(h, linear(source, other), edges), out.weight.T)
    others = scratch((len(source), h.shape[1]), torch.float32)
    for part, place in _in_parts(source, others):
        place.copy_(linear(part, other))
    for part, *near in _in_parts(h, *edges):
        part.addmm_(hidden_features(part, others, Edges(*near)), out.weight.T)
    return h


def _int16_for(*layers: LinearWeights) -> ModuleType | None:
    """Under autocast, torch's own bfloat16 is the faster."""
    usable = all(layer.packed is not None for layer in layers) and not torch.is_autocast_enabled("cpu")
    return int16_backend() if usable else None


def _in_parts(*tensors: Tensor) -> Iterator[tuple[Tensor, ...]]:
    return zip(*(tensor.split(ROWS_IN_CACHE) for tensor in tensors), strict=True)
