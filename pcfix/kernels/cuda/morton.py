# mypy: disable-error-code="no-untyped-def"
"""The work that a `MortonTree` does for each point, as two GPU kernels in place of forty operations of torch."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from pcfix.kernels.cuda import OPTIONS
from pcfix.kernels.packed import Packed
from pcfix.kernels.plain.neighbours import Located, MortonTree

BLOCK = 1024  # values a program


@triton.jit
def columns(at):
    return tl.load(at), tl.load(at + 1), tl.load(at + 2), tl.load(at + 3)


@triton.jit
def next_key(keys, last):
    """Each row's smallest key above its `last`."""
    return tl.min(tl.where(keys > last[:, None], keys, 0x7FFFFFFFFFFFFFFF), 1)


@triton.jit
def _count_below(ascending, length, value):
    """`torch.searchsorted`."""
    low, span = tl.zeros(value.shape, tl.int32), length
    while span > 1:
        half = span // 2
        low = tl.where(tl.load(ascending + low + half - 1) < value, low + half, low)
        span -= half
    return low + (tl.load(ascending + low) < value).to(tl.int32)


@triton.jit
def _every_third_bit(value, lines, count, cells):
    """A coordinate's cell, with two zeros between its bits."""
    above = tl.minimum(_count_below(lines, count, value), count - 1)
    low, high = tl.load(lines + tl.maximum(above - 1, 0)), tl.load(lines + above)
    part = tl.where(value > low, (value - low) / tl.maximum(tl.maximum(high, value) - low, 1e-37), 0.0)
    cell = ((above + part) / (count + 1) * cells).to(tl.int64) & (cells - 1)  # even of a point that is not finite
    cell = (cell | cell << 16) & 0xFF0000FF0000FF
    cell = (cell | cell << 8) & 0x00F00F00F00F
    cell = (cell | cell << 4) & 0x0C30C30C30C3
    return (cell | cell << 2) & 0x249249249249


@triton.jit(do_not_specialize=["n", "clouds", "count", "cells"])
def _locate(points, bounds, lines, located, codes, n, clouds, count, cells, BLOCK: tl.constexpr):
    row = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside, row = row < n, tl.minimum(row, n - 1)
    cloud = _count_below(bounds + 1, clouds, row + 1)
    tl.store(located + row * 4 + 3, cloud.to(tl.float32), mask=inside)
    code = cloud.to(tl.int64) * cells * cells * cells
    for axis in tl.static_range(3):
        value = tl.load(points + row * 3 + axis)
        tl.store(located + row * 4 + axis, value, mask=inside)
        code += _every_third_bit(value, lines + axis * count, count, cells) << (2 - axis)
    tl.store(codes + row, code, mask=inside)


@triton.jit(do_not_specialize=["n", "count"])
def _reach(
    queries, their_codes, points, codes, bounds, out, n, count,
    K: tl.constexpr, SLOTS: tl.constexpr, ROWS: tl.constexpr,
):  # fmt: skip
    row = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    inside, row, slot = row < n, tl.minimum(row, n - 1), tl.arange(0, SLOTS)[None, :]
    x, y, z, cloud = columns(queries + row * 4)
    first, end = tl.load(bounds + cloud.to(tl.int32)), tl.load(bounds + cloud.to(tl.int32) + 1)
    start = tl.maximum(tl.minimum(_count_below(codes, count, tl.load(their_codes + row)) - K, end - 2 * K), first)
    window = start[:, None] + slot
    at = points + tl.minimum(window, count - 1) * 4
    dx, dy, dz = tl.load(at) - x[:, None], tl.load(at + 1) - y[:, None], tl.load(at + 2) - z[:, None]
    squared = dx * dx + dy * dy + dz * dz
    counted = (slot < 2 * K) & (window < end[:, None]) & (squared < 1e38)  # the next float up must not be infinity
    keys = tl.where(counted, squared, 1e38).to(tl.int32, bitcast=True).to(tl.int64) << 32 | slot
    last = tl.zeros((ROWS,), tl.int64) - 1
    for _ in range(K):
        last = next_key(keys, last)
    tl.store(out + row, (last >> 32).to(tl.int32).to(tl.float32, bitcast=True) * (1 + 1e-5), mask=inside)


class FusedTree(MortonTree):
    def locate(self, cloud: Packed) -> Located:
        n, clouds = len(cloud.points), len(cloud.offsets) - 1
        located = Located(cloud.points.new_empty(n, 4), cloud.bounds.new_empty(n))
        with torch.cuda.device_of(cloud.points):
            _locate[(triton.cdiv(n, BLOCK),)](
                cloud.points.contiguous(), cloud.bounds, self.lines, *located,
                n, clouds, self.lines.shape[1], 1 << self.bits, BLOCK, **OPTIONS,
            )  # fmt: skip
        return located

    def reach(self, asked: Located, k: int) -> Tensor:
        n, slots = len(asked.points), triton.next_power_of_2(2 * k)
        out, rows = asked.points.new_empty(n), max(BLOCK // slots, 1)
        with torch.cuda.device_of(out):
            _reach[(triton.cdiv(n, rows),)](
                *asked, self.points, self.codes, self.among.bounds, out, n, len(self.codes), k, slots, rows, **OPTIONS
            )
        return out
