"""A last stage for a completer, in which each new point looks at the measured ones nearest to it."""

import torch
from torch import Tensor, nn

from pcfix.kernels.edge import Edges, measure_edges
from pcfix.kernels.neighbours import neighbours
from pcfix.kernels.packed import Packed
from pcfix.models.block import GraphBlock

WIDTH, NEIGHBOURS = 32, 8
UNIT = 0.04  # of an edge and of a move, in the scan's own frame


class LocalStage(nn.Module):
    """New points do not see each other, so their number does not matter. Untrained, it moves nothing."""

    def __init__(self, blocks: int, features: int) -> None:
        super().__init__()
        self.measured = nn.Parameter(torch.randn(1, WIDTH))
        self.embed, self.head = nn.Linear(features, WIDTH), nn.Linear(WIDTH, 3, bias=False)
        self.among, self.towards = (
            nn.ModuleList(GraphBlock(WIDTH, hidden=64) for _ in range(blocks)) for _ in range(2)
        )
        nn.init.zeros_(self.head.weight)

    def forward(self, points: Tensor, features: Tensor, scan: Tensor) -> Tensor:
        """The moves of `points` (B, n, 3), given their features (B, n, F) and the scan (B, m, 3)."""
        new, measured = Packed.of(points.nan_to_num(0, 0, 0)), Packed.of(scan)
        within, across = _edges(measured, measured), _edges(new, measured)
        with torch.autocast(points.device.type, enabled=False):
            known, h = self.measured.repeat(len(measured.points), 1), self.embed(features.flatten(0, 1))
            for among, towards in zip(self.among, self.towards, strict=True):
                known = among(known, within)
                h = towards(h, across, known)
            return UNIT * self.head(h).view_as(points)


def _edges(queries: Packed, among: Packed) -> Edges:
    unit = torch.full_like(queries.points[:, 0], UNIT)
    return measure_edges(queries.points, among.points, neighbours(queries, among, NEIGHBOURS), unit)
