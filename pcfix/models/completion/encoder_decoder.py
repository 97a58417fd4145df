"""Completion through one global code: PointNet or its two-stage form (PCN), then dense layers or TopNet's tree."""

from itertools import pairwise
from typing import ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pcfix.errors import UsageError
from pcfix.models.completion.base import CompletionNetwork, PredictedShapes, axis_vector
from pcfix.models.network import Ability

CODE, POINTS, NODE, CHILDREN = 1024, 2048, 8, (4, 8, 8, 8)
SPREAD = 0.2  # the usual size of a coordinate, when a shape's diagonal is 1


def mlp(*widths: int) -> nn.Sequential:
    """With a ReLU after each layer."""
    layers = [nn.Linear(narrow, wide) for narrow, wide in pairwise(widths)]
    for layer in layers:
        nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
    return nn.Sequential(*(module for layer in layers for module in (layer, nn.ReLU(inplace=True))))


class Pooled(nn.Linear):
    """A linear layer on each point and the maximum over points: (B, N, in) to (B, out).

    One point decides each channel, so the gradient needs one row a channel instead of all N.
    """

    def forward(self, h: Tensor) -> Tensor:
        with torch.no_grad():
            parts = h.split(1 if h.is_cpu else len(h))  # one shape's product stays in the cache
            winners = torch.cat([_argmax(self.weight @ part.mT) for part in parts])
        rows = winners + h.shape[1] * torch.arange(len(h), device=h.device)[:, None]
        return (h.flatten(0, 1).index_select(0, rows.flatten()).unflatten(0, rows.shape) * self.weight).sum(
            -1
        ) + self.bias


def _argmax(values: Tensor) -> Tensor:
    """Along the last axis. NumPy's is vectorised, and many times faster than torch's on the CPU."""
    return torch.from_numpy(values.float().numpy().argmax(-1)) if values.is_cpu else values.argmax(-1)


class PointNet(nn.Sequential):
    def __init__(self) -> None:
        super().__init__(mlp(3, 64, 128), Pooled(128, CODE))


class TwoStagePointNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Sequential(mlp(3, 128), nn.Linear(128, 256))
        # A layer on each point's feature joined to the pooled one, in two halves, so that the second runs once a shape.
        self.own, self.pooled = nn.Linear(256, 512), nn.Linear(256, 512, bias=False)
        self.second = Pooled(512, CODE)

    def forward(self, points: Tensor) -> Tensor:
        h = self.first(points)
        return self.second((self.own(h) + self.pooled(h.amax(1, keepdim=True))).relu_())


class FullyConnected(nn.Sequential):
    def __init__(self) -> None:
        super().__init__(mlp(CODE, 256, 512, 1024), nn.Linear(1024, POINTS * 3), nn.Unflatten(1, (POINTS, 3)))


class Tree(nn.Module):
    """Each level's MLP turns every node, joined to the code, into its children. The leaves are points."""

    def __init__(self) -> None:
        super().__init__()
        self.from_code = nn.ModuleList(nn.Linear(CODE, 512) for _ in CHILDREN)
        self.from_node = nn.ModuleList(nn.Linear(NODE, 512, bias=False) for _ in CHILDREN[1:])
        sizes = [count * NODE for count in CHILDREN[:-1]] + [CHILDREN[-1] * 3]
        self.branch = nn.ModuleList(nn.Sequential(mlp(512, 128), nn.Linear(128, size)) for size in sizes)

    def forward(self, code: Tensor) -> Tensor:
        children = self.branch[0](F.relu(self.from_code[0](code)))
        for from_code, from_node, branch in zip(self.from_code[1:], self.from_node, self.branch[1:], strict=True):
            nodes = F.rms_norm(children.view(len(code), -1, NODE).float(), (NODE,), eps=1e-4)
            children = branch((from_node(nodes) + from_code(code)[:, None]).relu_())
        return children.view(len(code), POINTS, 3)


class EncoderDecoder(CompletionNetwork):
    """It knows only the frame that it learnt. `up` names that frame's up axis; fewer `inputs` train faster."""

    abilities = frozenset({Ability.UP_HINT})
    input_points = POINTS
    parts: ClassVar[tuple[type[nn.Module], type[nn.Module]]]

    def __init__(self, up: str | None = None, inputs: int = POINTS) -> None:
        super().__init__(up=up, inputs=inputs)
        if not (isinstance(inputs, int) and 0 < inputs <= POINTS):
            raise UsageError(f"inputs must be a whole number from 1 to {POINTS}")
        self.up, self.inputs = up, inputs
        self.encoder, self.normalise, self.decoder = (
            self.parts[0](),
            nn.BatchNorm1d(CODE, affine=False),
            self.parts[1](),
        )

    def forward(self, partial: Tensor) -> Tensor:
        """(B, N, 3) in farthest-point order to (B, 2048, 3)."""
        return SPREAD * self.decoder(self.normalise(self.encoder(partial[:, : self.inputs] / SPREAD))).float()

    def predict(self, partial: Tensor, up: Tensor | None, count: int) -> PredictedShapes:
        if up is None or self.up is None:
            return PredictedShapes(self(partial))
        turn = upright(up, axis_vector(self.up).to(up))
        return PredictedShapes(self(partial @ turn) @ turn.mT)


class PnFc(EncoderDecoder):
    architecture, parts = "pn-fc", (PointNet, FullyConnected)


class PnTree(EncoderDecoder):
    architecture, parts = "pn-tree", (PointNet, Tree)


class TwoPnFc(EncoderDecoder):
    architecture, parts = "2pn-fc", (TwoStagePointNet, FullyConnected)


class TwoPnTree(EncoderDecoder):
    architecture, parts = "2pn-tree", (TwoStagePointNet, Tree)


def upright(up: Tensor, target: Tensor) -> Tensor:
    """The reflections (B, 3, 3) that take unit vectors `up` (B, 3) to `target`. Training mirrors shapes anyway."""
    normal = F.normalize(up - target, dim=-1, eps=1e-4)
    return torch.eye(3, device=up.device) - 2 * normal[:, :, None] * normal[:, None]
