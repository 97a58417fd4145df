"""Geometry on batches of equally large clouds, (B, N, 3)."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from pcfix.kernels.neighbours import neighbours
from pcfix.kernels.packed import Packed, gather
from pcfix.models.pyramid import Levels, Pyramid, coarsest_levels


class Dice:
    """Each call gives one uniform number for each cloud of the batch: (B, 1, 1)."""

    def __init__(self, batch: Tensor) -> None:
        self.count, self.device = len(batch), batch.device

    def __call__(self, low: float = 0.0, high: float = 1.0) -> Tensor:
        return torch.rand(self.count, 1, 1, device=self.device) * (high - low) + low


def random_rotations(count: int, device: torch.device) -> Tensor:
    """Uniform rotations (count, 3, 3), half of them mirrored, to multiply rows of points by."""
    u, v = torch.randn(2, count, 3, device=device)
    u = F.normalize(u, dim=-1)
    v = F.normalize(v - u * (u * v).sum(-1, keepdim=True), dim=-1)
    return torch.stack([u, v, torch.linalg.cross(u, v) * torch.randn(count, 1, device=device).sign()], 1)


def random_pyramid(cloud: Packed) -> Pyramid:
    first = int(torch.randint(1 << 40, ()))
    return Pyramid(cloud.points, Levels.of(cloud, coarsest_levels(first + np.arange(len(cloud.points)))))


def nearest_rows(queries: Tensor, among: Tensor, k: int) -> Tensor:
    """(B * N, k) rows of `among.flatten(0, 1)`, nearest first. A diverged network's NaN is for the loss to show."""
    return neighbours(Packed.of(queries.nan_to_num(0, 0, 0)), Packed.of(among.nan_to_num(0, 0, 0)), k)


def nearest(queries: Tensor, among: Tensor, k: int, values: Tensor | None = None) -> Tensor:
    """The k nearest points of `among`, or their `values` (B, M, C): (B, N, k, C). Gradients reach the values."""
    values = among if values is None else values
    return gather(values.flatten(0, 1), nearest_rows(queries, among, k)).unflatten(0, queries.shape[:2])


def squared_to_nearest(cloud: Tensor, among: Tensor) -> Tensor:
    """(B, N)"""
    return (nearest(cloud, among, 1)[:, :, 0] - cloud).square().sum(-1)


def chamfer(cloud: Tensor, truth: Tensor) -> Tensor:
    """The two mean squared distances, summed: (B,)."""
    return squared_to_nearest(cloud, truth).mean(1) + squared_to_nearest(truth, cloud).mean(1)
