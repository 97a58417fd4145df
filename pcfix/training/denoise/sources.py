"""What a denoiser learns from: meshes, clean clouds, aligned pairs, or noisy scans alone."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from pcfix.errors import FileError, UsageError
from pcfix.geometry.extent import Extent, in_unit_sphere
from pcfix.geometry.kdtree import KDTree
from pcfix.geometry.sampling import triangle_normals, uniform
from pcfix.training.files import FileGroup, Split, find_files, group_files, inputs_alone, load_split, or_skip
from pcfix.training.reading import EXTENSIONS, TrainingShape, read_shape
from pcfix.training.settings import Settings

FEWEST_POINTS = 128
PART_POINTS = 100_000  # larger clouds are cut up, so that a patch costs the same and float32 is enough
WORDS = "noisy", {"clean", "gt"}
FARTHEST = 10  # in spacings, or typical errors: beyond it a point's truth is taken to be missing


class MeshSource(NamedTuple):
    vertices: np.ndarray  # in the unit sphere
    triangles: np.ndarray


class PointSource(NamedTuple):
    """Columns of a compact cloud in the unit sphere: clean points, normals and, if measured, the noisy points."""

    columns: np.ndarray  # (N, 6) or (N, 9) float32


def load_sources(settings: Settings) -> Split[MeshSource | PointSource]:
    files = find_files(settings.data, EXTENSIONS)
    if settings.unsupervised:
        return load_split(inputs_alone(files, *WORDS), _load_noisy, settings)
    if not (groups := group_files(files, *WORDS)):
        raise UsageError("every file is named as noisy; add their clean partners, or use --unsupervised")
    return load_split(groups, _load_truth, settings)


def _load_noisy(group: FileGroup) -> list[MeshSource | PointSource]:
    points = read_shape(group.truth, group.columns, FEWEST_POINTS, as_points=True).points
    return _parts(points, np.zeros_like(points), points)


def _load_truth(group: FileGroup) -> list[MeshSource | PointSource]:
    truth = read_shape(group.truth, group.columns, FEWEST_POINTS)
    if group.inputs:
        return [part for path in group.inputs for part in or_skip(_load_pair, path, group.columns, truth)]
    if truth.triangles is not None:
        return [MeshSource(in_unit_sphere(truth.points), truth.triangles)]
    return _parts(truth.points, fitted_normals(truth.points))


def _load_pair(path: Path, columns: str | None, truth: TrainingShape) -> list[MeshSource | PointSource]:
    noisy = read_shape(path, columns, FEWEST_POINTS, as_points=True, frame=truth.frame).points
    if truth.triangles is None:
        points, normals = truth.points, fitted_normals(truth.points)
    else:
        count = int(np.clip(8 * len(noisy), 200_000, 8_000_000))
        points, faces = uniform(truth.points, truth.triangles, count, np.random.default_rng(0))
        normals = triangle_normals(truth.points, truth.triangles)[0][faces]
    tree = KDTree(points)
    squared, rows = (found[:, 0] for found in tree.query(noisy, 1))
    spacing = np.median(tree.query(points[:: len(points) // 1000 + 1], 2)[0][:, 1]) ** 0.5
    error = max(np.median(squared) ** 0.5, spacing)
    if np.median(squared) ** 0.5 > max(0.1 * Extent.of(points).radius, 2 * spacing):
        raise FileError(path, f"not aligned with its clean partner: its points are typically {error:.3g} away")
    if len(noisy) == len(points) and np.median(np.linalg.norm(noisy - points, axis=1)) < 5 * error:
        return _parts(points, normals, noisy)  # row i is a measurement of row i
    points, normals, near = points[rows], normals[rows], squared < (FARTHEST * error) ** 2
    slide = noisy - points - normals * ((noisy - points) * normals).sum(1, keepdims=True)
    slide /= np.maximum(np.linalg.norm(slide, axis=1, keepdims=True) / (2 * spacing), 1)  # not beyond a rim
    return _parts((points + slide)[near], normals[near], noisy[near])


def fitted_normals(points: np.ndarray) -> np.ndarray:
    """Of the plane through each point's 12 nearest; unsigned."""
    tree, normals = KDTree(points), np.empty_like(points)
    for rows in np.array_split(tree.order, len(points) // PART_POINTS + 1):
        around = points[tree.query(points[rows], 12)[1]]
        around -= around.mean(1, keepdims=True)
        normals[rows] = np.linalg.eigh(around.mT @ around)[1][..., 0]
    return normals


def _parts(clean: np.ndarray, normals: np.ndarray, *noisy: np.ndarray) -> list[MeshSource | PointSource]:
    tree, parts = KDTree(clean), list[MeshSource | PointSource]()
    for rows in np.split(tree.order, tree.part_starts((len(clean) // PART_POINTS).bit_length())[1:-1]):
        centre, radius, _ = Extent.of(clean[rows])
        first, *others = ((points[rows] - centre) / radius for points in (clean, *noisy))
        parts.append(PointSource(np.concatenate([first, normals[rows], *others], axis=1, dtype=np.float32)))
    return parts
