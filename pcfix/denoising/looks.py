"""What the networks, and the geometry itself, say about each point of a batch."""

from dataclasses import dataclass

import torch
from torch import Tensor

from pcfix.kernels.edge import Edges
from pcfix.kernels.packed import gather
from pcfix.models.denoiser import DenoisingNetwork
from pcfix.models.network import Network
from pcfix.models.pyramid import Pyramid

LONGEST_MOVE_ON_LINES = 4  # in the line's own roughness


@dataclass(frozen=True)
class Looks:
    """Each method is a `passes.Look`."""

    denoiser: DenoisingNetwork
    classifier: Network
    fast: bool

    def classify(self, pyramid: Pyramid, unit: Tensor) -> dict[str, Tensor]:
        return {"kinds": self.classifier(pyramid).softmax(1).nan_to_num_(0)}

    def denoise(self, pyramid: Pyramid, unit: Tensor, noise: float | None = None) -> dict[str, Tensor]:
        move, level, outlier = self.denoiser.estimate(
            pyramid, None if noise is None else min(noise, 1e30) / unit, self.fast
        )
        return {
            "move": move.nan_to_num(0, 0, 0) * unit[:, None],
            "scale": pyramid.scale * unit,
            "noise": level.nan_to_num(0, 0, 0) * unit,
            "outlier": outlier.sigmoid().nan_to_num_(1),
        }

    def first(self, pyramid: Pyramid, unit: Tensor, noise: float | None = None) -> dict[str, Tensor]:
        on_lines = {"reach_on_lines": LONGEST_MOVE_ON_LINES * line_roughness(pyramid) * unit}
        return on_lines | self.classify(pyramid, unit) | self.denoise(pyramid, unit, noise)


def line_roughness(pyramid: Pyramid) -> Tensor:
    """Where the neighbours form a line, how far its points lie from it; elsewhere infinity: (N,).

    The denoiser learnt from surfaces alone, and would bend a clean wire or a lone scan ring.
    """
    edges, roughness = pyramid.around[0], torch.full_like(pyramid.scale, torch.inf)
    furthest = edges.geometry[:, -4:]
    along = (furthest[:, :3, :3] * furthest[:, 3:, :3]).sum(-1).abs() > 0.85 * furthest[:, :3, 3] * furthest[:, 3:, 3]
    rows = along.all(1).nonzero()[:, 0]
    near = edges.rows[rows]
    near = near[gather(along.all(1), near).sum(1) >= near.shape[1] // 2]  # one point alone may be in line by chance
    members = near.flatten().unique()
    roughness[members] = _off_chord(Edges(edges.rows[members], edges.geometry[members])) * pyramid.scale[members]
    roughness[members] = gather(roughness, edges.rows[members]).sort().values[:, 9]
    return roughness


def _off_chord(edges: Edges) -> Tensor:
    """Each point's distance from the line through its two nearest neighbours."""
    first, second = edges.geometry[:, 1, :3], edges.geometry[:, 2, :3]
    return torch.linalg.cross(first, second).norm(dim=1) / (first - second).norm(dim=1).clamp_min(1e-12)
