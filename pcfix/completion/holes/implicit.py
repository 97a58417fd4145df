"""Surfaces as the zeros of a function, which can curve right round where a height field cannot. All near the origin."""

from dataclasses import dataclass, field

import numpy as np

SQUARES = np.triu_indices(3)


@dataclass(frozen=True)
class Implicit:
    """A quadric, plus a cubic bump and its three derivatives at each anchor (Hermite radial basis functions)."""

    quadric: np.ndarray  # (10,) weights of 1, x, y, z and their products
    anchors: np.ndarray = field(default_factory=lambda: np.zeros((0, 3)))
    bumps: np.ndarray = field(default_factory=lambda: np.zeros((0, 4)))

    def at(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each point's signed distance to first order, (n,), and the unit normal there, (n, 3)."""
        square = np.zeros((3, 3))
        square[SQUARES] = self.quadric[4:]
        values = self.quadric[0] + ((self.quadric[1:4] + points @ square) * points).sum(1)
        slopes = self.quadric[1:4] + points @ (square + square.T)
        if len(self.anchors):
            size, tilt, anchors = self.bumps[:, 0], self.bumps[:, 1:], self.anchors
            squared = np.square(points).sum(1)[:, None] - 2 * points @ anchors.T + np.square(anchors).sum(1)
            apart, along = np.sqrt(squared.clip(1e-12)), points @ tilt.T - (anchors * tilt).sum(1)
            values += (apart * squared) @ size - 3 * np.einsum("nm,nm->n", apart, along)
            pull = apart * size - along / apart
            slopes += 3 * (pull.sum(1)[:, None] * points - pull @ anchors - apart @ tilt)
        length = np.linalg.norm(slopes, axis=1) + 1e-12
        return values / length, slopes / length[:, None]

    def sample(self, reach: float, step: float) -> np.ndarray:
        """Points within `reach` of the origin, one for each `step` squared of area. Empty space is soon left out."""
        halvings = max(int(np.log2(reach / step / 4)), 0)
        side, corners = step * 2**halvings, np.indices((2, 2, 2)).reshape(3, -1).T - 0.5
        count = int(reach / side) + 1
        cells = (np.indices((2 * count,) * 3).reshape(3, -1).T - count + 0.5) * side
        for _ in range(halvings):
            cells = cells[np.linalg.norm(cells, axis=1) < reach + side]
            cells, side = cells[np.abs(self.at(cells)[0]) < 1.1 * side], side / 2
            cells = (cells[:, None] + corners * side).reshape(-1, 3)
        cells = cells[np.linalg.norm(cells, axis=1) < reach]
        distances, normals = self.at(cells)
        # A layer of cells along an axis would count as two, or as none, so each is judged at a place of its own.
        near = np.abs(distances + (normals * np.random.default_rng(0).uniform(-0.5, 0.5, cells.shape)).sum(1) * step)
        points = (cells - distances[:, None] * normals)[near < step / 2]
        distances, normals = self.at(points)
        return (points - distances[:, None] * normals)[np.abs(distances) < step / 2]


def fit_quadric(points: np.ndarray, normals: np.ndarray, curved: bool) -> Implicit:
    """By least squares; a plane unless `curved`. The normals all point to one side, and count for little."""
    terms = _quadric_terms(points)[..., : 10 if curved else 4] * np.array([1, 0.02, 0.02, 0.02])[:, None]
    terms, wanted = terms.reshape(-1, terms.shape[-1]), np.pad(0.02 * normals, ((0, 0), (1, 0))).ravel()
    weights = np.linalg.solve(terms.T @ terms + 1e-7 * np.eye(terms.shape[1]), terms.T @ wanted)
    return Implicit(np.pad(weights, (0, 10 - len(weights))))


def fit_smooth(anchors: np.ndarray, normals: np.ndarray, noise: float) -> Implicit:
    """The least bent surface through the anchors. Their normals get the signs that bend it least."""
    count, offsets = len(anchors), anchors[:, None] - anchors
    apart, kernel = np.linalg.norm(offsets, axis=-1, keepdims=True), np.empty((count, count, 4, 4))
    kernel[..., :1, 0], kernel[..., 0, 1:], kernel[..., 1:, 0] = apart**3, -3 * apart * offsets, 3 * apart * offsets
    across = offsets[..., None] * (offsets / apart.clip(1e-12))[..., None, :]
    kernel[..., 1:, 1:] = -3 * (apart[..., None] * np.eye(3) + across)
    slack = np.diag(np.tile([1e-6 + 30 * noise**2, *[0.2 + 30 * noise] * 3], count))
    system, terms = kernel.swapaxes(1, 2).reshape(4 * count, -1) + slack, _quadric_terms(anchors).reshape(-1, 10)
    slopes = np.zeros((count, 4, count))
    slopes[np.arange(count), 1:, np.arange(count)] = normals
    wanted = slopes.reshape(-1, count)  # a column for each normal
    # Bending in the quadric is cheap, not free, so that a ring which does not show a curve gets none.
    bordered = np.block([[system, terms], [terms.T, -np.diag([0.0] * 4 + [0.01] * 6)]])
    solutions = np.linalg.solve(bordered, np.pad(wanted, ((0, 10), (0, 0))))
    bending, main_normal = wanted.T @ solutions[:-10], np.linalg.svd(normals, full_matrices=False)[2][0]
    choices = np.sign([*np.linalg.eigh(bending)[1].T[:2], normals @ main_normal])
    weights = solutions @ min(choices, key=lambda signs: signs @ bending @ signs)
    return Implicit(weights[-10:], anchors, weights[:-10].reshape(-1, 4))


def _quadric_terms(points: np.ndarray) -> np.ndarray:
    """(n, 4, 10): each term's value, and its three derivatives."""
    terms, (first, second), axes = np.zeros((len(points), 4, 10)), SQUARES, np.eye(3)
    terms[:, 0] = np.column_stack([np.ones(len(points)), points, points[:, first] * points[:, second]])
    terms[:, 1:, 1:4] = axes
    terms[:, 1:, 4:] = axes[:, first] * points[:, None, second] + axes[:, second] * points[:, None, first]
    return terms
