"""What the completion job asks of a network."""

from typing import NamedTuple

import torch
from torch import Tensor

from pcfix.errors import UsageError
from pcfix.models.network import Network


class PredictedShapes(NamedTuple):
    points: Tensor  # (B, n, 3), in the frame of the partial clouds
    error: Tensor | None = None  # (B, n) each point's expected distance from the true surface; needs EXPECTED_ERROR


class CompletionNetwork(Network):
    """Without ANY_POSE, a network gets the file's coordinates as they are, so they must be in the frame it learnt."""

    task = "complete"
    input_points: int

    def predict(self, partial: Tensor, up: Tensor | None, count: int) -> PredictedShapes:
        """The whole shapes of (B, input_points, 3) clouds in farthest-point order; short ones repeat their first point.

        `up` (B, 3) is given only with UP_HINT. `count` is a lower bound, which only ANY_COUNT heeds.
        """
        raise NotImplementedError


def axis_vector(name: str) -> Tensor:
    """The unit vector of an axis, such as (0, -1, 0) for "-y"."""
    if name.removeprefix("-") not in ("x", "y", "z"):
        raise UsageError(f"up must be one of x, y, z, -x, -y and -z, not {name!r}")
    return torch.eye(3)["xyz".index(name[-1])] * (-1 if name.startswith("-") else 1)
