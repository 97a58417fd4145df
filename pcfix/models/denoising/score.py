"""Score-based point cloud denoising (Luo and Hu, ICCV 2021), in units of each patch's own spacing."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pcfix.errors import UsageError
from pcfix.kernels.farthest import farthest_rows
from pcfix.kernels.neighbours import neighbours
from pcfix.kernels.packed import Packed, gather
from pcfix.models.denoising.base import DenoisingNetwork, Estimate
from pcfix.models.denoising.dense_edge import NEIGHBOURS, OUT_CHANNELS, DenseEdgeConv
from pcfix.models.linear import Linear
from pcfix.models.network import Ability
from pcfix.models.pyramid import Pyramid, local_scale

WIDTH, BLOCKS, CONVOLUTIONS = 128, 4, 4
PATCH, COVER = 1000, 3
STEPS, STEP_DECAY = 30, 0.95
HEAVY_NOISE = 0.44  # moves longer than this, in local scales, earn another round: about 3% noise at 10,000 points
USUAL_SCORE = 0.2  # in local scales, so that the head's own output is near 1
NO_OUTLIER = -30.0
PATCHES_AT_ONCE = {"cpu": 2}  # on the CPU, what stays in the cache
POINTS_AT_ONCE = {"cpu": 256}


class ScoreNet(DenoisingNetwork):
    """The paper's ablations are `climb=False`, `neighbourhood=1` (which training reads) and `ensemble=1`."""

    architecture = "score"
    abilities = frozenset({Ability.ANY_POSE})

    def __init__(
        self, climb: bool = True, rounds: int = 2, ensemble: int = 4, neighbourhood: int = 32, step_size: float = 0.09
    ) -> None:
        super().__init__(
            climb=climb, rounds=rounds, ensemble=ensemble, neighbourhood=neighbourhood, step_size=step_size
        )
        if not all(isinstance(count, int) and 0 < count <= 64 for count in (rounds, ensemble, neighbourhood)):
            raise UsageError("rounds, ensemble and neighbourhood must be whole numbers from 1 to 64")
        self.climb, self.rounds, self.ensemble, self.neighbourhood = climb, rounds, ensemble, neighbourhood
        self.step_sizes = [step_size * STEP_DECAY**step for step in range(STEPS)] if climb else [1.0]
        self.convolutions = nn.ModuleList(DenseEdgeConv(OUT_CHANNELS if i else 1) for i in range(CONVOLUTIONS))
        self.from_features = nn.ModuleList(nn.Linear(OUT_CHANNELS, WIDTH) for _ in range(BLOCKS + 1))
        self.from_offset = nn.Parameter(0.3 * torch.randn(BLOCKS + 1, 3, WIDTH))
        self.inner = nn.ModuleList(Linear(WIDTH, WIDTH) for _ in range(BLOCKS))
        self.outer = nn.ModuleList(Linear(WIDTH, WIDTH, bias=False) for _ in range(BLOCKS))
        self.head = nn.Linear(WIDTH, 3)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def describe(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        """Features (B, N, 57) of patches (B, N, 3), and the unit of length (B,) that they speak in."""
        cloud = Packed.of(patches)
        unit = local_scale(cloud.points, neighbours(cloud, cloud, NEIGHBOURS)).view(len(patches), -1).median(1).values
        points = (patches - patches.median(1, keepdim=True).values) / unit[:, None, None]
        points, features = points.clamp(-1e3, 1e3), torch.ones_like(patches[..., :1])
        for convolution in self.convolutions:
            features = convolution(points, features)
        return features, unit

    def condition(self, features: Tensor) -> list[Tensor]:
        """What each block takes from the features (N, 57), which no step changes: (N, 1, 128) each."""
        return [layer(features)[:, None] for layer in self.from_features]

    def score(self, conditions: list[Tensor], offsets: Tensor) -> Tensor:
        """The way to the surface from `offsets` (N, k, 3) away from each point: (N, k, 3)."""
        flat, shape = offsets.flatten(0, 1), (*offsets.shape[:2], WIDTH)
        h = (flat @ self.from_offset[0]).view(shape).add_(conditions[0]).flatten(0, 1)
        for block, (inner, outer) in enumerate(zip(self.inner, self.outer, strict=True), 1):
            assert isinstance(inner, Linear) and isinstance(outer, Linear)
            hidden = inner.relu(F.relu(h))
            h = outer.onto((h.view(shape) + conditions[block]).flatten(0, 1), hidden)
            h = h.addmm_(flat, self.from_offset[block])
        return USUAL_SCORE * self.head(F.relu(h)).view(offsets.shape)

    def estimate(self, noisy: Pyramid, noise: Tensor | None, fast: bool) -> Estimate:
        start, points = noisy.points[0], noisy.points[0].clone()
        spans = list(Packed(start, noisy.levels.offsets[0]).spans())
        for _ in range(self.rounds):
            for rows in spans:
                points[rows] = self._climb(points[rows])
            # No head estimates the noise, but the guards on a move need a level: the moves around stand in for it.
            level = gather((points - start).square().sum(1), noisy.around[0].rows).mean(1).sqrt()
            if self.climb:
                spans = [rows for rows in spans if (level[rows] / noisy.scale[rows]).median() > HEAVY_NOISE]
        return Estimate(points - start, level, torch.full_like(level, NO_OUTLIER))

    def _climb(self, points: Tensor) -> Tensor:
        """Each point follows the mean of its nearest points' scores."""
        features, units = self._describe_cloud(points)
        cloud, climbed = Packed.of([points]), points.clone()
        at_once = POINTS_AT_ONCE.get(points.device.type, 100_000)
        for x, rows in zip(climbed.split(at_once), neighbours(cloud, cloud, self.ensemble).split(at_once), strict=True):
            anchors, unit = gather(points, rows), gather(units, rows)[..., None]
            conditions = self.condition(gather(features, rows).flatten(0, 1))
            for size in self.step_sizes:
                scores = self.score(conditions, ((x[:, None] - anchors) / unit).view(-1, 1, 3))
                x += size * (scores.view_as(anchors) * unit).mean(1)
        return climbed

    def _describe_cloud(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """Covers the cloud three times with patches. A point's features come from the one it is most central in."""
        size, count = min(PATCH, len(points)), len(points)
        features, units = points.new_empty(count, OUT_CHANNELS), points.new_empty(count)
        best, ranks = torch.full((count,), size, device=points.device), torch.arange(size, device=points.device)
        while len(bare := (best == size).nonzero()[:, 0]):  # even seeds leave gaps where the cloud is dense
            wanted = math.ceil(COVER * len(bare) / PATCH) if count > size else 1
            seeds = bare[farthest_rows(Packed.of([points[bare]]), wanted)[0]]
            for some in seeds.split(PATCHES_AT_ONCE.get(points.device.type, 32)):
                distances = torch.cdist(points[some], points, compute_mode="donot_use_mm_for_euclid_dist")
                distances.scatter_(1, some[:, None], -1)  # a seed is in its patch, however many points repeat it
                patches = distances.topk(size, largest=False).indices
                for rows, described, unit in zip(patches, *self.describe(points[patches]), strict=True):
                    better = ranks < best[rows]
                    rows = rows[better]
                    best[rows], features[rows], units[rows] = ranks[better], described[better], unit
        return features, units
