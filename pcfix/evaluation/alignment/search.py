"""Finding a scan's pose with no first guess: many candidates, refined and narrowed down in rounds."""

import numpy as np

from pcfix.evaluation.alignment.icp import moved, offsets, refine
from pcfix.evaluation.alignment.keypoints import keypoints, voxel_means
from pcfix.evaluation.alignment.voting import candidate_poses
from pcfix.evaluation.surfaces import AnySurface, CloudSurface
from pcfix.geometry.boxtree import point_tree

STEPS_ACROSS = 24  # keypoints across the smaller of the scan and the model
MOST_KEYPOINTS = 4000
# Poses, points and iterations of each round. The last is against the true surface, the others against a smoothed one.
ROUNDS = ((200, 120, 4), (40, 400, 8), (8, 2000, 12))


def search_poses(scan: np.ndarray, model: np.ndarray, surface: AnySurface, size: float) -> np.ndarray:
    """A few distinct poses that fit, the best first: (H, 4, 4).

    Args:
        scan: (N, 3) without strays, in random order.
        model: (M, 3), samples of `surface`.
        surface: the truth.
        size: the diagonal of the smaller of the two.
    """
    step = size / STEPS_ACROSS
    while (count := max(len(voxel_means(cloud, step)) for cloud in (scan, model))) > MOST_KEYPOINTS:
        step *= 1.1 * np.sqrt(count / MOST_KEYPOINTS)
    smooth_scan, smooth_model = voxel_means(scan, step / 3), voxel_means(model, step / 3)
    scan_keys, model_keys = keypoints(smooth_scan, step), keypoints(smooth_model, step)
    poses = np.eye(4)[None]  # a scan that is in place already stays there if nothing fits better
    if len(scan_keys.points) and len(model_keys.points):
        poses = np.concatenate([poses, candidate_poses(scan_keys, model_keys, step, size)])
    smooth = CloudSurface(point_tree(smooth_model))
    for (kept, count, steps), target, gate in zip(ROUNDS, (smooth, smooth, surface), (2, 1, 0.7), strict=True):
        poses = refine(scan[:count], _distinct(poses, scan, step)[:kept], target, gate * step, steps)
        poses = poses[np.argsort(misfits(scan[: 2 * count], poses, target, step), kind="stable")]
    return _distinct(poses, scan, step)


def misfits(points: np.ndarray, poses: np.ndarray, surface: AnySurface, reach: float) -> np.ndarray:
    """For each pose, the mean distance, with none counted as more than `reach`."""
    return np.minimum(offsets(moved(points, poses), surface)[0], reach).mean(axis=1)


def _distinct(poses: np.ndarray, scan: np.ndarray, step: float) -> np.ndarray:
    """Without those that put the scan within a step of where an earlier one does."""
    places, kept = moved(scan[:16], poses), [0]
    for pose in range(1, len(poses)):
        if np.square(places[kept] - places[pose]).sum(axis=2).mean(axis=1).min() > step**2:
            kept.append(pose)
    return poses[kept]
