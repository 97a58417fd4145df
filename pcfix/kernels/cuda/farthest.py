# mypy: disable-error-code="no-untyped-def"
"""`plain.farthest.farthest_rows` as one GPU kernel, with a program for each cloud."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from pcfix.kernels.cuda import OPTIONS
from pcfix.kernels.packed import Packed

BLOCK, WARPS = 2048, 8
MOST_POINTS = 1 << 16  # in a cloud. A program has one multiprocessor, where plain torch has the whole card


@triton.jit(do_not_specialize=["n", "count"])
def _sample(columns, offsets, gaps, out, n, count, BLOCK: tl.constexpr):
    """A key is a gap's bits above a row counted backwards, so that the largest is the first of the farthest points."""
    cloud = tl.program_id(0)
    start, stop = tl.load(offsets + cloud), tl.load(offsets + cloud + 1)
    xs, ys, zs = columns, columns + n, columns + n + n
    last, step = start, count * 0
    while step < count:
        tl.store(out + cloud * count + step, last)
        x, y, z = tl.load(xs + last), tl.load(ys + last), tl.load(zs + last)
        best, first = tl.zeros((BLOCK,), tl.int64) + (0x7FFFFFFF - start), start
        while first < stop:
            row = first + tl.arange(0, BLOCK)
            inside = row < stop
            dx = tl.load(xs + row, mask=inside, other=0.0) - x
            dy = tl.load(ys + row, mask=inside, other=0.0) - y
            dz = tl.load(zs + row, mask=inside, other=0.0) - z
            gap = tl.minimum(tl.load(gaps + row, mask=inside, other=0.0), dx * dx + dy * dy + dz * dz)
            tl.store(gaps + row, gap, mask=inside)
            key = gap.to(tl.int32, bitcast=True).to(tl.int64) << 32 | (0x7FFFFFFF - row)
            best = tl.where(inside, tl.maximum(best, key), best)
            first += BLOCK
        tl.debug_barrier()  # the next step reads the gaps that this one wrote
        last = 0x7FFFFFFF - (tl.max(best, 0) & 0x7FFFFFFF)
        step += 1


def farthest_rows(cloud: Packed, count: int) -> Tensor:
    """(B, count) int64."""
    columns = cloud.points.T.contiguous()
    gaps, rows = torch.full_like(columns[0], torch.inf), cloud.bounds.new_empty(len(cloud.offsets) - 1, count)
    with torch.cuda.device_of(rows):
        _sample[(len(rows),)](columns, cloud.bounds, gaps, rows, len(gaps), count, BLOCK, num_warps=WARPS, **OPTIONS)
    return rows
