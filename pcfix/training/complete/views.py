"""Partial scans made from whole shapes, on the training device."""

import torch
import torch.nn.functional as F
from torch import Tensor

from pcfix.kernels.farthest import farthest_points
from pcfix.kernels.transfer import to_device
from pcfix.training.batched import Dice, nearest


def make_partial(shapes: Tensor, count: int, up: Tensor | None) -> Tensor:
    """`count` evenly spread points of one view, two views or a cut, sometimes occluded, thinned or noisy.

    shapes: (B, N, 3), within the unit sphere. Most views are from above the horizon, if `up` (3,) is known.
    """
    dice, size = Dice(shapes), shapes.shape[1]

    def direction() -> Tensor:
        return F.normalize(torch.randn_like(shapes[:, :1]), dim=-1)

    probes = shapes[:, ::32]
    spacing = (nearest(probes, shapes, 4)[:, :, 3] - probes).norm(dim=-1).mean(1)[:, None, None]
    view, kind = direction(), torch.rand(len(shapes))  # the host picks rows by it, and must not wait
    if up is not None:
        view = view - 2 * up * (view @ up)[..., None].clamp_max(0) * (dice() < 0.6)
    only_cut = to_device(kind > 0.85, shapes.device)[:, None, None]
    viewed, twice = (to_device(chosen.nonzero()[:, 0], shapes.device) for chosen in (kind <= 0.85, kind < 0.15))
    seen = torch.ones_like(shapes[..., :1], dtype=torch.bool)
    if len(viewed):
        seen[viewed] = visible(shapes[viewed], spacing[viewed], view[viewed])
    if len(twice):
        seen[twice] |= visible(shapes[twice], spacing[twice], direction()[twice])
    distance = (shapes - direction() * dice(0.3, 2)).norm(dim=-1, keepdim=True)
    share = torch.where(only_cut, dice(0.05, 0.7), dice(0.05, 0.4)) * (only_cut | (dice() < 0.2))
    left = seen & (distance >= distance.sort(1).values.gather(1, (share * size).long()))
    seen = torch.where(left.sum(1, keepdim=True) >= 32, left, seen)
    kept = torch.where(dice() < 0.12, dice(100, 600), size) / seen.sum(1, keepdim=True)
    priority = torch.rand_like(distance).masked_fill(~seen, torch.inf)
    noisy = shapes + torch.randn_like(shapes) * dice(-0.008, 0.012).clamp_min(0.001)
    first = noisy.gather(1, priority.argmin(1, keepdim=True).expand(-1, 1, 3))
    return farthest_points(torch.cat([first, torch.where(priority < kept, noisy, first)], 1), count)


def visible(shapes: Tensor, spacing: Tensor, view: Tensor) -> Tensor:
    """Which points (B, N, 1) no nearer point hides from a camera far away along `view` (B, 1, 3)."""
    depth = -shapes @ view.mT
    flat = shapes + depth * view
    around = nearest(flat, flat, 16, torch.cat([flat, depth], -1))
    lateral = (around[..., :3] - flat[:, :, None]).norm(dim=-1)
    return ~((depth - around[..., 3] > 2.5 * lateral + 0.012) & (lateral < spacing)).any(-1, keepdim=True)
