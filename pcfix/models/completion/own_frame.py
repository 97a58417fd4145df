"""A frame taken from a partial scan alone, so that its pose and unit do not matter."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor


class Frame(NamedTuple):
    centre: Tensor  # (B, 1, 3)
    axes: Tensor  # (B, 3, 3), as columns
    scale: Tensor  # (B, 1, 1)

    def enter(self, points: Tensor) -> Tensor:
        return (points - self.centre) @ self.axes / self.scale

    def leave(self, points: Tensor) -> Tensor:
        return points * self.scale @ self.axes.mT + self.centre


def own_frame(points: Tensor, up: Tensor, up_known: Tensor) -> Frame:
    """The principal axes of evenly sampled points (B, N, 3), each pointing to the longer tail.

    Where `up_known` (B,), the third axis is `up` (B, 3).
    """
    centre = points.mean(1, keepdim=True)
    centred, known = points - centre, up_known[:, None]
    scale = 2 * centred.square().sum(-1, keepdim=True).mean(1, keepdim=True).sqrt().clamp_min(1e-6)
    centred = centred / scale

    def widest_across(axis: Tensor) -> Tensor:
        rest = centred - (centred @ axis[..., None]) * axis[:, None]
        return _leading_axis(rest.mT @ rest)

    def to_tail(axis: Tensor) -> Tensor:
        return torch.where((centred @ axis[..., None]).pow(3).mean(1) < 0, -axis, axis)

    first = to_tail(widest_across(up * known))
    third = torch.where(known, up, to_tail(torch.linalg.cross(first, widest_across(first))))
    return Frame(centre, torch.stack([first, to_tail(torch.linalg.cross(third, first)), third], -1), scale)


def _leading_axis(covariance: Tensor) -> Tensor:
    """The top eigenvector by repeated squaring, which unlike `eigh` runs on every device without waiting for it."""
    for _ in range(12):
        covariance = covariance / covariance.norm(dim=(1, 2), keepdim=True).clamp_min(1e-30)
        covariance = covariance @ covariance
    column = covariance.norm(dim=1).argmax(-1)
    return F.normalize(covariance.gather(2, column[:, None, None].expand(-1, 3, 1))[..., 0], dim=-1)
