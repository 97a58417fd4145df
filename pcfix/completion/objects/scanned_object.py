"""From a cloud to its objects, each with its holes closed and ready for the model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pcfix.additions import usable_points
from pcfix.cloud import Cloud
from pcfix.completion.holes.bases import Loop, close_loops
from pcfix.completion.holes.boundary import Boundary
from pcfix.completion.holes.curved import fill_curved
from pcfix.completion.new_points import NewPoints
from pcfix.completion.objects.free_space import FreeSpace, evident_viewpoint, is_one_view
from pcfix.completion.objects.known_space import KnownSpace
from pcfix.completion.objects.scan import NormalisedScan
from pcfix.completion.objects.scene_class import refuse_scene
from pcfix.completion.objects.segmentation import segment
from pcfix.completion.options import CompletionOptions
from pcfix.completion.settings import SETTINGS
from pcfix.errors import PcfixError
from pcfix.geometry.neighbourhoods import Neighbourhoods
from pcfix.geometry.sampling import uniform


@dataclass(frozen=True, eq=False)
class ScannedObject:
    scan: NormalisedScan
    rows: np.ndarray  # for each point of the scan's source, its row in the cloud
    space: KnownSpace
    small_holes: list[NewPoints]  # patches, at the density of the scan's sample
    bases: list[NewPoints]

    @classmethod
    def of(cls, scan: NormalisedScan, rows: np.ndarray, space: KnownSpace, one_view: bool) -> "ScannedObject":
        """Closes its holes. The loop that `one_view` leaves is a silhouette, so what lies behind is for the model."""
        boundary, closed = scan.boundary, np.zeros(len(scan.points), bool)
        small_holes = fill_curved(boundary, SETTINGS.widest_curved_hole, closed) if scan.is_dense else []
        up = None if space.up is None else space.up @ scan.pose.axes
        bases = [] if one_view else close_loops(boundary, boundary.rows[~closed[boundary.rows]], up)
        return cls(scan, rows, space, small_holes, bases)

    @cached_property
    def known(self) -> NewPoints:
        """The scan's sample, and then the patches."""
        near = self.scan.near
        measured = NewPoints(near.points, np.arange(len(near.points), dtype=np.int32), near.planes.spreads[:, 0])
        return NewPoints.joined([measured, *self.small_holes, *self.bases])

    @cached_property
    def boundary(self) -> Boundary:
        """Of what is known."""
        if self.small_holes or self.bases:
            return Boundary(Neighbourhoods.of(self.known.points, SETTINGS.neighbours))
        return self.scan.boundary

    @property
    def has_boundary(self) -> bool:
        """Whether a stretch of boundary is left that is too long to be chance."""
        return any(
            Loop(self.boundary, arc).is_sparse for arc in self.boundary.arcs if len(arc) >= SETTINGS.fewest_on_loop
        )

    @property
    def is_closed(self) -> bool:
        """Whether it surely lacks nothing, so that the model need not be asked."""
        is_small = self.boundary.rows.size < SETTINGS.nearly_closed * len(self.scan.points)
        return self.scan.is_dense and is_small and not self.has_boundary


@dataclass(frozen=True)
class PreparedScan:
    cloud: Cloud
    objects: list[ScannedObject]
    unmeasured: int  # rows
    ground_points: int


def find_objects(cloud: Cloud, options: CompletionOptions) -> PreparedScan:
    """Raises PcfixError for too few points, and for a scene unless the options force it."""
    points, rows, measured = usable_points(cloud)
    points, rows = _surface_of(cloud, rows) or (points, rows)
    if len(points) < SETTINGS.fewest_points:
        raise PcfixError(f"{len(points)} distinct points are too few to complete; it takes {SETTINGS.fewest_points}")
    scan = NormalisedScan.of(points)
    if options.viewpoint is None:
        viewpoint = evident_viewpoint(cloud, scan)
        one_view = viewpoint is not None
    else:
        viewpoint = cloud.metric_frame().to_metric(np.array([options.viewpoint], float))[0]
        one_view = is_one_view(scan, viewpoint)
    found = segment(scan, options.up_vector, viewpoint, options.keep_floor)
    if not options.force:
        refuse_scene(cloud, scan, found, one_view)
    up = found.ground.normal if found.ground else options.up_vector
    space = KnownSpace(up, found.ground, None if viewpoint is None else FreeSpace.of(points, viewpoint))
    scans = [scan if len(own) == len(points) else NormalisedScan.of(points[own]) for own in found.objects]
    objects = [
        ScannedObject(one, rows[own], space, [], [])
        if options.shape_only
        else ScannedObject.of(one, rows[own], space, one_view)
        for one, own in zip(scans, found.objects, strict=True)
    ]
    return PreparedScan(cloud, objects, len(cloud) - measured, found.ground_points)


def refuse_scene_mesh(mesh: Cloud, options: CompletionOptions) -> None:
    """Raises PcfixError if the faces of `mesh` make a scene."""
    if surface := _surface_of(mesh, np.arange(0)):
        scan = NormalisedScan.of(surface[0])
        refuse_scene(mesh, scan, segment(scan, options.up_vector, None, options.keep_floor), one_view=False)


def is_mesh(cloud: Cloud) -> bool:
    """Whether its faces stand for it, unlike a few among many loose points."""
    return cloud.polygons is not None and len(cloud.polygons.values) >= len(cloud) and cloud.polygons.counts.max() > 2


def _surface_of(cloud: Cloud, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """A mesh has no gap where it has faces, however far apart its corners are. So samples of them stand for it."""
    if not is_mesh(cloud) or (triangles := cloud.triangles()) is None:
        return None
    try:
        corners, count = cloud.metric_frame().to_metric(cloud.points), max(2 * SETTINGS.whole_points, len(rows))
        points, faces = uniform(corners, triangles, count, np.random.default_rng(0))
    except ValueError:  # no area, or a corner without coordinates
        return None
    return points, triangles[faces, 0]
