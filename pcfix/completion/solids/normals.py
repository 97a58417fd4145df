"""Normals for points that belong to no solid: those of the ground, and of a scene's holes."""

import numpy as np

from pcfix.cloud import Cloud
from pcfix.completion.options import CompletionOptions
from pcfix.completion.settings import SETTINGS
from pcfix.geometry.kdtree import KDTree
from pcfix.geometry.neighbourhoods import fit_planes


def plane_normals(cloud: np.ndarray, points: np.ndarray, towards: np.ndarray) -> np.ndarray:
    """(n, 3) unit normals of the `cloud` at `points`, on the side of the vectors `towards`."""
    normals = fit_planes(cloud, KDTree(cloud).query(points, min(SETTINGS.boundary_neighbours, len(cloud)))[1]).normals
    normals[~normals.any(1), 2] = 1  # on a line, any will do
    return normals * np.where((normals * towards).sum(1, keepdims=True) < 0, -1, 1)


def facing_outward(cloud: Cloud, points: np.ndarray, options: CompletionOptions) -> np.ndarray:
    """(n, 3) vectors to the sensor if one is known, and otherwise up and away from the middle of `points`."""
    sensor = cloud.sensor_positions() if options.viewpoint is None else np.array(options.viewpoint, float)
    if sensor is not None and sensor.ndim == 1:
        return cloud.metric_frame().to_metric(sensor[None]) - points
    away, up = points - np.median(points, axis=0), options.up_vector
    return away + np.median(np.linalg.norm(away, axis=1)) / 2 * (np.array([0, 0, 1]) if up is None else up)
