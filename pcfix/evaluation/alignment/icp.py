"""Robust point-to-plane ICP, for many poses at once. A pose is a 4 x 4 matrix that moves the scan onto the surface."""

import numpy as np

from pcfix.evaluation.surfaces import AnySurface
from pcfix.geometry.boxtree import point_tree

GATE_BY_MEDIAN = 7.0  # Tukey's 4.685 standard deviations, in medians of a normal residual's size
SETTLED, CONVERGED = 0.05, 0.002  # steps, over the gate, below which the gate may narrow and the pose is final
DAMPING = 1e-6  # keeps a plane or a sphere from sliding along itself


def moved(points: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """`points` (N, 3) under each of `poses` (..., 4, 4): (..., N, 3)."""
    return points @ poses[..., :3, :3].swapaxes(-1, -2) + poses[..., None, :3, 3]


def offsets(points: np.ndarray, surface: AnySurface) -> tuple[np.ndarray, np.ndarray]:
    """The distances (...) of `points` (..., 3) from the surface, and the directions (..., 3) away from it."""
    tree = point_tree(points.reshape(-1, 3))
    distances, directions = map(tree.unsorted, surface.offsets(tree))
    return distances.reshape(points.shape[:-1]), directions.reshape(points.shape)


def refine(points: np.ndarray, poses: np.ndarray, surface: AnySurface, gate: float, steps: int) -> np.ndarray:
    """Each pose moved to the nearest best fit: (H, 4, 4).

    Args:
        points: (N, 3), the scan.
        poses: (H, 4, 4), where to start.
        surface: what to fit it to.
        gate: the distance from which a point is ignored at first. It narrows to the noise as the fit settles, but no
            sooner: the few points that still pull a box along its flat sides would be cut off.
        steps: the most iterations.
    """
    poses, gates, active = poses.copy(), np.full(len(poses), gate), np.arange(len(poses))
    for _ in range(steps):
        at, gate_now = moved(points, poses[active]), gates[active]
        distances, directions = offsets(at, surface)
        weights = np.square(1 - np.square(np.minimum(distances / gate_now[:, None], 1)))
        motions, lengths = _gauss_newton(at, distances, directions, weights, gate_now)
        poses[active] = motions @ poses[active]
        inliers = np.count_nonzero(weights, axis=1)
        typical = np.sort(distances, axis=1)[np.arange(len(active)), np.minimum(inliers // 2, len(points) - 1)]
        narrower = np.clip(GATE_BY_MEDIAN * typical, np.maximum(gate_now / 4, 1e-6 * gate), gate_now)
        gates[active] = np.where(lengths < SETTLED * gate_now, narrower, gate_now)
        active = active[(lengths >= CONVERGED * gate_now) | (narrower < 0.8 * gate_now)]
        if not len(active):
            break
    return poses


def _gauss_newton(
    points: np.ndarray, distances: np.ndarray, directions: np.ndarray, weights: np.ndarray, gates: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each (N, 3) of `points`, the motion within its gate that most lowers its weighted squares, and its length."""
    weights = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-30)
    centres = weights[:, None] @ points
    arms = points - centres
    radii = np.sqrt((weights * np.einsum("hnk,hnk->hn", arms, arms)).sum(axis=1))[:, None] + 1e-3 * gates[:, None]
    jacobian = np.concatenate([np.cross(arms, directions) / radii[:, None], directions], axis=2)
    weighted = (jacobian * weights[..., None]).swapaxes(1, 2)
    steps = -np.linalg.solve(weighted @ jacobian + DAMPING * np.eye(6), weighted @ distances[..., None])[..., 0]
    lengths = np.linalg.norm(steps, axis=1)
    steps /= np.maximum(lengths / gates, 1)[:, None]
    motions = np.tile(np.eye(4), (len(points), 1, 1))
    half_turn = np.cross(np.eye(3), (steps[:, :3] / radii / 2)[:, None])
    motions[:, :3, :3] = np.linalg.solve(np.eye(3) - half_turn, np.eye(3) + half_turn)  # Cayley's map to a rotation
    motions[:, :3, 3] = (centres - moved(centres, motions))[:, 0] + steps[:, 3:]
    return motions, lengths
