"""Noise as scanners make it, added to clean patches on the training device."""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from pcfix.kernels.packed import gather
from pcfix.training.batched import Dice, nearest_rows, random_rotations

AROUND = 16


class NoiseSample(NamedTuple):
    """A batch of patches. Row i of `noisy` is a measurement of row i of `clean`."""

    clean: Tensor  # (B, N, 3)
    normals: Tensor  # (B, N, 3)
    noisy: Tensor  # (B, N, 3)
    spacing: Tensor  # (B, N, 1) of the clean points
    rms: Tensor  # (B, N, 1) the noise's root mean square along the normal
    far: Tensor  # (B, N) whether the point was thrown far off
    simulated: Tensor  # (B,) on the CPU: whether it is a scanner's pattern, whose points must stay on their rays


class NeighbourGraph(NamedTuple):
    rows: Tensor  # (B * N, 16) of the flattened batch
    squared: Tensor  # (B, N, 16) distances
    spacing: Tensor  # (B, N, 1)

    @classmethod
    def of(cls, points: Tensor) -> "NeighbourGraph":
        rows, flat = nearest_rows(points, points, AROUND), points.flatten(0, 1)
        squared = (gather(flat, rows) - flat[:, None]).square().sum(-1)
        spacing = gather((squared[:, -1] * math.pi / (AROUND - 1)).sqrt(), rows).mean(1).clamp_min(1e-9)
        return cls(rows, squared.unflatten(0, points.shape[:2]), spacing.view(len(points), -1, 1))

    def at(self, values: Tensor) -> Tensor:
        """Each point's neighbours' values: (B, N, C) to (B, N, 16, C)."""
        return gather(values.flatten(0, 1), self.rows).unflatten(0, values.shape[:2])


def corrupt(points: Tensor, normals: Tensor, sensors: Tensor) -> NoiseSample:
    """Turns each patch (B, N, 3) at random and measures it again with a random kind and level of noise.

    Lengths are in radii of the whole shape. sensors: (B, 4), a place, and 1 if the patch is a scan made from there.
    """
    rotations = random_rotations(len(points), points.device)
    clean, normals, scanned = points @ rotations, normals @ rotations, sensors[:, None, 3:] > 0
    around = NeighbourGraph.of(clean)
    typical = around.spacing.log().mean(1, keepdim=True).exp()
    clean, normals = emboss(clean, normals, typical)
    sight = clean - sensors[:, None, :3] @ rotations
    sigma = _levels(clean, typical)
    noise = _shaped(_unit_noise(clean, around, scanned), sigma, sight, normals, scanned)
    relative = sigma / sigma.square().mean(1, keepdim=True).sqrt().clamp_min(1e-9)
    rms = along_normals(noise, normals) * relative
    never = torch.zeros_like(rms[..., 0], dtype=torch.bool)
    return NoiseSample(
        clean, normals, clean + noise, around.spacing, rms, never, torch.zeros(len(rms), dtype=torch.bool)
    )


def add_gaussian(points: Tensor, normals: Tensor) -> NoiseSample:
    """The denoising literature's training noise: 0.5 to 2% of the shape's radius, alike in all directions."""
    return as_measured(points, normals, points + torch.randn_like(points) * Dice(points)(0.005, 0.02))


def as_measured(points: Tensor, normals: Tensor, noisy: Tensor) -> NoiseSample:
    """Turns at random patches that have their noise already. Points five times the usual error away count as strays."""
    rotations = random_rotations(len(points), points.device)
    clean, normals, noisy = points @ rotations, normals @ rotations, noisy @ rotations
    spacing, error = NeighbourGraph.of(clean).spacing, (noisy - clean).norm(dim=-1, keepdim=True)
    far = error > torch.maximum(5 * error.mean(1, keepdim=True), 2 * spacing)
    rms = along_normals((noisy - clean) * ~far, normals).expand_as(spacing)
    return NoiseSample(clean, normals, noisy, spacing, rms, far[..., 0], torch.zeros(len(rms), dtype=torch.bool))


def as_simulated(points: Tensor, normals: Tensor, noisy: Tensor, rms: Tensor) -> NoiseSample:
    """The same for the simulator's scans, whose noise level (B, N, 1) is known."""
    sample = as_measured(points, normals, noisy)
    return sample._replace(rms=rms, far=torch.zeros_like(sample.far), simulated=~sample.simulated)


def with_strays(sample: NoiseSample) -> NoiseSample:
    """Throws up to 6% of the points far off, in one patch of eight."""
    dice, typical = Dice(sample.clean), sample.spacing.log().mean(1, keepdim=True).exp()
    far = torch.rand_like(sample.spacing) < dice(0, 0.06) * (dice() < 0.12)
    noisy = sample.noisy + far * torch.randn_like(sample.noisy) * typical * dice(4, 20)
    return sample._replace(noisy=noisy, far=sample.far | far[..., 0])


def along_normals(noise: Tensor, normals: Tensor) -> Tensor:
    """Each patch's root mean square: (B, 1, 1)."""
    return (noise * normals).sum(-1, keepdim=True).square().mean(1, keepdim=True).sqrt()


def emboss(points: Tensor, normals: Tensor, spacing: Tensor) -> tuple[Tensor, Tensor]:
    """Gives a quarter of the patches fine relief, which decimated meshes lack and real surfaces have."""
    batch, device, dice = len(points), points.device, Dice(points)
    wavelength = spacing * (torch.rand(batch, 1, 16, device=device) * 1.7 + 2.1).exp()
    wave, push = torch.randn(2, batch, 3, 16, device=device)
    wave = F.normalize(wave, dim=1) * math.tau / wavelength
    push = push * dice(0, 0.07) * (dice() < 0.25) * wavelength / math.tau
    phase = points @ wave + torch.rand(batch, 1, 16, device=device) * math.tau
    tilted = normals - (phase.cos() * (normals @ push)) @ wave.mT
    return points + phase.sin() @ push.mT, F.normalize(tilted, dim=-1, eps=1e-6)


def _levels(clean: Tensor, spacing: Tensor) -> Tensor:
    """Standard deviations (B, N, 1) from 0.03 to 4.5 spacings, or none. Some vary across their patch."""
    dice = Dice(clean)
    kind = dice()
    ratio = torch.where(kind < 0.74, dice(math.log(0.3), math.log(4.5)), dice(math.log(0.03), math.log(0.3))).exp()
    sigma = torch.minimum(ratio * spacing, dice(0.02, 0.038)) * (kind < 0.95)
    wave = torch.sin((clean * torch.randn_like(clean[:, :1])).sum(-1, keepdim=True) / spacing / 25 + dice(0, math.tau))
    return sigma * (0.7 * wave * (dice() < 0.15)).exp()


def _unit_noise(clean: Tensor, around: NeighbourGraph, scanned: Tensor) -> Tensor:
    """Gaussian, Laplace or uniform noise of variance 1, white or correlated between neighbours."""
    dice = Dice(clean)
    law, white = dice(), torch.randn_like(clean)
    laplace = -torch.rand_like(clean).clamp_min(1e-6).log() * white.sign() / 2**0.5
    noise = torch.where(law < 0.8, white, torch.where(law < 0.93, laplace, (torch.rand_like(clean) - 0.5) * 12**0.5))
    blur = torch.exp(-around.squared / (around.spacing * dice(0.6, 2.5)).square())[..., None]
    smooth = (around.at(noise) * blur).sum(2) / blur.norm(dim=2)
    wider = (around.at(smooth) * blur).sum(2)
    smooth = torch.where(dice() < 0.4, wider / wider.square().mean((1, 2), keepdim=True).sqrt(), smooth)
    correlated = dice() < torch.where(scanned, 0.35, 0.03)
    return torch.where(correlated, smooth + dice(0, 0.4) * torch.randn_like(noise), noise)


def _shaped(noise: Tensor, sigma: Tensor, sight: Tensor, normals: Tensor, scanned: Tensor) -> Tensor:
    """Leaves noise alike in all directions, or turns it along the line of sight or the normal, or into depth steps."""
    dice, reach, ray = Dice(noise), sight.norm(dim=-1, keepdim=True), F.normalize(sight, dim=-1)
    form = dice()
    along_ray = form < torch.where(scanned, 0.75, 0.08)
    direction = torch.where(along_ray, ray, normals)
    axial = direction * (noise * direction).sum(-1, keepdim=True)
    noise = sigma * torch.where(along_ray | (form > 0.95), axial.lerp(noise, dice(-0.3, 0.4).clamp_min(0)), noise)
    step = (sigma.mean(1, keepdim=True) * dice(1, 3.5)).clamp_min(1e-9)
    depth = reach + 0.5 * (noise * ray).sum(-1, keepdim=True)
    return torch.where(along_ray & (dice() < 0.2), ray * ((depth / step).round() * step - reach), noise)
