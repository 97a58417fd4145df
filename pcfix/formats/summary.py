"""What `pcfix info` says about a cloud."""

from typing import Any

import numpy as np
import polars as pl

from pcfix.cloud import Cloud
from pcfix.geometry.measured import measured
from pcfix.geometry.spacing import median_spacing


def summary(cloud: Cloud) -> dict[str, Any]:
    """Plain values, ready for JSON. The spacing is in the units of the metric frame."""
    is_finite = np.isfinite(cloud.points).all(axis=1)
    finite = cloud.points if is_finite.all() else cloud.points[is_finite]
    spots = pl.DataFrame(finite, orient="row").unique(maintain_order=True).to_numpy(order="c").reshape(-1, 3)
    frame = cloud.metric_frame()
    grid = cloud.grid and cloud.grid[:: -1 if cloud.grid_by_columns else 1]
    return {
        "format": cloud.source.description if cloud.source else None,
        "points": len(cloud),
        "nan_points": len(cloud) - len(finite),
        "unmeasured_points": len(cloud) - int(np.count_nonzero(measured(cloud.points))),
        "duplicate_points": len(finite) - len(spots),
        "faces": len(cloud.polygons or ()),
        "grid": grid and {"width": grid[1], "height": grid[0]},
        "min": [float(axis.min()) for axis in finite.T] if len(finite) else None,
        "max": [float(axis.max()) for axis in finite.T] if len(finite) else None,
        "spacing": median_spacing(frame.to_metric(spots)),
        "crs": cloud.crs.name if cloud.crs else None,
        "in_degrees": frame.in_degrees,
        "fields": {name: type_of(values) for name, values in cloud.fields.items()},
    }


def type_of(values: np.ndarray) -> str:
    name = values.dtype.name if values.dtype.kind in "biuf" else "text"
    return name + "".join(f"[{size}]" for size in values.shape[1:])
