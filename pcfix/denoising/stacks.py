"""Stacked frames: a still sensor measures each spot many times, and a point's neighbours are then only its repeats."""

from typing import NamedTuple

import numpy as np

from pcfix.denoising.settings import TUNING
from pcfix.geometry.components import connected_components
from pcfix.geometry.kdtree import KDTree

COUNTS = np.array([1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64])
# Twice the neighbours lie 1.4 times as far on a surface, and twice as far along a scan line, which is short.
GAPS = np.select([COUNTS == 1, COUNTS < 8], [5, 2.3], 1.6)
PROBES = 128


class Stacks(NamedTuple):
    centres: np.ndarray  # (M, 3)
    of_point: np.ndarray  # (N,) rows of `centres`
    sizes: np.ndarray  # (M,)
    covariances: np.ndarray  # (M, 3, 3)
    fitted: np.ndarray  # (M,) whether the centre is final

    def scatter(self) -> np.ndarray:
        """Each stack's standard deviation along one axis."""
        return np.sqrt(np.trace(self.covariances, axis1=1, axis2=2) / 3)


def merge_stacks(points: np.ndarray, tree: KDTree) -> Stacks | None:
    """None unless most of the distinct points, (N, 3), lie in tight groups. `tree` holds them."""
    reach = np.sqrt(tree.query(points[tree.order[:: len(points) // PROBES]], 2 * COUNTS[-1] + 1)[0])
    gaps = np.median(reach[:, 2 * COUNTS] / reach[:, COUNTS].clip(1e-300), axis=0) / GAPS
    if gaps.max() < 1:
        return None
    count = int(COUNTS[gaps.argmax()])
    links = np.empty((len(points), min(count, 6) + 1), np.int32)
    links[tree.order] = tree.query(points[tree.order], links.shape[1])[1]
    labels = connected_components(links, np.ones(links.shape, bool))
    sizes = np.bincount(labels)
    usual = int(np.quantile(sizes, 0.4))
    if len(sizes) < TUNING.quadric_stacks or np.mean(np.abs(sizes - usual) <= 0.15 * usual) < 0.4:
        return None  # frames repeat every spot equally often; tufts and small objects differ
    stacks = _grouped(points, _split(labels, usual, tree.order))
    for _ in range(2):  # Lloyd's iteration mends the cuts
        labels[tree.order] = KDTree(stacks.centres).query(points[tree.order], 1)[1][:, 0]
        stacks = _grouped(points, labels)
    if len(stacks.sizes) < TUNING.fewest_points or not _scatter_like_noise(points, stacks):
        return None
    tree, parts = KDTree(stacks.centres), np.array_split(np.arange(len(stacks.sizes)), len(stacks.sizes) // 50_000 + 1)
    centres, fitted = map(np.concatenate, zip(*(_on_quadrics(stacks, tree, rows) for rows in parts), strict=True))
    return stacks._replace(centres=centres, fitted=fitted)


def _scatter_like_noise(points: np.ndarray, stacks: Stacks) -> bool:
    """Repeated measurements thin out as a Gaussian does. The points on a crown, a ball or a post end at its edge."""
    offsets, sizes = points - stacks.centres[stacks.of_point], stacks.sizes
    squares = np.einsum("ij,ij->i", offsets, offsets)
    # Of a Gaussian with these covariances, in which the squared distance has a mean and a variance that follow.
    traces, of_squares = np.trace(stacks.covariances, axis1=1, axis2=2), np.square(stacks.covariances).sum((1, 2))
    expected = (traces**2 + 2 * of_squares) * (sizes - 1) ** 3 / (sizes * (sizes + 1))
    ratios = np.bincount(stacks.of_point, squares**2)[expected > 0] / expected[expected > 0]
    return bool(len(ratios) and ratios.mean() > TUNING.least_kurtosis)


def _split(labels: np.ndarray, usual: int, order: np.ndarray) -> np.ndarray:
    """Cuts groups of a few touching stacks into single ones. A vast group is no stack: its points each stand alone."""
    sizes = np.bincount(labels)
    pieces = np.where(sizes > TUNING.most_touching * usual, sizes, np.rint(sizes / usual).clip(1)).astype(np.int64)
    order = order[np.argsort(labels[order], kind="stable")]
    group = labels[order]
    place = np.arange(len(order)) - (np.cumsum(sizes) - sizes)[group]
    split = np.empty(len(order), np.int64)
    split[order] = (np.cumsum(pieces) - pieces)[group] + place * pieces[group] // sizes[group]
    return split


def _grouped(points: np.ndarray, labels: np.ndarray) -> Stacks:
    _, first, of_point, sizes = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
    offsets = points - points[first][of_point]
    mean = np.stack([np.bincount(of_point, axis) for axis in offsets.T], 1) / sizes[:, None]
    offsets -= mean[of_point]
    products = np.stack([np.bincount(of_point, a * b) for a in offsets.T for b in offsets.T], 1).reshape(-1, 3, 3)
    return Stacks(
        points[first] + mean, of_point, sizes, products / (sizes[:, None, None] - 1).clip(1), np.zeros(len(sizes), bool)
    )


def _on_quadrics(stacks: Stacks, tree: KDTree, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Centres moved onto a local quadric wherever one fits as closely as the stacks' scatter predicts, and where.

    What merging leaves of the noise is too fine for the network, but its size is known, so a fit can be checked.
    """
    squared, near = tree.query(stacks.centres[rows], TUNING.quadric_stacks)
    radius = np.sqrt(squared[:, -1:]).clip(1e-300)
    offsets = (stacks.centres[near] - stacks.centres[rows, None]) / radius[..., None]
    centred = offsets - offsets.mean(1, keepdims=True)
    axes = np.linalg.eigh(centred.mT @ centred)[1]
    (height, u, v), normal = (offsets @ axes).transpose(2, 0, 1), axes[..., 0]
    terms = np.stack([np.ones_like(u), u, v, u * u, u * v, v * v], -1)
    weights = np.linalg.solve(terms.mT @ terms + 1e-9 * np.eye(6), terms.mT @ height[..., None])
    misfit = np.square(((terms @ weights)[..., 0] - height) * radius).sum(1) / (TUNING.quadric_stacks - 6)
    expected = (
        np.einsum("ni,nkij,nj,nk->n", normal, stacks.covariances[near], normal, 1 / stacks.sizes[near])
        / TUNING.quadric_stacks
    )
    fits = misfit < TUNING.worst_fit * expected
    return stacks.centres[rows] + normal * weights[:, 0] * radius * fits[:, None], fits
