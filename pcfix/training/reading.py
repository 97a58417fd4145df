"""A training file as a mesh or as distinct, finite points."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from pcfix import formats
from pcfix.cloud import Cloud
from pcfix.cloud.crs import MetricFrame
from pcfix.errors import FileError, MissingExtraError
from pcfix.geometry.distinct import distinct
from pcfix.geometry.measured import measured
from pcfix.geometry.sampling import triangle_normals

EXTENSIONS = formats.READABLE | {".h5"}


class TrainingShape(NamedTuple):
    points: np.ndarray  # (N, 3) float64
    triangles: np.ndarray | None  # (F, 3), each with an area
    frame: MetricFrame


def read_shape(
    path: Path, columns: str | None, fewest: int, as_points: bool = False, frame: MetricFrame | None = None
) -> TrainingShape:
    """Raises FileError for a cloud of under `fewest` points. Half a pair is read in the other half's `frame`."""
    cloud = _read_hdf5(path) if path.suffix.lower() == ".h5" else formats.read(path, columns=columns)
    frame = frame or cloud.metric_frame()
    points, triangles = frame.to_metric(cloud.points), None if as_points else cloud.triangles()
    if triangles is None:
        points = points[measured(cloud.points)]
        points = points[distinct(points)[0]]
        if len(points) < fewest:
            raise FileError(path, f"it has {len(points)} distinct point(s), and training needs {fewest}")
        return TrainingShape(points, None, frame)
    with np.errstate(all="ignore"):
        areas = triangle_normals(points, triangles)[1]
    used, corners = np.unique(triangles[np.isfinite(areas) & (areas > 0)], return_inverse=True)
    if not len(used):
        raise FileError(path, "the mesh has no area")
    return TrainingShape(points[used], corners.reshape(-1, 3), frame)


def _read_hdf5(path: Path) -> Cloud:
    try:
        import h5py
    except ImportError:
        raise MissingExtraError(f"reading {path}", "h5py") from None
    try:
        with h5py.File(path, "r") as file:
            points = np.asarray(file["data"], np.float64)
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise FileError(path, "not an HDF5 file with points named 'data', as in Completion3D") from error
    if points.ndim != 2 or points.shape[1] != 3:
        raise FileError(path, f"its data has shape {points.shape}, not (points, 3)")
    return Cloud(points)
