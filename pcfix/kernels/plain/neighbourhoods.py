"""Sums over each point's edges in plain torch. `kernels/neighbourhoods.py` documents the arguments and the results."""

import torch
from torch import Tensor

from pcfix.kernels.packed import gather

TINY = 1e-12


def squared_distances(points: Tensor, rows: Tensor) -> Tensor:
    return (gather(points, rows) - points[:, None]).square().sum(2).T


def moments(geometry: Tensor) -> tuple[Tensor, Tensor]:
    mean = geometry[..., :3].mean(1, keepdim=True)
    offsets = geometry[..., :3] - mean
    return mean[:, 0].T, (offsets[..., None] * offsets[..., None, :]).mean(1).permute(1, 2, 0)


def cosines_to_nearest(geometry: Tensor, count: int) -> Tensor:
    ways = geometry[:, 1 : count + 2, :3] / geometry[:, 1 : count + 2, 3:].clamp_min(TINY)
    return (ways[:, 1:] * ways[:, :1]).sum(2).T


def mean_and_least(values: Tensor, rows: Tensor, first: int) -> tuple[Tensor, Tensor]:
    around = gather(values, rows[:, first:])
    return around.mean(1), around.amin(1)


def over_planes(rows: Tensor, geometry: Tensor, own: Tensor, other: Tensor) -> Tensor:
    mine, theirs, offsets = own[:, None], gather(other, rows), geometry[..., :3]
    heights = [(offsets * normals).sum(2).abs() for normals in (mine, theirs)]
    return torch.stack([*heights, (mine * theirs).sum(2).square(), geometry[..., 3]], 2)
