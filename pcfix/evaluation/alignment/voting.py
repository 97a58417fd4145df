"""Candidate poses from point pair features, after Drost et al. (2010).

Two points with normals have a distance and three angles that no rigid motion changes. Each pair of the scan votes for
the model's pairs that are like it. Unlike local descriptors, this also works on parts made of planes and cylinders.
"""

import numpy as np

from pcfix.evaluation.alignment.keypoints import Keypoints
from pcfix.geometry.vectors import OPTIONS, dot, inlined, minus, row_of, square
from pcfix.jit import jit

ANGLES = 12  # bins in half a turn
TURNS = 30  # bins of the turn about a normal
VOTERS = 150  # of the scan's keypoints, each of which proposes one pose for either sign of its normal
MOST_MATCHES = 400  # that one pair votes for. Pairs in one plane are all alike, and say little
_ANGLE_BINS = (np.arccos(np.linspace(-1, 1, 1025)) * (ANGLES / np.pi * 0.999)).astype(np.int64)  # by cosine


def candidate_poses(scan: Keypoints, model: Keypoints, step: float, reach: float) -> np.ndarray:
    """(H, 4, 4), the most voted for first. Keypoints are about `step` apart, and pairs at most `reach`."""
    frames = _frames(model.normals)
    bins = (int(reach / step) + 1) * ANGLES * (ANGLES // 2) ** 2
    table = _pair_table(*model, frames, step, reach, bins)
    voters = np.random.default_rng(0).permutation(len(scan.points))[:VOTERS].repeat(2)
    own = _frames(scan.normals[voters] * np.resize([1, -1], len(voters))[:, None])
    votes, matches, turns = _vote(*scan, voters, own, step, reach, *table, len(frames))
    spin = np.tile(np.eye(3), (len(voters), 1, 1))
    spin[:, 1, 1] = spin[:, 2, 2] = np.cos(turns)
    spin[:, 2, 1], spin[:, 1, 2] = np.sin(turns), -np.sin(turns)
    poses = np.tile(np.eye(4), (len(voters), 1, 1))
    poses[:, :3, :3] = frames[matches].swapaxes(1, 2) @ spin @ own
    poses[:, :3, 3] = model.points[matches] - np.einsum("hij,hj->hi", poses[:, :3, :3], scan.points[voters])
    return poses[np.argsort(-votes)]


def _frames(normals: np.ndarray) -> np.ndarray:
    """(N, 3, 3) rotations whose first rows are the normals."""
    across = np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)])
    across /= np.linalg.norm(across, axis=1, keepdims=True)
    return np.stack([normals, across, np.cross(normals, across)], axis=1)


@inlined
def _angle_bin(cosine: float) -> int:
    return _ANGLE_BINS[int(min(max(cosine, -1.0), 1.0) * 512 + 512.5)]


@jit(**OPTIONS)
def _pairs_of(
    points: np.ndarray,
    normals: np.ndarray,
    first: int,
    frame: np.ndarray,
    step: float,
    reach: float,
    features: np.ndarray,
    turns: np.ndarray,
) -> int:
    """Fills in the feature's bin and the turn about `frame`'s normal, in bins, for each pair. Returns their number.

    The second normal's sign does not matter.
    """
    count, origin, normal, half = 0, row_of(points, first), row_of(frame, 0), ANGLES // 2
    for second in range(len(points)):
        line, other = minus(row_of(points, second), origin), row_of(normals, second)
        if step * step < square(line) < reach * reach:
            length = np.sqrt(square(line))
            feature = int(length / step) * ANGLES + _angle_bin(dot(normal, line) / length)
            feature = feature * half + _angle_bin(abs(dot(other, line)) / length)
            features[count] = feature * half + _angle_bin(abs(dot(other, normal)))
            turns[count] = np.arctan2(dot(row_of(frame, 2), line), dot(row_of(frame, 1), line)) * TURNS / (2 * np.pi)
            count += 1
    return count


@jit(**OPTIONS)
def _pair_table(
    points: np.ndarray, normals: np.ndarray, frames: np.ndarray, step: float, reach: float, bins: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The model's pairs, sorted by feature: where each bin starts, and each pair's first point and turn."""
    features, turns = np.empty(len(points), np.int64), np.empty(len(points))
    starts = np.zeros(bins + 2, np.int64)
    for first in range(len(points)):
        for pair in range(_pairs_of(points, normals, first, frames[first], step, reach, features, turns)):
            starts[features[pair] + 2] += 1
    starts = np.cumsum(starts)
    firsts, all_turns = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)
    for first in range(len(points)):
        for pair in range(_pairs_of(points, normals, first, frames[first], step, reach, features, turns)):
            place = starts[features[pair] + 1]
            firsts[place], all_turns[place], starts[features[pair] + 1] = first, turns[pair], place + 1
    return starts, firsts, all_turns


@jit(**OPTIONS)
def _vote(
    points: np.ndarray,
    normals: np.ndarray,
    voters: np.ndarray,
    frames: np.ndarray,
    step: float,
    reach: float,
    starts: np.ndarray,
    firsts: np.ndarray,
    model_turns: np.ndarray,
    model_size: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each voter, the winner's votes, its model point, and its turn in radians."""
    best, matches, angles = np.zeros(len(voters)), np.zeros(len(voters), np.int64), np.zeros(len(voters))
    features, turns, votes = np.empty(len(points), np.int64), np.empty(len(points)), np.empty((model_size, TURNS))
    for voter in range(len(voters)):
        votes[:] = 0
        for pair in range(_pairs_of(points, normals, voters[voter], frames[voter], step, reach, features, turns)):
            start, stop = starts[features[pair]], starts[features[pair] + 1]
            stride, weight = (stop - start) // MOST_MATCHES + 1, 1 / np.sqrt(max(stop - start, 20))
            for match in range(start + pair % stride, stop, stride):
                votes[firsts[match], int(model_turns[match] - turns[pair] + 2 * TURNS) % TURNS] += weight
        for match in range(model_size):
            for turn in range(TURNS):
                low, high = votes[match, turn], votes[match, (turn + 1) % TURNS]
                if low + high > best[voter]:
                    best[voter], matches[voter] = low + high, match
                    angles[voter] = (turn + 0.5 + high / (low + high)) * 2 * np.pi / TURNS
    return best, matches, angles
