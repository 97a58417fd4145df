"""What a completer learns from: whole shapes, and the partial scans that came with them, if any."""

import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pcfix.errors import UsageError
from pcfix.geometry.extent import Extent
from pcfix.geometry.kdtree import KDTree
from pcfix.geometry.sampling import poisson_disk
from pcfix.models.completion.base import axis_vector
from pcfix.models.completion.encoder_decoder import upright
from pcfix.simulation.sampled_meshes import random_rotation, range_scan
from pcfix.simulation.shapes.furniture import FURNITURE
from pcfix.simulation.shapes.primitives import generate
from pcfix.training.files import Group, Split, find_files, group_files, load_split, or_skip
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
    shapes = load_split(groups, lambda group: _load(group, settings.range_scans or 0), settings)
    rng, to_up = np.random.default_rng(0), upright(axis_vector("z")[None], axis_vector(settings.up or "z"))[0].numpy()

    def furnished(mesh: tuple[np.ndarray, np.ndarray]) -> Whole:
        vertices = mesh[0] @ to_up
        return _whole(vertices, mesh[1], Extent.of(vertices), Path("generated"), settings.range_scans or 0, rng)

    shapes.extend(generate(FURNITURE, settings.generated or 0), settings.held_out, furnished)
    return shapes


def _load(group: Group, range_scans: int) -> list[Whole]:
    rng = np.random.default_rng(zlib.crc32(bytes(Path(group.truth.name))))
    shape = read_shape(group.truth, group.columns, FEWEST_POINTS)
    centre, _, diagonal = extent = Extent.of(shape.points)
    whole = _whole(*shape[:2], extent, group.truth.parent, range_scans, rng)

    def load_scan(path: Path) -> list[np.ndarray]:
        scan = read_shape(path, group.columns, FEWEST_SCAN_POINTS, as_points=True, frame=shape.frame).points
        return [_some((scan - centre) / diagonal, SCAN_POINTS, rng)]

    whole.scans.extend(scan for path in group.inputs for scan in or_skip(load_scan, path))
    return [whole]


def _whole(
    points: np.ndarray,
    triangles: np.ndarray | None,
    extent: Extent,
    folder: Path,
    range_scans: int,
    rng: np.random.Generator,
) -> Whole:
    points, scans = (points - extent.centre) / extent.diagonal, []
    if triangles is not None:
        scans = [scan for _ in range(range_scans) if len(scan := _scanned(points, triangles, rng)) >= FEWEST_POINTS]
        points = poisson_disk(points, triangles, POINTS, rng, darts=8)[0]
    elif len(points) < POINTS:
        points = _filled(points, rng)
    points = _some(points, POINTS, rng)
    return Whole(points[KDTree(points).order], scans, folder)


def _scanned(vertices: np.ndarray, triangles: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A depth image from any side, with noise along its rays. Half of them have a few strays or a small hole."""
    turn, distance, side = random_rotation(rng), rng.uniform(1.5, 6), int(rng.integers(60, 160))
    points = range_scan(2 * vertices @ turn, triangles, side, side, distance)[0]
    points *= 1 + rng.normal(0, rng.uniform(0, 0.008) / distance, (len(points), 1))
    if len(points) and rng.random() < 0.25:
        points = points[np.linalg.norm(points - rng.choice(points), axis=1) > rng.uniform(0.05, 0.25)]
    points = _some(points, SCAN_POINTS, rng)
    if rng.random() < 0.25:  # as near as those that completion does not set aside
        points[-5:] += rng.normal(0, 0.05, points[-5:].shape)
    return ((points - [0, 0, distance]) @ turn.T / 2).astype(np.float32)


def _some(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    return points[rng.permutation(len(points))[:count]].astype(np.float32)


def _filled(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Adds points between near neighbours."""
    added = np.arange(POINTS - len(points))
    own, turn = added % len(points), added // len(points)
    near = KDTree(points).query(points, 5)[1]
    sides = (points[near[own, first + (turn + shift) % 3]] - points[own] for first, shift in ((1, 0), (2, 1)))
    return np.r_[points, points[own] + sum(side * rng.uniform(0, 0.45, (len(own), 1)) for side in sides)]
