"""From the rows of a cloud to the points that the networks see."""

from dataclasses import dataclass, replace

import numpy as np

from pcfix.cloud import Cloud
from pcfix.denoising.classes import foliage_share, status_by_file
from pcfix.denoising.meshes import is_clean
from pcfix.denoising.result import Status
from pcfix.denoising.settings import TUNING, DenoisingOptions
from pcfix.denoising.stacks import Stacks, merge_stacks
from pcfix.errors import PcfixError
from pcfix.geometry.cells import Cells
from pcfix.geometry.distinct import distinct
from pcfix.geometry.measured import measured


@dataclass(frozen=True, eq=False)
class Sites:
    """The M distinct places that were measured, in a metric frame. Repeats of one spot are merged."""

    points: np.ndarray  # (M, 3)
    cells: Cells
    of_row: np.ndarray  # (R,) the site of each of PreparedCloud.rows
    foliage: np.ndarray  # (M,) the share of neighbours that the file marks as foliage
    stacks: Stacks | None


@dataclass(frozen=True, eq=False)
class PreparedCloud:
    cloud: Cloud
    status: np.ndarray  # (N,) of Status, as far as the file decides it; DENOISED where the networks are to
    rows: np.ndarray  # (R,) those that count as measurements
    points: np.ndarray  # (R, 3) where they lie, in a metric frame
    triangles: np.ndarray | None  # (F, 3) of `rows`
    sites: Sites | None  # None where there is nothing to denoise

    def sensors(self) -> np.ndarray | None:
        """Where the sensor stood for `points`: (R, 3) or (1, 3), or None if the file does not say."""
        if (sensors := self.cloud.sensor_positions()) is None:
            return None
        return self.cloud.metric_frame().to_metric(sensors[self.rows] if sensors.ndim == 2 else sensors[None])


def refusal(cloud: Cloud, options: DenoisingOptions) -> PcfixError | None:
    """Why the options cannot be applied to this cloud, if so."""
    if options.along == "ray" and cloud.sensor_positions() is None:
        return PcfixError("--along ray needs the sensor's place, which only organised PCD, PTX and E57 files record")
    if options.classes is not None and cloud.field("classification") is None:
        return PcfixError("--classes needs a classification, and there is none")
    return None


def prepare(cloud: Cloud, options: DenoisingOptions) -> PreparedCloud:
    if error := refusal(cloud, options):
        raise error
    cloud = replace(cloud, keeps_face_normals=options.normals == "keep")
    status = status_by_file(cloud, options.classes)
    status[~measured(cloud.points)] = Status.NOT_MEASURED
    if (triangles := cloud.triangles()) is not None:  # many faces may share a true corner at (0, 0, 0)
        corners = triangles[status[triangles] == Status.NOT_MEASURED]
        status[corners[~cloud.points[corners].any(1)]] = Status.FIXED
    is_used = np.isin(status, [Status.DENOISED, Status.FIXED, Status.KEY_POINT])
    rows = np.flatnonzero(is_used)
    points = cloud.metric_frame().to_metric(cloud.points[rows])
    first, of_row = distinct(points)
    if triangles is not None:
        triangles = (np.cumsum(is_used) - 1)[triangles[is_used[triangles].all(1)]]
    if len(first) < TUNING.fewest_points:
        status[rows] = Status.TOO_FEW
    elif triangles is not None and is_clean(points[first], of_row[triangles]):
        status[rows[triangles]] = Status.CLEAN_MESH
    is_open = (status == Status.DENOISED) | (status == Status.FIXED)
    sites = _sites(cloud, rows[first], points[first], of_row) if is_open.any() else None
    return PreparedCloud(cloud, status, rows, points, triangles, sites)


def _sites(cloud: Cloud, rows: np.ndarray, points: np.ndarray, of_row: np.ndarray) -> Sites:
    cells = Cells(points)
    if stacks := merge_stacks(points, cells.points_tree):
        rows = rows[np.unique(stacks.of_point, return_index=True)[1]]
        points, of_row, cells = stacks.centres, stacks.of_point[of_row], Cells(stacks.centres)
    return Sites(points, cells, of_row, foliage_share(cloud, rows, points), stacks)
