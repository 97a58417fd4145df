"""Edge geometry and the edge message in plain torch. `kernels/edge.py` documents the arguments."""

import torch
from torch import Tensor

from pcfix.kernels.packed import gather

LONGEST_EDGE = 4  # in units of the query's scale; longer edges are shortened to it


def edge_geometry(queries: Tensor, points: Tensor, rows: Tensor, scale: Tensor) -> Tensor:
    offsets = (gather(points, rows) - queries[:, None]) / scale[:, None, None]
    length = offsets.norm(dim=-1, keepdim=True)
    return torch.cat([offsets, length], -1) / (length / LONGEST_EDGE).clamp_min(1)


def edge_message(own: Tensor, other: Tensor, rows: Tensor, geometry: Tensor, weights: Tensor) -> Tensor:
    message = torch.relu(own[:, None] + gather(other, rows) + geometry @ weights[:4])
    return (message * (geometry @ weights[4:8] + weights[8])).mean(1).to(own.dtype)
