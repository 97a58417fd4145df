"""Pictures of clouds, for scripts."""

import os
from collections.abc import Mapping

import numpy as np

from pcfix.cloud import Cloud
from pcfix.errors import UsageError
from pcfix.evaluation.measure import check_tolerance
from pcfix.evaluation.prepared import kept_rows, shared_frame
from pcfix.evaluation.view.colours import ColourScale
from pcfix.evaluation.view.raster import draw


def render(
    path: str | os.PathLike[str],
    clouds: Mapping[str, Cloud | np.ndarray],
    *,
    distances: Mapping[str, np.ndarray] | None = None,
    limit: float | None = None,
    tolerance: float | None = None,
    signed: bool | None = None,
    legend: str = "distance",
    size: tuple[int, int] = (640, 560),
    azimuth: float = 30,
    elevation: float = 30,
    up: str = "z",
) -> None:
    """Draws clouds side by side to a PNG file, from one viewpoint and at one scale, without perspective.

    Args:
        path: the file to write.
        clouds: by title.
        distances: under a cloud's title, one distance or signed deviation for each of its rows. Other clouds are grey.
        limit: where the colours end. By default near the 95th percentile.
        tolerance: what is within it is drawn green.
        signed: whether the colours run from blue at minus `limit` to red, or from blue at 0 to yellow. By default,
            whether any distance is negative.
        legend: what the colours stand for.
        size: each panel's width and height in pixels.
        azimuth, elevation: the viewpoint in degrees. At 0 and 0, x points right.
        up: the axis that is drawn upwards: x, y, z, -x, -y or -z.
    """
    given = {title: cloud if isinstance(cloud, Cloud) else Cloud(cloud) for title, cloud in clouds.items()}
    distances = distances or {}
    if not given or any(title not in given or len(given[title]) != len(distances[title]) for title in distances):
        raise UsageError("give at least one cloud, and under a cloud's title one distance for each of its rows")
    check_tolerance(tolerance)
    frame = shared_frame(*given.values())
    kept = {title: kept_rows(cloud.points, cloud.triangles()) for title, cloud in given.items()}
    points = {title: frame.to_metric(cloud.points[kept[title]]) for title, cloud in given.items()}
    errors = {title: values[kept[title]] for title, values in distances.items()}
    signed = any((values < 0).any() for values in errors.values()) if signed is None else signed
    scale = ColourScale(limit, signed, tolerance) if limit else ColourScale.fitted(errors.values(), signed, tolerance)
    draw(path, points, errors, scale, legend, size, azimuth, elevation, up)
