"""What a mesh's faces say: whether its vertices are noisy at all, and how far they can move before a face flips."""

import numpy as np

from pcfix.denoising.settings import TUNING
from pcfix.geometry.distinct import distinct
from pcfix.geometry.sampling import triangle_normals

HALVINGS = 4  # of a move that flips a face, before it is given up


def is_clean(vertices: np.ndarray, triangles: np.ndarray) -> bool:
    """Whether a welded mesh was modelled or already smoothed, rather than measured.

    Noise makes each vertex a peak or a pit at random, whereas on a real shape neighbours bend the same way.
    """
    edges, bends, lengths = _creases(vertices, triangles)
    if len(edges) < TUNING.fewest_edges:
        return False
    is_flat = abs(bends) < TUNING.flat_bend
    curvature = np.sign(np.bincount(edges.ravel(), (bends * lengths * ~is_flat).repeat(2), len(vertices)))
    alike = curvature[edges].prod(1)
    needed = TUNING.bend_alike[bool(is_flat.mean() > TUNING.flat_share)]
    return bool(np.count_nonzero(alike > 0) >= needed * np.count_nonzero(alike))


def _creases(vertices: np.ndarray, triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The edges between two triangles, (E, 2), with their signed dihedral angles and their lengths."""
    normals, areas = triangle_normals(vertices, triangles)
    edges = triangles[areas > 0][:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
    normals, keys = normals[areas > 0].repeat(3, 0), edges.min(1) * len(vertices) + edges.max(1)
    order = np.argsort(keys)
    twins = np.flatnonzero(np.diff(keys[order]) == 0)
    edges, one, other = edges[order[twins]], normals[order[twins]], normals[order[twins + 1]]
    along = vertices[edges[:, 1]] - vertices[edges[:, 0]]
    lengths = np.linalg.norm(along, axis=1)
    return edges, np.arctan2((np.cross(one, other) * along).sum(1) / lengths, (one * other).sum(1)), lengths


def without_flips(points: np.ndarray, moves: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """(N,) the share of each move that turns no triangle over. Corners at one place get the same share."""
    first, place = distinct(points)
    (normals, areas), shares = triangle_normals(points, triangles), np.ones(len(first))
    triangles, normals = triangles[areas > 0], normals[areas > 0]
    corners, suspects = place[triangles], np.arange(len(triangles))
    while len(suspects):
        turned = triangle_normals(points + moves * shares[place, None], triangles[suspects])[0]
        held = np.zeros(len(first), bool)
        held[corners[suspects[np.einsum("ij,ij->i", turned, normals[suspects]) < TUNING.steepest_turn]]] = True
        held &= shares > 0
        shares[held] *= 0.5 * (shares[held] > 0.5**HALVINGS)
        suspects = np.flatnonzero(held[corners].any(1))
    return shares[place]
