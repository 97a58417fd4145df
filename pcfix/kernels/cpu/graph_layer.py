"""A whole graph layer as one CPU kernel, so that a tile of points goes through it without leaving the first cache."""

import numba
import numpy as np
import torch
from torch import Tensor

from pcfix.jit import jit
from pcfix.kernels.cpu.edge_message import messages
from pcfix.kernels.cpu.int16_matmul import PANEL, TILE, linear, multiply_tile, room_for
from pcfix.kernels.cpu.scratch import scratch
from pcfix.kernels.epilogue import ADD, RELU, SET

RUN = 4 * TILE  # points that a thread takes at a time


def graph_layer(
    h: Tensor, source: Tensor, edges: tuple[Tensor, Tensor], edge_weights: Tensor, layers: list[np.ndarray]
) -> Tensor:
    """`layers.graph_layer` in int16, in place. `layers` are from `int16_matmul.pack`."""
    (own, other, hidden, out), h = layers, h.contiguous()
    others = linear(source, other, scratch((len(source), h.shape[1]), torch.float32))
    _graph_layer(*(tensor.contiguous().numpy() for tensor in (h, others, *edges, edge_weights)), own, hidden, out)
    return h


@jit(parallel=True)
def _graph_layer(
    h: np.ndarray,
    others: np.ndarray,
    rows: np.ndarray,
    geometry: np.ndarray,
    edge_weights: np.ndarray,
    own: np.ndarray,
    hidden: np.ndarray,
    out: np.ndarray,
) -> None:
    width, hidden_width = h.shape[1], len(hidden) * PANEL
    for run in numba.prange((len(h) + RUN - 1) // RUN):
        narrow, wide = np.empty((TILE, width), np.float32), np.empty((TILE, hidden_width), np.float32)
        room = room_for(max(width, hidden_width))
        for start in range(run * RUN, min((run + 1) * RUN, len(h)), TILE):
            stop = min(start + TILE, len(h))
            part, message, inner = h[start:stop], narrow[: stop - start], wide[: stop - start]
            multiply_tile(part, own, message, np.int64(SET), room)
            messages(message, others, rows[start:stop], geometry[start:stop], edge_weights, message)
            multiply_tile(message, hidden, inner, np.int64(RELU), room)
            multiply_tile(inner, out, part, np.int64(ADD), room)
