"""Aligning a scan, and judging whether to trust the fit."""

from dataclasses import dataclass, field

import numpy as np

from pcfix.evaluation.alignment.icp import moved, offsets, refine
from pcfix.evaluation.alignment.keypoints import noise_of, without_strays
from pcfix.evaluation.alignment.search import misfits, search_poses
from pcfix.evaluation.surfaces import AnySurface, CloudSurface
from pcfix.geometry.distinct import distinct
from pcfix.geometry.extent import robust_diagonal
from pcfix.geometry.sampling import shuffled

SCAN_POINTS, MODEL_POINTS = 20_000, 80_000  # a fit to so many is within a fiftieth of the noise
FEWEST_POINTS = 50  # fewer can be bent to fit by six degrees of freedom
ON_SURFACE = 0.005  # of the size, or three times the noise if that is more
LEAST_OVERLAP = 0.8  # of the points that are no strays
AS_GOOD = 1.03  # times the best pose's misfit
QUICK_POINTS = 500


@dataclass(frozen=True, eq=False)
class Alignment:
    """The rigid motion that was applied to a result, and how well it then fits."""

    matrix: np.ndarray = field(repr=False)  # (4, 4): the truth's coordinates are `matrix @ (x, y, z, 1)`
    degrees: float  # of the rotation
    shift: float  # of the result's centre
    overlap: float  # the share of the result's points that lie within `reach` of the truth
    reach: float
    doubt: str | None  # why the pose may be wrong

    def apply(self, points: np.ndarray) -> np.ndarray:
        """`points` (N, 3), moved as the result was."""
        return moved(points, self.matrix)


def align(points: np.ndarray, surface: AnySurface, search: bool) -> Alignment:
    """Registers finite `points` (N, 3) to `surface`: from any pose with `search`, else from where they are."""
    probes, model = shuffled(points, SCAN_POINTS), surface.samples(MODEL_POINTS)
    scan, model = without_strays(probes[distinct(probes)[0]]), model[distinct(model)[0]]
    size = min(robust_diagonal(scan), robust_diagonal(model))
    if min(len(scan), len(model)) < FEWEST_POINTS or not size:
        return Alignment(np.eye(4), 0, 0, 0, 0, "there are too few points to fit, so nothing was moved")
    noise = np.hypot(noise_of(scan), noise_of(model) if isinstance(surface, CloudSurface) else 0)
    reach = float(max(ON_SURFACE * size, 3 * noise))
    poses = search_poses(scan, model, surface, size) if search else _refine_in_place(scan[:2000], surface, size, 40)
    pose = refine(probes, poses[:1], surface, 2 * reach, 30)[0]
    overlap, fitting = (
        float(np.mean(offsets(moved(some, pose), surface)[0] <= reach)) for some in (probes, scan[:5000])
    )
    doubt = None
    if fitting < LEAST_OVERLAP:
        doubt = f"only {overlap:.0%} of its points are within {reach:.3g} of the truth"
    elif _has_rival(poses, scan[:5000], model[:1000], surface, reach):
        doubt = "it fits as well in another pose, which is no symmetry of the truth"
    return Alignment(pose, *_motion(pose, scan), overlap, reach, doubt)


def slight_misalignment(result: AnySurface, surface: AnySurface) -> str | None:
    """A warning if a rigid motion from where `result` is would halve its distance from `surface`."""
    probes = result.samples(2 * QUICK_POINTS)
    if len(probes) < 2 * FEWEST_POINTS or not (size := robust_diagonal(probes)):
        return None
    fitted, held_out = np.array_split(probes, 2)
    pose = _refine_in_place(fitted, surface, size, 10)[0]
    distances = np.sort(offsets(np.stack([held_out, moved(held_out, pose)]), surface)[0])
    now, then = distances[:, : len(held_out) * 9 // 10].mean(axis=1)  # strays must not hide it
    if then > now / 2 or now < 1e-6 * size:
        return None
    degrees, shift = _motion(pose, probes)
    motion = f"turning it by {round(degrees, 4):.2g} degrees and shifting it by {shift:.2g}"
    gain = f"from {now:.3g} to {round(then / now, 4) * now:.3g}"
    return f"the result may be misaligned: {motion} would cut its typical distance {gain}; see --align fine"


def _refine_in_place(points: np.ndarray, surface: AnySurface, size: float, steps: int) -> np.ndarray:
    usual, far = np.percentile(offsets(points, surface)[0], [50, 90])
    gate = max(3 * usual, min(3 * far, 0.05 * size), 1e-9 * size)
    return refine(points, np.eye(4)[None], surface, gate, steps)


def _has_rival(poses: np.ndarray, scan: np.ndarray, model: np.ndarray, surface: AnySurface, reach: float) -> bool:
    """Whether a later pose fits as well as the first, although the truth does not map onto itself between the two."""
    misfit = misfits(scan, poses, surface, reach)
    rivals = poses[1:][misfit[1:] <= AS_GOOD * misfit[0] + 1e-3 * reach]
    if not len(rivals):
        return False
    apart = offsets(moved(model, rivals @ np.linalg.inv(poses[0])), surface)[0]
    return bool((np.percentile(apart, 95, axis=1) > 2 * reach).any())


def _motion(pose: np.ndarray, points: np.ndarray) -> tuple[float, float]:
    """The angle in degrees, and how far the middle of `points` moves."""
    centre = np.median(points, axis=0, keepdims=True)
    angle = 2 * np.arcsin(min(1, np.linalg.norm(pose[:3, :3] - np.eye(3)) / np.sqrt(8)))
    return float(np.degrees(angle)), float(np.linalg.norm(moved(centre, pose) - centre))
