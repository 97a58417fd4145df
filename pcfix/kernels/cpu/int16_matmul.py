"""Linear layers in 16-bit integers, which x86 processors multiply 1.6 times as fast as float32.

Each row of inputs has its own scale, so a point's result does not depend on the others. The error is about 2e-4 of the
result's size: that of float16, in which weights are stored, and a tenth of bfloat16's. With 1,024 inputs it is 1e-3.
"""

import numba
import numpy as np
import torch
from torch import Tensor

from pcfix.jit import jit
from pcfix.kernels.cpu import simd
from pcfix.kernels.cpu.simd import LANES, add_pair_products, load, splat
from pcfix.kernels.epilogue import ADD, GELU, RELU, SET

PANEL, GROUP = 2 * LANES, 6  # the outputs and rows that are summed at once, which fill 12 of AVX2's 16 registers
TILE = 8 * GROUP  # rows that stay in the first cache
LARGEST_INPUT, LARGEST_WEIGHT = 8191, 32_767
LARGEST_WEIGHT_SUM = 260_000  # times LARGEST_INPUT, with room for rounding, this fits in 31 bits
# The normal distribution function, less a half, over x: a polynomial in x squared that is exact at 4.
GAUSS_TERMS = (2.1543578e-08, -1.530159e-06, 4.6473939e-05, -0.00079820695, 0.0086868135, -0.064358732, 0.39770188)


def can_pack(weight: Tensor) -> bool:
    """Whether both sides of `weight` (out, in) are whole panels."""
    return not any(size % PANEL for size in weight.shape)


def pack(weight: Tensor, bias: Tensor | None) -> np.ndarray:
    """A layer (out, in) as (panels, in / 2 + 2, PANEL): inputs c and c + in / 2 as a pair, then scales, then biases."""
    shape = len(weight) // PANEL, weight.shape[1] // 2 + 2, PANEL
    packed = torch.empty(shape, dtype=torch.int32).numpy()  # torch aligns it to cache lines
    _pack(weight.numpy(), np.zeros(len(weight), np.float32) if bias is None else bias.numpy(), packed)
    return packed


def linear(x: Tensor, packed: np.ndarray, out: Tensor | None = None, then: int = SET) -> Tensor:
    """`F.linear` of float32 `x` (..., in) with a layer from `pack`, then the epilogue. `out` must be contiguous."""
    assert x.shape[-1] == 2 * (packed.shape[1] - 2)
    out = torch.empty(*x.shape[:-1], len(packed) * PANEL) if out is None else out
    _linear(x.flatten(0, -2).contiguous().numpy(), packed, out.view(-1, len(packed) * PANEL).numpy(), then)
    return out


@jit(fastmath=True)
def _pack(weight: np.ndarray, bias: np.ndarray, packed: np.ndarray) -> None:
    half, floats = weight.shape[1] // 2, packed.view(np.float32)
    for output in range(len(weight)):
        row, panel, lane = weight[output], output // PANEL, output % PANEL
        total = largest = np.float32(1e-30)
        for value in row:
            total, largest = total + abs(value), max(largest, abs(value))
        factor = np.float32(min(LARGEST_WEIGHT / largest, LARGEST_WEIGHT_SUM / total))
        for c in range(half):
            low, high = np.int32(np.rint(row[c] * factor)), np.int32(np.rint(row[c + half] * factor))
            packed[panel, c, lane] = low & 0xFFFF | high << 16
        floats[panel, half, lane], floats[panel, half + 1, lane] = 1 / factor, bias[output]


@jit(parallel=True)
def _linear(x: np.ndarray, packed: np.ndarray, out: np.ndarray, then: int) -> None:
    for tile in numba.prange((len(x) + TILE - 1) // TILE):
        start = tile * TILE
        multiply_tile(x[start : start + TILE], packed, out[start : start + TILE], then, room_for(x.shape[1]))


@jit()
def room_for(width: int) -> np.ndarray:
    """A work buffer for `multiply_tile`: a tile's rows of `width` inputs as int16 pairs, and then their scales."""
    return np.empty(TILE * (width // 2 + 1), np.int32)


@jit(error_model="numpy")
def multiply_tile(x: np.ndarray, packed: np.ndarray, out: np.ndarray, then: int, room: np.ndarray) -> None:
    """`linear` for one tile `x` (at most TILE, in), on one thread. `out` may be `x`; `room` is from `room_for`."""
    simd.never_inline()
    half, count = x.shape[1] // 2, len(x)
    scales, floats = room[TILE * half :].view(np.float32), packed.view(np.float32)
    for row in range(count):
        scales[row] = _round_row(x, row, room)
    for panel in range(len(packed)):
        weights = panel * (half + 2) * PANEL
        for row in range(0, count, GROUP):  # the last group's spare rows hold anything, and are not stored
            s0 = s1 = s2 = s3 = s4 = s5 = splat(np.int32(0), PANEL)
            for c in range(half):
                w, at = load(packed, weights + c * PANEL, PANEL), row * half + c
                s0 = add_pair_products(s0, w, splat(room[np.uint64(at)], PANEL))
                s1 = add_pair_products(s1, w, splat(room[np.uint64(at + half)], PANEL))
                s2 = add_pair_products(s2, w, splat(room[np.uint64(at + 2 * half)], PANEL))
                s3 = add_pair_products(s3, w, splat(room[np.uint64(at + 3 * half)], PANEL))
                s4 = add_pair_products(s4, w, splat(room[np.uint64(at + 4 * half)], PANEL))
                s5 = add_pair_products(s5, w, splat(room[np.uint64(at + 5 * half)], PANEL))
            scale, bias = load(floats, weights + half * PANEL, PANEL), load(floats, weights + (half + 1) * PANEL, PANEL)
            i = row
            for sums in (s0, s1, s2, s3, s4, s5):
                if i < count:
                    both = simd.multiply(scale, splat(scales[np.uint64(i)], PANEL))
                    result, place = simd.add_product(bias, simd.to_floats(sums), both), i * out.shape[1] + panel * PANEL
                    if then == RELU:
                        result = simd.at_least(result, splat(np.float32(0), PANEL))
                    elif then == GELU:
                        result = _gelu(result)
                    elif then == ADD:
                        result = simd.add(result, load(out, place, PANEL))
                    simd.store(out, place, result)
                i += 1


@jit(forceinline=True, error_model="numpy")
def _round_row(x: np.ndarray, row: int, room: np.ndarray) -> np.float32:
    """Puts a row into `room` as pairs of integers, and returns what one of their units stands for."""
    start, half, sizes = row * x.shape[1], x.shape[1] // 2, splat(np.float32(1e-30), LANES)
    for c in range(0, 2 * half, LANES):
        sizes = simd.larger_size(sizes, load(x, start + c, LANES))
    largest = simd.largest_lane(sizes)
    factor = splat(np.float32(LARGEST_INPUT) / largest, LANES)
    for c in range(0, half, LANES):
        pairs = simd.to_pairs(load(x, start + c, LANES), load(x, start + half + c, LANES), factor)
        simd.store(room, row * half + c, pairs)
    return largest * np.float32(1 / LARGEST_INPUT)


@jit(forceinline=True)
def _gelu(x: simd.SimdVector) -> simd.SimdVector:
    """Within 4e-4 of the true function."""
    within = simd.at_most(simd.at_least(x, splat(np.float32(-4), PANEL)), splat(np.float32(4), PANEL))
    square, total = simd.multiply(within, within), splat(np.float32(GAUSS_TERMS[0]), PANEL)
    for term in GAUSS_TERMS[1:]:
        total = simd.add_product(splat(np.float32(term), PANEL), total, square)
    return simd.multiply(x, simd.add_product(splat(np.float32(0.5), PANEL), total, within))
