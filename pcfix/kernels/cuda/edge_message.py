# mypy: disable-error-code="no-untyped-def"
"""`plain.edge.edge_message` and its gradient as fused GPU kernels."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from pcfix.kernels.cuda import OPTIONS

VALUES_A_PROGRAM = 1024


@triton.jit
def _rows(weights, first, channel, E: tl.constexpr):
    at = weights + first * E + channel[None, :]
    return tl.load(at), tl.load(at + E), tl.load(at + 2 * E), tl.load(at + 3 * E)


@triton.jit
def _geometry(geometry, edge):
    at = geometry + edge[:, None] * 4
    return tl.load(at), tl.load(at + 1), tl.load(at + 2), tl.load(at + 3)


@triton.jit(do_not_specialize=["n"])
def _forward(a, b, index, geometry, weights, out, n, K: tl.constexpr, E: tl.constexpr, ROWS: tl.constexpr):
    row = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    inside, row, channel = row < n, tl.minimum(row, n - 1), tl.max_contiguous(tl.arange(0, E), 4)
    w0, w1, w2, w3 = _rows(weights, 0, channel, E)
    u0, u1, u2, u3 = _rows(weights, 4, channel, E)
    u4 = tl.load(weights + 8 * E + channel[None, :])
    own = tl.load(a + row[:, None] * E + channel[None, :]).to(tl.float32)
    total = tl.zeros((ROWS, E), tl.float32)
    for k in tl.range(K, loop_unroll_factor=4):
        x, y, z, r = _geometry(geometry, row * K + k)
        other = tl.load(b + tl.load(index + row * K + k)[:, None] * E + channel[None, :]).to(tl.float32)
        message = tl.maximum(own + other + x * w0 + y * w1 + z * w2 + r * w3, 0.0)
        total += message * (u4 + x * u0 + y * u1 + z * u2 + r * u3)
    tl.store(out + row[:, None] * E + channel[None, :], total / K, mask=inside[:, None])


@triton.jit(do_not_specialize=["n"])
def _backward(
    a, b, index, geometry, weights, d_out, d_a, d_b, d_weights, n, K: tl.constexpr, E: tl.constexpr, ROWS: tl.constexpr
):
    row = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    inside, row, channel = row < n, tl.minimum(row, n - 1), tl.max_contiguous(tl.arange(0, E), 4)
    w0, w1, w2, w3 = _rows(weights, 0, channel, E)
    u0, u1, u2, u3 = _rows(weights, 4, channel, E)
    u4 = tl.load(weights + 8 * E + channel[None, :])
    here = row[:, None] * E + channel[None, :]
    own = tl.load(a + here).to(tl.float32)
    grad = tl.load(d_out + here, mask=inside[:, None], other=0.0).to(tl.float32) / K
    zero = tl.zeros((ROWS, E), tl.float32)
    d_own, s0, s1, s2, s3, s4, s5, s6, s7, s8 = zero, zero, zero, zero, zero, zero, zero, zero, zero, zero
    for k in range(K):
        x, y, z, r = _geometry(geometry, row * K + k)
        there = tl.load(index + row * K + k)[:, None] * E + channel[None, :]
        message = tl.maximum(own + tl.load(b + there).to(tl.float32) + x * w0 + y * w1 + z * w2 + r * w3, 0.0)
        d_message = tl.where(message > 0, grad * (u4 + x * u0 + y * u1 + z * u2 + r * u3), 0.0)
        d_gate = grad * message
        tl.atomic_add(d_b + there, d_message, sem="relaxed")
        d_own += d_message
        s0, s1, s2, s3 = s0 + d_message * x, s1 + d_message * y, s2 + d_message * z, s3 + d_message * r
        s4, s5, s6, s7, s8 = s4 + d_gate * x, s5 + d_gate * y, s6 + d_gate * z, s7 + d_gate * r, s8 + d_gate
    tl.store(d_a + here, d_own, mask=inside[:, None])
    at = d_weights + tl.program_id(0) * 9 * E + channel
    tl.store(at, tl.sum(s0, 0))
    tl.store(at + E, tl.sum(s1, 0))
    tl.store(at + 2 * E, tl.sum(s2, 0))
    tl.store(at + 3 * E, tl.sum(s3, 0))
    tl.store(at + 4 * E, tl.sum(s4, 0))
    tl.store(at + 5 * E, tl.sum(s5, 0))
    tl.store(at + 6 * E, tl.sum(s6, 0))
    tl.store(at + 7 * E, tl.sum(s7, 0))
    tl.store(at + 8 * E, tl.sum(s8, 0))


def _blocks(own: Tensor) -> tuple[int, int]:
    rows = VALUES_A_PROGRAM // own.shape[1]
    return triton.cdiv(len(own), rows), rows


def forward(own: Tensor, other: Tensor, index: Tensor, geometry: Tensor, weights: Tensor) -> Tensor:
    """The messages, (N, C). `kernels/edge.py` documents the arguments."""
    (n, width), (blocks, rows), out = own.shape, _blocks(own), torch.empty_like(own)
    with torch.cuda.device_of(own):
        _forward[(blocks,)](own, other, index, geometry, weights, out, n, index.shape[1], width, rows, **OPTIONS)
    return out


def backward(
    own: Tensor, other: Tensor, index: Tensor, geometry: Tensor, weights: Tensor, d_out: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """The gradients of `own`, `other` and `weights`."""
    (n, width), (blocks, rows) = own.shape, _blocks(own)
    d_own, d_other = torch.empty_like(own), torch.zeros_like(other, dtype=torch.float32)
    d_weights = weights.new_empty(blocks, 9, width)
    with torch.cuda.device_of(own):
        _backward[(blocks,)](
            own, other, index, geometry, weights, d_out, d_own, d_other, d_weights, n, index.shape[1], width, rows,
            **OPTIONS,
        )  # fmt: skip
    return d_own, d_other.to(other.dtype), d_weights.sum(0)
