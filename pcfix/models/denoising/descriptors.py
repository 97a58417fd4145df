"""Describes each neighbourhood of a pyramid in numbers that no turn, shift or change of unit alters."""

from typing import NamedTuple

import torch
from torch import Tensor

from pcfix.kernels.edge import Edges
from pcfix.kernels.neighbourhoods import cosines_to_nearest, mean_and_least, moments, over_planes, squared_distances
from pcfix.kernels.packed import gather

FEATURES, ISOLATION = 10, 9
TINY = 1e-12


class Descriptors(NamedTuple):
    features: list[Tensor]  # FEATURES of (N,)
    normal: Tensor  # (N, 3), shorter where the neighbourhood is no plane
    centre: Tensor  # (3, N), the way to the neighbours' mean, in their spread
    log_radius: Tensor  # (N,)
    log_gaps: Tensor  # (3, N) to the second, third and eighth nearest


def principal_shape(covariance: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The normal (3, N), the total variance, and how wide and how thick the points lie, of `covariance` (3, 3, N).

    The adjugate gives what eigenvalues would, without the solver: it is nearly l1 l2 n n'. The width is its trace.
    """
    spread = (covariance[0, 0] + covariance[1, 1] + covariance[2, 2]).clamp_min(TINY)
    a, b, c = covariance / spread
    adjugate = _cross(b, c), _cross(c, a), _cross(a, b)
    first, second, third = (adjugate[i][i].clamp_min(TINY) for i in range(3))
    area, largest = first + second + third, first.maximum(second).maximum(third)
    is_first, is_second = (first == largest).float(), (second == largest).float()  # lerp is quicker than where
    normal = adjugate[2].lerp(adjugate[1], is_second).lerp_(adjugate[0], is_first) / (largest * area + 1e-9).sqrt()
    return normal, spread, area, (9 * (a * adjugate[0]).sum(0) / (area + 1e-5)).clamp(0, 1).sqrt()


def describe(points: Tensor, edges: Edges) -> Descriptors:
    """`edges` lead from each of the points (N, 3) to its nearest, itself first."""
    mean, covariance = moments(edges.geometry)
    normal, spread, area, thickness = principal_shape(covariance)
    squared = squared_distances(points, edges.rows)
    logs = torch.stack([squared[rank] for rank in (2, 3, 8, 1, 4, -1)]).sqrt_().add_(TINY).log_()
    nearest, fourth, log_radius = logs[3:]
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
        squash(log_radius - mean_and_least(log_radius, edges.rows)[0]) * 3,
        squash(spread.log()),
    ]
    return Descriptors(features, torch.stack(list(normal), 1), centre, log_radius, logs[:3])


def isolation(edges: Edges, shape: Descriptors) -> list[Tensor]:
    """ISOLATION of (N,): whether a point is in line with its nearest, where its gaps lie, and the density beyond."""
    cosines = cosines_to_nearest(edges.geometry, 5)
    off_line = (1 - cosines.square()).clamp_min_(0)
    in_line = torch.stack([off_line[0], off_line[:3].mean(0), off_line.amin(0), (1 + cosines.amin(0)).clamp_min(0)])
    usual, densest = mean_and_least(shape.log_radius, edges.rows, first=8)
    sparser = shape.log_radius - torch.stack([*shape.log_gaps, densest, usual])
    return [*in_line.add_(1e-3).log_().div_(2).add_(1), *squash(sparser).mul_(2).sub_(1)]


def relate(edges: Edges, own: Descriptors, other: Descriptors) -> Edges:
    """Each edge as it lies to the planes at its ends."""
    return over_planes(edges, own.normal, other.normal)


def relate_sides(edges: Edges, shape: Descriptors) -> Edges:
    """Each edge as it lies to either end's longer tail. Noise is alike on both sides of a surface; a forest is not."""
    offsets = edges.geometry[..., :3]
    heights = _dot(offsets, shape.normal[:, None])
    heights = heights - heights.mean(1, keepdim=True)
    skew = heights.pow(3).mean(1) / (heights.square().mean(1) + 1e-4) ** 1.5
    mine = shape.normal * skew[:, None]
    theirs, centres = gather(torch.cat([mine, shape.centre.T.clamp(-2, 2)], 1), edges.rows).split(3, 2)
    mine = mine[:, None]
    values = [_dot(offsets, mine), _dot(offsets, theirs), _dot(mine, theirs), _dot(offsets, centres)]
    return Edges(edges.rows, squash(torch.stack(values, -1) * 2))


def squash(values: Tensor) -> Tensor:
    """Nearly unchanged when small, and never beyond 4."""
    return values / (values.abs() / 4 + 1)


def _dot(a: Tensor, b: Tensor) -> Tensor:
    return (a[..., 0] * b[..., 0]).addcmul_(a[..., 1], b[..., 1]).addcmul_(a[..., 2], b[..., 2])


def _cross(a: Tensor, b: Tensor) -> Tensor:
    """Of (3, N) vectors."""
    return torch.stack([(a[i] * b[j]).addcmul_(a[j], b[i], value=-1) for i, j in ((1, 2), (2, 0), (0, 1))])
