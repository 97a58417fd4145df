"""Turns unsigned normals to one side of their surface."""

import numpy as np

from pcfix.geometry.neighbourhoods import Neighbourhoods
from pcfix.jit import jit

NEIGHBOURS = 9
STEPS = 32  # of agreement, by which the links are sorted


def orient(points: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """The normals (N, 3), with signs that agree between neighbours, after Hoppe et al. (1992).

    Each connected surface faces outward if it is curved around its middle, and otherwise up.
    """
    near = Neighbourhoods.of(points, NEIGHBOURS).rows[:, 1:]
    cosines = np.stack([np.einsum("ij,ij->i", normals, normals[column]) for column in near.T], 1)
    doubts = ((1 - abs(cosines)).clip(0) ** 0.5 * STEPS).astype(np.uint8)
    pieces, flips = _spanning_forest(near, cosines < 0, np.argsort(doubts, axis=None, kind="stable"))
    normals, pieces = np.where(flips[:, None], -normals, normals), np.unique(pieces, return_inverse=True)[1]
    middles = np.stack([np.bincount(pieces, axis) for axis in points.T], 1) / np.bincount(pieces)[:, None]
    outward = points - middles[pieces]
    outward /= np.linalg.norm(outward, axis=1, keepdims=True).clip(1e-300)
    votes = np.bincount(pieces, np.einsum("ij,ij->i", normals, outward + np.array([0, 0, 0.5])))
    return np.where(votes[pieces, None] < 0, -normals, normals)


@jit()
def _spanning_forest(near: np.ndarray, opposed: np.ndarray, links: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Kruskal's algorithm. Gives each point's root, and whether its normal is opposed to the root's."""
    parents, flips = np.arange(len(near)), np.zeros(len(near), np.bool_)
    for link in links:
        i, slot = divmod(link, near.shape[1])
        (a, a_flip), (b, b_flip) = _root(parents, flips, i), _root(parents, flips, np.int64(near[i, slot]))
        if a != b:
            parents[max(a, b)], flips[max(a, b)] = min(a, b), a_flip ^ b_flip ^ opposed[i, slot]
    for i in range(len(near)):
        parents[i], flips[i] = _root(parents, flips, i)
    return parents, flips


@jit()
def _root(parents: np.ndarray, flips: np.ndarray, i: int) -> tuple[int, bool]:
    flip = False
    while parents[i] != i:
        parent = parents[i]
        parents[i], flips[i] = parents[parent], flips[i] ^ flips[parent]
        flip, i = flip ^ flips[i], parents[i]
    return i, flip
