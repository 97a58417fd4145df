"""What a completer learns from: whole shapes, and the partial scans that came with them, if any."""

import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pcfix.errors import UsageError
from pcfix.geometry.extent import Extent
from pcfix.geometry.kdtree import KDTree
from pcfix.geometry.sampling import poisson_disk
from pcfix.training.files import FileGroup, Split, find_files, group_files, load_split, or_skip
from pcfix.training.reading import EXTENSIONS, read_shape
from pcfix.training.settings import Settings

POINTS, SCAN_POINTS = 4096, 2048
FEWEST_POINTS, FEWEST_SCAN_POINTS = 128, 8


class Whole(NamedTuple):
    """A shape with its bounding box centred and that box's diagonal 1, and its scans in the same frame."""

    points: np.ndarray  # (4096, 3) float32, in spatial order
    scans: list[np.ndarray]  # (at most 2048, 3) float32 each, in random order
    folder: Path  # stands for its category


def load_shapes(settings: Settings) -> Split[Whole]:
    if not (groups := group_files(find_files(settings.data, EXTENSIONS), "partial", {"complete", "gt"})):
        raise UsageError("every file is named as partial; add the complete shapes")
    return load_split(groups, _load, settings)


def _load(group: FileGroup) -> list[Whole]:
    rng = np.random.default_rng(zlib.crc32(bytes(Path(group.truth.name))))
    shape = read_shape(group.truth, group.columns, FEWEST_POINTS)
    centre, _, diagonal = Extent.of(shape.points)
    points = (shape.points - centre) / diagonal
    if shape.triangles is not None:
        points = poisson_disk(points, shape.triangles, POINTS, rng, darts=8)[0]
    elif len(points) < POINTS:
        points = _filled(points, rng)
    points = _some(points, POINTS, rng)

    def load_scan(path: Path) -> list[np.ndarray]:
        scan = read_shape(path, group.columns, FEWEST_SCAN_POINTS, as_points=True, frame=shape.frame).points
        return [_some((scan - centre) / diagonal, SCAN_POINTS, rng)]

    scans = [scan for path in group.inputs for scan in or_skip(load_scan, path)]
    return [Whole(points[KDTree(points).order], scans, group.truth.parent)]


def _some(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    return points[rng.permutation(len(points))[:count]].astype(np.float32)


def _filled(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Adds points between near neighbours."""
    added = np.arange(POINTS - len(points))
    own, turn = added % len(points), added // len(points)
    near = KDTree(points).query(points, 5)[1]
    sides = (points[near[own, first + (turn + shift) % 3]] - points[own] for first, shift in ((1, 0), (2, 1)))
    return np.r_[points, points[own] + sum(side * rng.uniform(0, 0.45, (len(own), 1)) for side in sides)]
