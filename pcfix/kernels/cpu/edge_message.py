"""`plain.edge.edge_message` and its gradient as fused CPU kernels."""

from itertools import pairwise

import numba
import numpy as np
import torch
from torch import Tensor

from pcfix.jit import jit
from pcfix.kernels.cpu.arrays import as_arrays
from pcfix.kernels.cpu.simd import LANES, add, add_product, at_least, load, multiply, splat, store

RUN = 64  # points that a thread takes at a time
_ZERO = np.float32(0)
Edge = tuple[int, float, float, float, float]


def forward(own: Tensor, other: Tensor, rows: Tensor, geometry: Tensor, weights: Tensor) -> Tensor:
    """The messages, (N, C). `kernels/edge.py` documents the arguments."""
    assert own.shape[1] % LANES == 0
    out = torch.empty(own.shape)
    _forward(*as_arrays(own, other, rows, geometry, weights), out.numpy())
    return out.to(own.dtype)


def backward(
    own: Tensor, other: Tensor, rows: Tensor, geometry: Tensor, weights: Tensor, d_out: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """The gradients of `own`, `other` and `weights`.

    Each thread adds up its own share of the gradients, for just the span of rows that its points reach.
    """
    shares = np.linspace(0, len(own), min(len(own), torch.get_num_threads()) + 1).astype(np.int64)
    reached = [rows[start:stop].aminmax() for start, stop in pairwise(shares)]
    firsts, counts = np.array([(int(low), int(high - low) + 1) for low, high in reached]).T.copy()
    d_own, d_weights = torch.zeros(own.shape), torch.zeros(len(firsts), *weights.shape)
    d_spans = torch.zeros(len(firsts), counts.max(), other.shape[1])
    _backward(shares, firsts, *as_arrays(own, other, rows, geometry, weights, d_out, d_own, d_spans, d_weights))
    d_other = torch.zeros(other.shape)
    for first, count, span in zip(firsts, counts, d_spans, strict=True):
        d_other[first : first + count] += span[:count]
    return d_own.to(own.dtype), d_other.to(other.dtype), d_weights.sum(0)


@jit(forceinline=True)
def _edge(rows: np.ndarray, g: np.ndarray, i: int, k: int) -> tuple:
    return np.uint64(rows[i, k]), g[i, k, 0], g[i, k, 1], g[i, k, 2], g[i, k, 3]


@jit(forceinline=True, fastmath=True)
def _message_and_gate(own: float, other: np.ndarray, edge: Edge, w: np.ndarray, c: int) -> tuple:
    j, x, y, z, r = edge
    message = max(own + other[j, c] + x * w[0, c] + y * w[1, c] + z * w[2, c] + r * w[3, c], _ZERO)
    return message, w[8, c] + x * w[4, c] + y * w[5, c] + z * w[6, c] + r * w[7, c]


@jit(parallel=True)
def _forward(
    own: np.ndarray, other: np.ndarray, rows: np.ndarray, g: np.ndarray, w: np.ndarray, out: np.ndarray
) -> None:
    for run in numba.prange((len(own) + RUN - 1) // RUN):
        start, stop = run * RUN, (run + 1) * RUN
        messages(own[start:stop], other, rows[start:stop], g[start:stop], w, out[start:stop])


@jit()
def messages(
    own: np.ndarray, other: np.ndarray, rows: np.ndarray, g: np.ndarray, w: np.ndarray, out: np.ndarray
) -> None:
    """Writes the edge messages of a run of points to `out`, which may be `own`.

    The gate is linear, so its weights meet sums over the edges and stay out of the loop.
    """
    count, width = rows.shape[1], own.shape[1]
    zero, share = splat(_ZERO, LANES), splat(np.float32(1 / count), LANES)
    for i in range(np.uint64(len(own))):
        for c in range(0, width, LANES):
            wx, wy = load(w, c, LANES), load(w, width + c, LANES)
            wz, wr = load(w, 2 * width + c, LANES), load(w, 3 * width + c, LANES)
            mine = load(own, np.int64(i) * width + c, LANES)
            by_x = by_y = by_z = by_r = total = zero
            for k in range(np.uint64(count)):
                x, y = splat(g[i, k, 0], LANES), splat(g[i, k, 1], LANES)
                z, r = splat(g[i, k, 2], LANES), splat(g[i, k, 3], LANES)
                theirs = load(other, rows[i, k] * width + c, LANES)
                # Two short chains of sums overlap better than one long one.
                first, second = add_product(mine, x, wx), add_product(theirs, z, wz)
                message = at_least(add(add_product(first, y, wy), add_product(second, r, wr)), zero)
                by_x, by_y = add_product(by_x, message, x), add_product(by_y, message, y)
                by_z, by_r, total = add_product(by_z, message, z), add_product(by_r, message, r), add(total, message)
            total, place = multiply(total, load(w, 8 * width + c, LANES)), 4 * width + c
            for sums in by_x, by_y, by_z, by_r:
                total, place = add_product(total, sums, load(w, place, LANES)), place + width
            store(out, np.int64(i) * width + c, multiply(total, share))


@jit(parallel=True, fastmath=True)
def _backward(
    shares: np.ndarray,
    firsts: np.ndarray,
    own: np.ndarray,
    other: np.ndarray,
    rows: np.ndarray,
    g: np.ndarray,
    w: np.ndarray,
    d_out: np.ndarray,
    d_own: np.ndarray,
    d_spans: np.ndarray,
    d_weights: np.ndarray,
) -> None:
    count, width = rows.shape[1], own.shape[1]
    share = np.float32(1 / count)
    for thread in numba.prange(len(firsts)):
        d_w, d_other = d_weights[thread], d_spans[thread]
        d_message, d_gate = np.empty((count, width), np.float32), np.empty((count, width), np.float32)
        for i in range(np.uint64(shares[thread]), np.uint64(shares[thread + 1])):
            for k in range(count):
                edge = _edge(rows, g, i, k)
                for c in range(width):
                    message, gate = _message_and_gate(own[i, c], other, edge, w, c)
                    d_gate[k, c] = d_out[i, c] * share * message
                    d_message[k, c] = d_out[i, c] * share * gate * np.float32(message > 0)
                j = np.uint64(rows[i, k] - firsts[thread])
                for c in range(width):
                    d_other[j, c] += d_message[k, c]
                    d_own[i, c] += d_message[k, c]
                    d_w[8, c] += d_gate[k, c]
            for axis in range(4):
                for k in range(0, count - 1, 2):
                    first, second = g[i, k, axis], g[i, k + 1, axis]
                    for c in range(width):
                        d_w[axis, c] += d_message[k, c] * first + d_message[k + 1, c] * second
                    for c in range(width):
                        d_w[4 + axis, c] += d_gate[k, c] * first + d_gate[k + 1, c] * second
