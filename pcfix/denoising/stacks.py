"""Stacked frames: a still sensor measures each spot many times, and a point's neighbours are then only its repeats."""

from typing import NamedTuple

import numpy as np

from pcfix.geometry.kdtree import KDTree

COUNTS = np.array([2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64])
GAP = 2.6  # twice the neighbours lie 1.4 times as far on a surface, and twice as far on a line
WIDEST = 0.3  # a stack's RMS radius over the distance to the fourth nearest stack
PROBES = 128


class Stacks(NamedTuple):
    centres: np.ndarray  # (M, 3)
    of_point: np.ndarray  # (N,) rows of `centres`
    scatter: np.ndarray  # (M,) each stack's standard deviation along one axis


def merge_stacks(points: np.ndarray, tree: KDTree) -> Stacks | None:
    """None unless most of the distinct points, (N, 3), lie in tight groups. `tree` holds them."""
    reach = np.sqrt(tree.query(points[tree.order[:: len(points) // PROBES]], 2 * COUNTS[-1] + 1)[0])
    gaps = np.median(reach[:, 2 * COUNTS] / reach[:, COUNTS].clip(1e-300), axis=0)
    if gaps.max() < GAP:
        return None
    # Only stacked clouds pay for this import.
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    count = int(COUNTS[gaps.argmax()])
    links = np.empty((len(points), min(count, 6) + 1), np.int32)
    links[tree.order] = tree.query(points[tree.order], links.shape[1])[1]
    graph = csr_array((np.ones(links.size, bool), links.ravel(), np.arange(len(points) + 1) * links.shape[1]))
    groups = _grouped(points, connected_components(graph, directed=False)[1])
    room = np.sqrt(KDTree(groups.centres).query(groups.centres, min(5, len(groups.centres)))[0][:, -1])
    tight = (groups.scatter * 3**0.5 < WIDEST * room) & (np.bincount(groups.of_point) <= 10 * count)
    alone = len(groups.centres) + np.arange(len(points))
    return _grouped(points, np.where(tight[groups.of_point], groups.of_point, alone))


def _grouped(points: np.ndarray, labels: np.ndarray) -> Stacks:
    _, first, of_point, sizes = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
    offsets = points - points[first][of_point]
    mean = np.stack([np.bincount(of_point, axis) for axis in offsets.T], 1) / sizes[:, None]
    squares = np.bincount(of_point, np.square(offsets - mean[of_point]).sum(1))
    return Stacks(points[first] + mean, of_point, np.sqrt(squares / (3 * sizes)))
