# mypy: disable-error-code="no-untyped-def"
"""`plain.neighbours.search` as one GPU kernel: a packet of nearby queries walks the tree together, with no stack."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from pcfix.kernels.cuda import OPTIONS
from pcfix.kernels.cuda.morton import FusedTree, columns, next_key
from pcfix.kernels.packed import Packed
from pcfix.kernels.plain.neighbours import FAN, LEAF

PACKET = 32


@triton.jit
def _gap(value, low, minus_high):
    return tl.maximum(tl.maximum(low - value, value + minus_high), 0.0)


@triton.jit(do_not_specialize=["n", "count", "first_leaf"])
def _search(
    queries, reach, points, boxes, order, out, n, count, first_leaf,
    K: tl.constexpr, SLOTS: tl.constexpr, PACKET: tl.constexpr, LEAF: tl.constexpr, FAN: tl.constexpr,
):  # fmt: skip
    """A key is a squared distance's bits above a row, so that one comparison orders both."""
    row = tl.program_id(0) * PACKET + tl.arange(0, PACKET)
    inside, row, slot, lane = row < n, tl.minimum(row, n - 1), tl.arange(0, SLOTS), tl.arange(0, LEAF)
    x, y, z, cloud = columns(queries + row * 4)
    limit = tl.load(reach + row)
    unfilled = ((limit.to(tl.int32, bitcast=True).to(tl.int64) + 1) << 32)[:, None] + slot[None, :]
    best = tl.where(slot[None, :] < K, unfilled, -1)
    node = first_leaf * 0
    while node >= 0:
        lx, ly, lz, first_cloud = columns(boxes + node * 8)
        hx, hy, hz, minus_last_cloud = columns(boxes + node * 8 + 4)
        gx, gy, gz = _gap(x, lx, hx), _gap(y, ly, hy), _gap(z, lz, hz)
        near = (gx * gx + gy * gy + gz * gz <= limit) & (_gap(cloud, first_cloud, minus_last_cloud) == 0)
        wanted = tl.max(near.to(tl.int32), 0) > 0
        if wanted & (node < first_leaf):
            node = node * FAN + 1
        else:
            if wanted:
                rows = (node - first_leaf) * LEAF + lane
                px, py, pz, their_cloud = columns(points + rows * 4)
                dx, dy, dz = px[None, :] - x[:, None], py[None, :] - y[:, None], pz[None, :] - z[:, None]
                squared = tl.where(their_cloud[None, :] == cloud[:, None], dx * dx + dy * dy + dz * dz, float("inf"))
                keys = squared.to(tl.int32, bitcast=True).to(tl.int64) << 32 | rows[None, :].to(tl.int64)
                nearest, worst = tl.min(keys, 1), tl.max(best, 1)
                closer = tl.max((nearest < worst).to(tl.int32), 0)  # Triton 3.2 and 3.3 take no call in a condition
                while closer > 0:
                    best = tl.where(best == worst[:, None], tl.minimum(nearest, worst)[:, None], best)
                    keys = tl.where(keys == nearest[:, None], 0x7FFFFFFFFFFFFFFF, keys)
                    nearest, worst = tl.min(keys, 1), tl.max(best, 1)
                    closer = tl.max((nearest < worst).to(tl.int32), 0)
                limit = tl.minimum(limit, (worst >> 32).to(tl.int32).to(tl.float32, bitcast=True))
            while (node > 0) & (node % FAN == 0):
                node = (node - 1) // FAN
            node = tl.where(node > 0, node + 1, -1)
    last, found = tl.zeros((PACKET,), tl.int64) - 1, tl.zeros((PACKET, SLOTS), tl.int64)
    for column in range(K):
        last = next_key(best, last)
        found = tl.where(slot[None, :] == column, last[:, None], found)
    neighbours = tl.load(order + tl.minimum(found & 0x7FFFFFFF, count - 1)).to(tl.int32)
    tl.store(out + row[:, None] * K + slot[None, :], neighbours, mask=inside[:, None] & (slot[None, :] < K))


def search(queries: Packed, tree: FusedTree, k: int) -> Tensor:
    """(Q, k) int32, nearest first; columns beyond a small cloud's size hold nothing of use."""
    n = len(queries.points)
    rows = queries.points.new_empty(n, k, dtype=torch.int32)
    with torch.cuda.device_of(rows):
        _search[(triton.cdiv(n, PACKET),)](
            *tree.start_search(queries, k), tree.points, tree.boxes, tree.order, rows, n, len(tree.order),
            tree.first_leaf, k, triton.next_power_of_2(k), PACKET, LEAF, FAN, num_warps=1, **OPTIONS,
        )  # fmt: skip
    return rows
