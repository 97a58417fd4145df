"""The recipe of the default denoiser."""

from typing import Any, ClassVar

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from pcfix.errors import UsageError
from pcfix.kernels.packed import Packed
from pcfix.kernels.transfer import to_device
from pcfix.models.denoising.ascent import AscentNet
from pcfix.models.denoising.base import Estimate
from pcfix.models.weights import load_network
from pcfix.training.batched import Dice, nearest, random_pyramid, squared_to_nearest
from pcfix.training.denoise.base import DenoisingRecipe
from pcfix.training.sensor_noise import NoiseSample, with_strays

# For each step of the network, from the last back: the weight of its loss, and of the row-by-row term in it.
WEIGHTS = ((1.0, 0.2), (0.22, 0.3), (0.16, 0.5), (0.12, 0.8))
EDGE_WEIGHT = 3  # few points lie beside a crack or a kerb, but they are what a surveyor looks at


class AscentRecipe(DenoisingRecipe):
    defaults: ClassVar[dict[str, Any]] = {
        "steps": 32_000,
        "batch": 24,
        "learning_rate": 3e-3,
        "weight_decay": 0.05,
        "patch": 4096,
        "noise": "sensor",
        "network": {"planes": True},
    }
    defaults_on_cpu: ClassVar[dict[str, Any]] = {"batch": 4, "patch": 2048}
    defaults_to_fine_tune: ClassVar[dict[str, Any]] = {"learning_rate": 5e-4}
    options = frozenset({"noise", "patch", "generated", "hard_cases", "teacher"})
    figure = "error left"
    surface_weight: ClassVar[float] = 0.5  # of the distance from the surface, beside Chamfer's distance

    def draw(self, step: int, rng: np.random.Generator) -> NoiseSample:
        return with_strays(super().draw(step, rng))

    def losses(self, network: AscentNet, batch: NoiseSample) -> dict[str, Tensor]:
        told = Dice(batch.rms)() < 0.25
        hint = told * batch.rms.clamp_min(0.003 * batch.spacing) * (0.12 * torch.randn_like(batch.rms[:, :1])).exp()
        apart = squared_to_nearest(batch.noisy, batch.clean).sqrt()
        outlier = batch.far & (apart > torch.maximum(4 * batch.rms, 2 * batch.spacing)[..., 0])
        emphasis = 1 + EDGE_WEIGHT * _beside_steps(batch)
        taught = self.taught(batch, hint)[::-1]
        estimates = self.estimates(network, batch.noisy, hint.flatten())[::-1]
        weights = [WEIGHTS[min(steps_left, len(WEIGHTS) - 1)] for steps_left in range(len(estimates))]
        weight, pairing = to_device(torch.tensor(weights), self.device).T[..., None]
        batch = batch._replace(simulated=to_device(batch.simulated, self.device))
        terms = terms_of_each(estimates, batch, outlier, emphasis)
        on_meshes = terms["chamfer"] + self.surface_weight * terms["surface"] + pairing * terms["paired"]
        # The logarithms all but ignore a patch that is badly wrong. The plain error does not.
        on_scans = 0.7 * terms["height"] + 0.4 * terms["paired"] + 2 * terms["error"]
        shape = torch.where(batch.simulated, 0.7 * on_scans, on_meshes)
        loss = (weight * (shape + 0.15 * terms["level"] + 5 * terms["flagged"])).mean(1).sum()
        for (share, _), own, teachers in zip(weights, estimates, taught, strict=False):
            loss = loss + share * _unlike(own.move, teachers.move, batch)
        return {"loss": loss} | {name: values[0].mean() for name, values in terms.items()}

    @torch.no_grad()
    def taught(self, batch: NoiseSample, hint: Tensor) -> list[Estimate]:
        """The teacher's estimates for the patches that are not simulated, which come first, with the pupil's levels."""
        if not self.settings.teacher or not (count := int((~batch.simulated).sum())):
            return []
        teacher = load_network(self.settings.teacher, "denoise", self.device)
        if not isinstance(teacher, AscentNet):
            raise UsageError(f"{self.settings.teacher}: a teacher's architecture must be ascent")
        with torch.random.fork_rng(devices=[]):
            return self.estimates(teacher, batch.noisy[:count], hint[:count].flatten())

    def estimates(self, network: AscentNet, noisy: Tensor, hint: Tensor | None = None) -> list[Estimate]:
        """One for each step, with the rows of `noisy` (B, N, 3) as its first two axes."""
        pyramid = random_pyramid(Packed.of(noisy))
        with self.autocast():
            estimates = network(pyramid, hint)
        return [Estimate(*(values.unflatten(0, noisy.shape[:2]) for values in estimate[:3])) for estimate in estimates]

    def validate(self, network: AscentNet) -> float:
        """The RMS distance from the surface after denoising, as a share of that before; a geometric mean."""
        shares = []
        for sample in self.held_out:
            moved = sample.noisy + self.estimates(network, sample.noisy)[-1].move
            after, before = (_off_surface(points, sample) for points in (moved, sample.noisy))
            shares.append((after - before) / 2)
        return torch.stack(shares).mean().exp().item()


def terms_of_each(
    estimates: list[Estimate], batch: NoiseSample, outlier: Tensor, emphasis: Tensor
) -> dict[str, Tensor]:
    """Each is (estimates, B). They are measured as one batch, which saves a GPU most of the launches."""
    count, joined = len(estimates), Estimate(*map(torch.cat, zip(*estimates, strict=True)))
    *repeated, outlier, emphasis = (torch.cat([values] * count) for values in (*batch, outlier, emphasis))
    terms = supervised_terms(joined, NoiseSample(*repeated), outlier, emphasis)
    return {name: values.view(count, -1) for name, values in terms.items()}


def supervised_terms(estimate: Estimate, batch: NoiseSample, outlier: Tensor, emphasis: Tensor) -> dict[str, Tensor]:
    """Each is (B,). `emphasis` (B, N) weighs the points' errors in height."""
    clean, normals, noisy, spacing, rms, far, _ = batch
    points, kept, honest = noisy + estimate.move, ~outlier, ~far
    match, match_normal = nearest(points, clean, 1, torch.cat([clean, normals], -1))[:, :, 0].split(3, -1)
    away, missed = (points - match) / spacing, (nearest(clean, points, 1)[:, :, 0] - clean) / spacing
    both_ways = away.square().sum(-1) * kept + missed.square().sum(-1) * honest
    across = (away * match_normal).sum(-1).square() * kept + (missed * normals).sum(-1).square() * honest
    level = ((estimate.noise[..., None] + 0.005 * spacing) / (rms + 0.005 * spacing))[..., 0].log().abs()
    error = (points - clean) / spacing
    return {
        "chamfer": _log_mean(both_ways, 2e-3, kept),
        "surface": _log_mean(across, 4e-4, kept),
        "paired": _log_mean(error.square().sum(-1), torch.where(batch.simulated, 1.5e-4, 2e-3), honest),
        "height": _log_mean((error * normals).sum(-1).square(), 7e-5, honest * emphasis),
        "error": (_log_mean(error.square().sum(-1), 1e-4, honest) / 2).exp(),
        "level": (level * kept).mean(1),
        "flagged": F.binary_cross_entropy_with_logits(estimate.outlier, outlier.float(), reduction="none").mean(1),
    }


def _beside_steps(batch: NoiseSample) -> Tensor:
    """(B, N): whether the true surface jumps by more than its noise between a point and one of its nearest."""
    offsets = nearest(batch.clean, batch.clean, 6) - batch.clean[:, :, None]
    return (offsets * batch.normals[:, :, None]).sum(-1).abs().amax(2) > 1.8 * batch.rms[..., 0]


def _unlike(move: Tensor, taught: Tensor, batch: NoiseSample) -> Tensor:
    """How far the moves on heavily noisy meshes are from the teacher's.

    There the true targets give such noisy gradients that a short run on other data forgets more than it relearns.
    """
    spacing, rms, far = (values[: len(taught)] for values in (batch.spacing, batch.rms, batch.far))
    apart = _log_mean(((move[: len(taught)] - taught) / spacing).square().sum(-1), 4e-3, ~far)
    return 0.7 * (apart * ((rms / spacing).mean((1, 2)) > 0.25)).sum() / len(move)


def _off_surface(points: Tensor, sample: NoiseSample) -> Tensor:
    """In a simulated scan, a slide along the surface is an error too."""
    if sample.simulated.all():
        return _log_mean(((points - sample.clean) / sample.spacing).square().sum(-1), 1e-4, ~sample.far)
    match, normal = nearest(points, sample.clean, 1, torch.cat([sample.clean, sample.normals], -1))[:, :, 0].split(
        3, -1
    )
    return _log_mean(((points - match) * normal / sample.spacing).sum(-1).square(), 4e-4, ~sample.far)


def _log_mean(error: Tensor, floor: float | Tensor, counted: Tensor) -> Tensor:
    """The logarithm of each patch's error, so that a nearly clean patch counts as much as a very noisy one."""
    return ((error * counted).sum(1) / counted.sum(1) + floor).log()
