"""Farthest-point sampling in plain torch."""

import torch
from torch import Tensor

from pcfix.kernels.packed import Packed, gather


def farthest_rows(cloud: Packed, count: int) -> Tensor:
    """(B, count) int64. Shorter clouds are padded with their last point, which never wins a tie."""
    offsets = cloud.bounds[:, None]
    rows = (offsets[:-1] + torch.arange(max(cloud.sizes()), device=offsets.device)).minimum(offsets[1:] - 1)
    points, gaps = gather(cloud.points, rows), torch.full(rows.shape, torch.inf, device=rows.device)
    chosen = [torch.zeros_like(rows[:, :1])]
    for _ in range(count - 1):
        last = points.gather(1, chosen[-1][..., None].expand(-1, 1, 3))
        gaps = gaps.minimum((points - last).square().sum(-1))
        chosen.append(gaps.argmax(1, keepdim=True))
    return rows.gather(1, torch.cat(chosen, 1))
