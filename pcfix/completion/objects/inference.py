"""Asks a completion network for the whole shapes of objects."""

from typing import NamedTuple

import numpy as np
import torch

from pcfix.completion.objects.pose import Pose
from pcfix.completion.objects.scanned_object import ScannedObject
from pcfix.errors import PcfixError
from pcfix.kernels.farthest import farthest_rows
from pcfix.kernels.packed import Packed
from pcfix.models.completion.base import CompletionNetwork
from pcfix.models.network import Ability


class WholeShape(NamedTuple):
    points: np.ndarray  # (n, 3) in the frame of the object's normalised scan
    error: np.ndarray  # (n,) expected distance from the true surface; 0 if the network gives none


@torch.inference_mode()
def predict_shapes(
    network: CompletionNetwork, objects: list[ScannedObject], count: int, batch: int
) -> dict[ScannedObject, WholeShape]:
    """A shape of at least `count` points for each object, `batch` objects at a time.

    A thing on the ground may stand or lie, so half of its points are drawn with that plane's normal as up.
    """
    guesses: dict[ScannedObject, list[WholeShape]] = {one: [] for one in objects}
    upright = [one for one in objects if one.space.up is not None and Ability.UP_HINT in network.abilities]
    for with_up, alike in (False, [one for one in objects if one.space.ground or one not in upright]), (True, upright):
        for start in range(0, len(alike), batch):
            some = alike[start : start + batch]
            for one, shape in zip(some, _predict(network, some, count, with_up), strict=True):
                guesses[one].append(shape)
    return {
        one: WholeShape(*(np.concatenate([part[:: len(own)] for part in parts]) for parts in zip(*own, strict=True)))
        for one, own in guesses.items()
    }


def _predict(network: CompletionNetwork, objects: list[ScannedObject], count: int, with_up: bool) -> list[WholeShape]:
    poses = frames = [one.scan.pose for one in objects]  # the frames are what the network works in
    sketches = Packed.of([torch.from_numpy(_sketch(one)) for one in objects])
    partial = sketches.points[farthest_rows(sketches, network.input_points)].numpy()
    if Ability.ANY_POSE not in network.abilities:
        scans = [pose.leave(points) for pose, points in zip(poses, partial, strict=True)]
        frames = [Pose.as_learnt(scan) for scan in scans]
        partial = np.array([frame.enter(scan) for frame, scan in zip(frames, scans, strict=True)])
    up = None
    if with_up:
        ups = [one.space.up @ frame.axes for one, frame in zip(objects, frames, strict=True)]
        up = torch.from_numpy(np.array(ups)).float().to(network.device)
    prediction = network.predict(torch.from_numpy(partial).to(network.device), up, count)
    shapes = prediction.points.float().cpu().numpy()
    if not np.isfinite(shapes).all():
        raise PcfixError("the model gave points that are not finite")
    errors = np.zeros(shapes.shape[:2], np.float32) if prediction.error is None else prediction.error.cpu().numpy()
    return [
        WholeShape(points, error)
        if frame is pose
        else WholeShape(pose.enter(frame.leave(points)), error * np.float32(frame.radius / pose.radius))
        for frame, pose, points, error in zip(frames, poses, shapes, errors, strict=True)
    ]


def _sketch(one: ScannedObject) -> np.ndarray:
    """The network is shown the bases too, so that it draws nothing beyond them."""
    return np.concatenate([one.scan.sketch, *(base.only(np.arange(0, base.size, 4)).points for base in one.bases)])
