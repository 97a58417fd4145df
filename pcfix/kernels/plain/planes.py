"""Local planes in plain torch. `kernels/planes.py` documents the argument and the results."""

import torch
from torch import Tensor

SOFTNESS = 1e-5  # of the neighbours' spread; keeps lines and exact planes well conditioned


def local_planes(geometry: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The adjugate of the covariance weighs each principal axis by one over its variance."""
    mean = geometry[..., :3].mean(1, keepdim=True)
    offsets = geometry[..., :3] - mean
    covariance = (offsets[..., None] * offsets[..., None, :]).mean(1)
    spread = covariance.diagonal(dim1=1, dim2=2).sum(1)[:, None, None] + 1e-12
    rows = covariance / spread + SOFTNESS * torch.eye(3, device=geometry.device)
    adjugate = torch.linalg.cross(rows.roll(-1, 1), rows.roll(1, 1))
    trace = adjugate.diagonal(dim1=1, dim2=2).sum(1)[:, None, None]
    across = adjugate * trace / adjugate.square().sum((1, 2), keepdim=True)
    variance = ((rows[:, :1] * adjugate[:, :1]).sum(2, keepdim=True) / trace).clamp_min(0) * spread
    return across.permute(1, 2, 0), (across * mean).sum(2).T, variance[:, 0].sqrt().T
