"""Farthest-point sampling within each cloud of a batch."""

import numba
import numpy as np
import torch
from torch import Tensor

from pcfix.jit import jit
from pcfix.kernels.packed import Packed, gather


def farthest_rows(cloud: Packed, count: int) -> Tensor:
    """Rows of `cloud.points`, (B, count) int64: each cloud's first, then always the one farthest from those before.

    Once a cloud has no new position left, its first row is repeated. No cloud may be empty.
    """
    if cloud.points.device.type != "cpu":
        return farthest_rows_plain(cloud, count)
    rows = np.empty((len(cloud.offsets) - 1, count), np.int64)
    _sample(np.ascontiguousarray(cloud.points.numpy().T), np.array(cloud.offsets), rows)
    return torch.from_numpy(rows)


def farthest_points(clouds: Tensor, count: int) -> Tensor:
    """(B, N, 3) to (B, count, 3), in the order of `farthest_rows`."""
    return gather(clouds.flatten(0, 1), farthest_rows(Packed.of(clouds), count))


def farthest_rows_plain(cloud: Packed, count: int) -> Tensor:
    """The same on any device. Shorter clouds are padded with their last point, which never wins a tie."""
    offsets = torch.tensor(cloud.offsets, device=cloud.points.device)[:, None]
    rows = (offsets[:-1] + torch.arange(max(cloud.sizes()), device=offsets.device)).minimum(offsets[1:] - 1)
    points, gaps = gather(cloud.points, rows), torch.full(rows.shape, torch.inf, device=rows.device)
    chosen = [torch.zeros_like(rows[:, :1])]
    for _ in range(count - 1):
        last = points.gather(1, chosen[-1][..., None].expand(-1, 1, 3))
        gaps = gaps.minimum((points - last).square().sum(-1))
        chosen.append(gaps.argmax(1, keepdim=True))
    return rows.gather(1, torch.cat(chosen, 1))


@jit(parallel=True)
def _sample(columns: np.ndarray, offsets: np.ndarray, rows: np.ndarray) -> None:
    for cloud in numba.prange(len(rows)):
        start, stop = offsets[cloud], offsets[cloud + 1]
        _sample_one(columns[0, start:stop], columns[1, start:stop], columns[2, start:stop], start, rows[cloud])


@jit()
def _sample_one(xs: np.ndarray, ys: np.ndarray, zs: np.ndarray, start: int, rows: np.ndarray) -> None:
    gaps, last, size = np.full(len(xs), np.inf, np.float32), np.int32(0), np.int32(len(xs))
    bits = gaps.view(np.int32)  # they sort as the distances do, and only reductions over integers vectorise
    for step in range(len(rows)):
        rows[step] = start + last
        x, y, z = xs[last], ys[last], zs[last]
        for i in range(len(xs)):
            dx, dy, dz = xs[i] - x, ys[i] - y, zs[i] - z
            gaps[i] = abs(min(gaps[i], dx * dx + dy * dy + dz * dz))  # without `abs` it is a slow masked store
        widest, last = np.int32(0), size
        for i in range(len(xs)):
            widest = max(widest, bits[i])
        for i in range(len(xs)):
            last = min(last, np.int32(i) if bits[i] == widest else size)
