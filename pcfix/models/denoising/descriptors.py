"""Describes each neighbourhood of a pyramid in numbers that no turn, shift or change of unit alters."""

from typing import NamedTuple

import torch
from torch import Tensor

from pcfix.kernels.edge import Edges
from pcfix.kernels.packed import gather

FEATURES, ISOLATION = 10, 9
TINY = 1e-12


class Descriptors(NamedTuple):
    features: Tensor  # (N, FEATURES)
    normal: Tensor  # (N, 3), shorter where the neighbourhood is no plane
    centre: Tensor  # (N, 3), the way to the neighbours' mean, in their spread
    log_radius: Tensor  # (N,)


def describe(points: Tensor, edges: Edges) -> Descriptors:
    """`edges` lead from each of the points (N, 3) to its nearest, itself first."""
    count = edges.rows.shape[1]
    mean, covariance = (torch.cat(parts, -1) for parts in zip(*map(_moments, edges.geometry.split(16384)), strict=True))
    spread = (covariance[0, 0] + covariance[1, 1] + covariance[2, 2]).clamp_min(TINY)
    a, b, c = covariance / spread
    # The adjugate gives what eigenvalues would, without the solver: it is nearly l1 l2 n n'.
    adjugate = torch.stack([_cross(b, c), _cross(c, a), _cross(a, b)])
    first, second, third = (adjugate[i, i].clamp_min(TINY) for i in range(3))
    area, largest = first + second + third, first.maximum(second).maximum(third)
    column = torch.where(first == largest, adjugate[0], torch.where(second == largest, adjugate[1], adjugate[2]))
    normal = column / (largest * area + 1e-9).sqrt()
    thickness = (9 * (a * adjugate[0]).sum(0) / (area + 1e-5)).clamp(0, 1).sqrt()

    some = edges.rows[:, [1, count // 4, count - 1]]
    nearest, fourth, log_radius = (gather(points, some) - points[:, None]).norm(dim=-1).add(TINY).log().T.contiguous()
    centre = mean / spread.sqrt()
    features = [
        (3 * area).sqrt() * 2 - 1,
        (area + 1e-4).log() / 4 + 0.5,
        thickness * 2 - 1,
        (thickness + 0.01).log() / 2 + 0.5,
        squash(centre.square().sum(0).sqrt()) * 3 - 1,
        squash((centre * normal).sum(0).abs()) * 3,
        squash(log_radius - nearest) - 1,
        squash(log_radius - fourth) * 2 - 1,
        squash(log_radius - gather(log_radius, edges.rows).mean(1)) * 3,
        squash(spread.log()),
    ]
    return Descriptors(torch.stack(features, 1), normal.T.contiguous(), centre.T.contiguous(), log_radius)


def isolation(points: Tensor, edges: Edges, shape: Descriptors) -> Tensor:
    """(N, ISOLATION): whether a point is in line with its nearest, where its gaps lie, and how dense it is beyond."""
    near = edges.geometry[:, 1:7].flatten(1).T.contiguous().unflatten(0, (-1, 4))
    ways = near[:, :3] / near[:, 3:].clamp_min(TINY)
    cosines = (ways[1:] * ways[:1]).sum(1)  # of the angles to the nearest neighbour
    off_line = (1 - cosines.square()).clamp_min(0)
    in_line = torch.stack([off_line[0], off_line[:3].mean(0), off_line.amin(0), (1 + cosines.amin(0)).clamp_min(0)])
    gaps = (gather(points, edges.rows[:, [2, 3, 8]]) - points[:, None]).norm(dim=-1).add(TINY).log().T
    beyond = gather(shape.log_radius, edges.rows[:, 8:])
    sparser = shape.log_radius - torch.cat([gaps, beyond.amin(1)[None], beyond.mean(1)[None]])
    return torch.cat([(in_line + 1e-3).log() / 2 + 1, squash(sparser) * 2 - 1]).T


def relate(edges: Edges, own: Descriptors, other: Descriptors) -> Edges:
    """Each edge as its height over either end's plane, the agreement of the two planes, and its length."""
    mine, theirs, offsets = own.normal[:, None], gather(other.normal, edges.rows), edges.geometry[..., :3]
    values = [_dot(offsets, mine).abs_(), _dot(offsets, theirs).abs_(), _dot(mine, theirs).square_()]
    return Edges(edges.rows, torch.stack([*values, edges.geometry[..., 3]], -1))


def relate_sides(edges: Edges, shape: Descriptors) -> Edges:
    """Each edge as it lies to either end's longer tail. Noise is alike on both sides of a surface; a forest is not."""
    offsets = edges.geometry[..., :3]
    heights = _dot(offsets, shape.normal[:, None])
    heights = heights - heights.mean(1, keepdim=True)
    skew = heights.pow(3).mean(1) / (heights.square().mean(1) + 1e-4) ** 1.5
    mine = shape.normal * skew[:, None]
    theirs, centres = gather(mine, edges.rows), gather(shape.centre.clamp(-2, 2), edges.rows)
    mine = mine[:, None]
    values = [_dot(offsets, mine), _dot(offsets, theirs), _dot(mine, theirs), _dot(offsets, centres)]
    return Edges(edges.rows, squash(torch.stack(values, -1) * 2))


def squash(values: Tensor) -> Tensor:
    """Nearly unchanged when small, and never beyond 4."""
    return values / (values.abs() / 4 + 1)


def _moments(geometry: Tensor) -> tuple[Tensor, Tensor]:
    """The mean (3, N) and covariance (3, 3, N) of the offsets. With N last, every operation runs over long rows."""
    offsets = geometry.flatten(1).T.contiguous().unflatten(0, (-1, 4))[:, :3]
    mean = offsets.mean(0)
    offsets = offsets - mean
    return mean, torch.stack([(offsets * offsets[:, axis, None]).mean(0) for axis in range(3)])


def _dot(a: Tensor, b: Tensor) -> Tensor:
    return (a[..., 0] * b[..., 0]).addcmul_(a[..., 1], b[..., 1]).addcmul_(a[..., 2], b[..., 2])


def _cross(a: Tensor, b: Tensor) -> Tensor:
    return torch.stack([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]])
