"""The completion algorithm, from clouds to results."""

import threading
from collections.abc import Callable, Sequence
from contextlib import nullcontext

import numpy as np
import torch

from pcfix.cloud import Cloud
from pcfix.completion.body import SKETCH_POINTS
from pcfix.completion.filling import WHOLE_POINTS, Filling, fill
from pcfix.completion.patch import Patch
from pcfix.completion.pose import Pose
from pcfix.completion.result import Completed
from pcfix.completion.subject import Subject, find_subject
from pcfix.errors import PcfixError, UsageError
from pcfix.kernels.devices import choose_device
from pcfix.kernels.farthest import farthest_rows
from pcfix.kernels.packed import Packed
from pcfix.kernels.threads import side_by_side
from pcfix.models.completer import CompletionNetwork
from pcfix.models.network import Ability
from pcfix.models.weights import Model, load_network

BATCH_CLOUDS = {"cpu": 1, "cuda": 64, "mps": 8}  # on a CPU, one cloud already fills the cache
LARGEST_COUNT = 50_000_000
AXES = {sign + name: np.eye(3)[i] * (-1 if sign else 1) for i, name in enumerate("xyz") for sign in ("", "-")}
_GPU = threading.Lock()  # one batch at a time bounds its memory, while other threads prepare theirs


class Completer:
    """Holds the models and the options."""

    def __init__(
        self,
        *,
        count: int | None = None,
        up: str | None = None,
        shape_only: bool = False,
        keep_floor: bool = False,
        force: bool = False,
        model: Model = None,
        device: str = "auto",
    ) -> None:
        if count is not None and not 1 <= count <= LARGEST_COUNT:
            raise UsageError(f"the number of points must be from 1 to {LARGEST_COUNT:,}, not {count}")
        if up is not None and up not in AXES:
            raise UsageError(f"up must be one of {', '.join(AXES)}, not {up!r}")
        self.count, self.up = count, None if up is None else AXES[up]
        self.shape_only, self.keep_floor, self.force = shape_only, keep_floor, force
        network = load_network(model, "complete", choose_device(device))
        assert isinstance(network, CompletionNetwork)
        if up is not None:
            network.require(Ability.UP_HINT, "--up")
        if count is not None:
            network.require(Ability.ANY_COUNT, "--points")
        self.network, self.screen = network, load_network(None, "screen", torch.device("cpu"))
        self.batch_clouds = BATCH_CLOUDS[network.device.type]

    def complete_all(
        self, clouds: Sequence[Cloud | np.ndarray], advance: Callable[[float], None] = lambda share: None
    ) -> list[Completed | PcfixError]:
        """A result for each cloud, or why it was refused. `advance` is told each further share of the work done."""
        results: list[Completed | PcfixError] = []
        batches = [clouds[start : start + self.batch_clouds] for start in range(0, len(clouds), self.batch_clouds)]
        for done in side_by_side(self._complete_batch, batches):
            results += done
            advance(len(done) / len(clouds))
        return results

    def _complete_batch(self, clouds: Sequence[Cloud | np.ndarray]) -> list[Completed | PcfixError]:
        found = [self._subject(cloud) for cloud in clouds]
        with nullcontext() if self.network.device.type == "cpu" else _GPU:
            shapes = iter(self._shapes([subject for subject in found if isinstance(subject, Subject)]))
        return [self._finish(one, *next(shapes)) if isinstance(one, Subject) else one for one in found]

    def _subject(self, cloud: Cloud | np.ndarray) -> Subject | PcfixError:
        cloud = cloud if isinstance(cloud, Cloud) else Cloud(cloud)
        try:
            return find_subject(cloud, self.screen, self.up, self.force, self.keep_floor)
        except PcfixError as refusal:
            return refusal

    @torch.inference_mode()
    def _shapes(self, subjects: list[Subject]) -> list[tuple[np.ndarray, np.ndarray]]:
        """The model's points and their expected errors, in each body's frame."""
        if not subjects:
            return []
        network, poses = self.network, [subject.body.pose for subject in subjects]
        sketches = Packed.of([torch.from_numpy(subject.body.points[:SKETCH_POINTS]) for subject in subjects])
        partial = sketches.points[farthest_rows(sketches, network.input_points)].numpy()
        frames = poses  # what the model works in
        if Ability.ANY_POSE not in network.abilities:
            scans = [pose.leave(points) for pose, points in zip(poses, partial, strict=True)]
            frames = [Pose.as_learnt(scan) for scan in scans]
            partial = np.array([frame.enter(scan) for frame, scan in zip(frames, scans, strict=True)])
        ups = None if self.up is None else np.array([self.up @ frame.axes for frame in frames])
        up = None if ups is None else torch.from_numpy(ups).float().to(network.device)
        count = min(self.count or WHOLE_POINTS, 4 * WHOLE_POINTS) if self.shape_only else WHOLE_POINTS
        shape = network.predict(torch.from_numpy(partial).to(network.device), up, count)
        shapes = shape.points.float().cpu().numpy()
        errors = np.zeros(shapes.shape[:2], np.float32) if shape.error is None else shape.error.float().cpu().numpy()
        if not np.isfinite(shapes).all():
            raise PcfixError("the model gave points that are not finite")
        return [
            (points, error)
            if frame is pose
            else (pose.enter(frame.leave(points)), error * np.float32(frame.radius / pose.radius))
            for frame, pose, points, error in zip(frames, poses, shapes, errors, strict=True)
        ]

    def _finish(self, subject: Subject, shape: np.ndarray, error: np.ndarray) -> Completed:
        body, cloud, floor = subject.body, subject.cloud, subject.floor
        if self.shape_only:
            whole, nothing = Patch(shape, body.near.tree.query(shape, 1)[1][:, 0], error), Patch.joined([])
            filling = Filling(nothing, nothing, whole.resized(self.count or whole.size), 0)
        else:
            allowed = floor.is_above(body.pose.leave(shape)) if floor else np.ones(len(shape), bool)
            filling = fill(body, shape, error, allowed, self.count)
        new, old = Patch.joined([filling.between, filling.holes, filling.unseen]), 0 if self.shape_only else len(cloud)
        errors = np.pad(new.error * np.float32(body.pose.radius), (old, 0))
        return Completed(
            points=np.concatenate([cloud.points[:old], cloud.metric_frame().from_metric(body.pose.leave(new.points))]),
            parents=subject.rows[new.beside],
            input=cloud,
            expected_error=errors if Ability.EXPECTED_ERROR in self.network.abilities else None,
            between=filling.between.size,
            in_holes=filling.holes.size,
            holes=filling.hole_count,
            unmeasured=subject.unmeasured,
            strays=body.strays,
            floor=floor.points if floor else 0,
        )


def complete(
    points: Cloud | np.ndarray,
    *,
    count: int | None = None,
    up: str | None = None,
    shape_only: bool = False,
    keep_floor: bool = False,
    force: bool = False,
    model: Model = None,
    device: str = "auto",
) -> Completed:
    """Fills in a partial scan of one object, an (N, 3) array or a Cloud. Raises PcfixError for a scene.

    The options are the command line's, and `count` is its --points.
    """
    completer = Completer(
        count=count, up=up, shape_only=shape_only, keep_floor=keep_floor, force=force, model=model, device=device
    )
    result = completer.complete_all([points])[0]
    if isinstance(result, PcfixError):
        raise result
    return result
