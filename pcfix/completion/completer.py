"""The completion algorithm, from clouds to results."""

import threading
from collections.abc import Callable, Sequence
from contextlib import nullcontext

import numpy as np

from pcfix.cloud import Batch, Cloud, CloudLike, as_cloud, one_or_batch
from pcfix.completion.assembly import with_faces, with_holes_filled, with_objects_completed
from pcfix.completion.objects.filling import fill, shape_alone
from pcfix.completion.objects.inference import WholeShape, predict_shapes
from pcfix.completion.objects.scanned_object import PreparedScan, ScannedObject, find_objects, is_mesh
from pcfix.completion.options import CompletionOptions
from pcfix.completion.result import Completed
from pcfix.completion.settings import SETTINGS
from pcfix.errors import PcfixError
from pcfix.inference.isolation import isolated
from pcfix.kernels.devices import choose_device
from pcfix.kernels.threads import side_by_side
from pcfix.models.completion.base import CompletionNetwork
from pcfix.models.network import Ability
from pcfix.models.weights import Model, load_network

BATCH_CLOUDS = {"cpu": 1, "cuda": 64, "mps": 8}  # on a CPU, one cloud already fills the cache
_GPU = threading.Lock()  # one batch at a time bounds its memory, while other threads prepare theirs


class Completer:
    """Holds the model and the options, which `pcfix.complete` describes, for any number of clouds."""

    @isolated()
    def __init__(
        self,
        *,
        count: int | None = None,
        up: str | None = None,
        viewpoint: Sequence[float] | None = None,
        holes: float | None = None,
        normals: str = "keep",
        shape_only: bool = False,
        keep_floor: bool = False,
        force: bool = False,
        model: Model = None,
        device: str = "auto",
    ) -> None:
        self.options = CompletionOptions(count, up, viewpoint, holes, normals, shape_only, keep_floor, force)
        self.device = choose_device(device if holes is None else "cpu")
        self.batch_clouds = BATCH_CLOUDS[self.device.type]
        if holes is None:
            network = load_network(model, "complete", self.device)
            assert isinstance(network, CompletionNetwork)
            if up is not None:
                network.require(Ability.UP_HINT, "--up")
            if count is not None:
                network.require(Ability.ANY_COUNT, "--points")
            self.network = network

    @isolated()
    def complete_all(
        self, clouds: Sequence[CloudLike], advance: Callable[[float], None] = lambda share: None
    ) -> list[Completed | PcfixError]:
        """A result for each cloud, or why it was refused.

        Args:
            clouds: each as for `pcfix.complete`.
            advance: is told each further share of the work done.
        """
        results: list[Completed | PcfixError] = []
        batches = [clouds[start : start + self.batch_clouds] for start in range(0, len(clouds), self.batch_clouds)]
        for done in side_by_side(self._complete_batch, batches):
            results += done
            advance(len(done) / len(clouds))
        return results

    def _complete_batch(self, clouds: Sequence[CloudLike]) -> list[Completed | PcfixError]:
        """Finds the objects and closes their holes, predicts their whole shapes, and adds what each scan lacks."""
        prepared = list(side_by_side(self._prepare, [as_cloud(cloud) for cloud in clouds]))
        objects = [one for scan in prepared if isinstance(scan, PreparedScan) for one in scan.objects]
        shapes = self._predict([one for one in objects if self.options.shape_only or not one.is_closed])
        return list(
            side_by_side(lambda scan: self._finish(scan, shapes) if isinstance(scan, PreparedScan) else scan, prepared)
        )

    def _prepare(self, cloud: Cloud) -> PreparedScan | Completed | PcfixError:
        """The cloud's objects, or its result at once where that needs no model."""
        options = self.options
        try:
            if is_mesh(cloud) and options.count is None and not options.shape_only:
                return with_faces(cloud, options)
            return find_objects(cloud, options) if options.holes is None else with_holes_filled(cloud, options)
        except PcfixError as refusal:
            return refusal

    def _predict(self, objects: list[ScannedObject]) -> dict[ScannedObject, WholeShape]:
        if not objects:
            return {}
        count = SETTINGS.whole_points
        if self.options.shape_only:
            count = min(self.options.count or count, 4 * count)
        with nullcontext() if self.device.type == "cpu" else _GPU:
            return predict_shapes(self.network, objects, count, self.batch_clouds)

    def _finish(self, scan: PreparedScan, shapes: dict[ScannedObject, WholeShape]) -> Completed:
        counts = _shared_out(self.options.count, [len(one.rows) for one in scan.objects])
        fillings = [
            shape_alone(one, shapes[one], count) if self.options.shape_only else fill(one, shapes.get(one), count)
            for one, count in zip(scan.objects, counts, strict=True)
        ]
        return with_objects_completed(scan, fillings, self.options, Ability.EXPECTED_ERROR in self.network.abilities)


def _shared_out(count: int | None, sizes: list[int]) -> Sequence[int | None]:
    """`count` in parts that are in proportion to `sizes`."""
    if count is None:
        return [None] * len(sizes)
    return np.diff(np.cumsum([0, *sizes]) * count // sum(sizes)).tolist()


def complete(
    points: CloudLike,
    *,
    count: int | None = None,
    up: str | None = None,
    viewpoint: Sequence[float] | None = None,
    holes: float | None = None,
    normals: str = "keep",
    shape_only: bool = False,
    keep_floor: bool = False,
    force: bool = False,
    model: Model = None,
    device: str = "auto",
) -> Completed | Batch[Completed]:
    """Fills in a partial scan of an object or of things on a table, or closes the holes of any scan or mesh.

    Args:
        points: a cloud or a (B, N, 3) batch, in any pose and unit.
        count: how many points to add. By default they match the scan's density.
        up: the axis that points up, such as "z" or "-y", if it is known.
        viewpoint: the sensor's x, y and z, if the cloud does not show it. Nothing is added where it saw through.
        holes: close only the holes up to this distance across, in any scan, and add nothing else.
        normals: "add" gives normals to a cloud that has none. Where it has, new points always get them.
        shape_only: give the model's whole shape, and no measured point.
        keep_floor: what looks like a ground plane is part of the object.
        force: complete even what looks like a scene.
        model: a name from `pcfix models`, or a weights file.
        device: "auto", "cpu", "cuda", "cuda:N" or "mps".

    Raises:
        PcfixError: for a scene, and for too few points.
    """
    completer = Completer(
        count=count,
        up=up,
        viewpoint=viewpoint,
        holes=holes,
        normals=normals,
        shape_only=shape_only,
        keep_floor=keep_floor,
        force=force,
        model=model,
        device=device,
    )
    return one_or_batch(points, completer.complete_all)
