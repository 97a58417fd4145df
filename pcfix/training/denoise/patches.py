"""Patches cut from the sources, and batches of them with their noise."""

import os
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from pcfix.geometry.sampling import poisson_disk, triangle_normals
from pcfix.kernels.transfer import to_device
from pcfix.simulation import scans
from pcfix.simulation.returns import Material
from pcfix.simulation.sampled_meshes import rows_around, sample_mesh
from pcfix.simulation.shapes.primitives import random_rotation
from pcfix.training.denoise.sources import MeshSource, PointSource
from pcfix.training.sensor_noise import NoiseSample, add_gaussian, as_measured, as_simulated, corrupt
from pcfix.training.settings import Settings

CUT_POINTS = 24_576  # in the patches taken from one sampling of a shape
WINDOW, HEAD_START = 512, 16  # in cuts
PAPER_COUNTS = (10_000, 30_000, 50_000)
SIMULATED: dict[scans.ScanMaker, float] = {
    scans.wall: 0.35,
    scans.flat: 0.15,
    scans.terraces: 0.15,
    scans.town: 0.14,
    scans.street: 0.07,
    scans.plate: 0.11,
    scans.orchard: 0.02,
    scans.forest: 0.01,
}


class Patch(NamedTuple):
    columns: np.ndarray  # as in PointSource, or with the noise level as a tenth; around the origin and in spatial order
    sensor: np.ndarray  # (4,) its place, and 1 if the patch is a scan made from there


def cut_patches(
    source: MeshSource | PointSource, settings: Settings, count: int, rng: np.random.Generator
) -> list[Patch]:
    """A patch is cut before noise is added, so its rim is a true open border that must not shrink."""
    size, sensor = settings.patch or CUT_POINTS, np.r_[4 * random_rotation(rng)[0], 0]
    as_in_paper = max(int(rng.choice(PAPER_COUNTS)), size) if settings.noise == "gaussian" else None
    if isinstance(source, PointSource):
        columns = source.columns
        if as_in_paper and columns.shape[1] == 6:
            columns = columns[rng.permutation(len(columns))[:as_in_paper]]
    elif as_in_paper:
        points, faces = poisson_disk(*source, as_in_paper, rng)
        columns = np.c_[points, triangle_normals(*source)[0][faces]]
    else:
        surface = sample_mesh(*source, rng, max(size, 4096))
        columns, sensor = np.c_[surface.points, surface.normals], np.r_[surface.sensor, surface.scanned]
    patches = []
    for seed in columns[rng.integers(len(columns), size=count), :3]:
        near = columns[rows_around(columns[:, :3], seed, min(size, len(columns)))]
        near = _in_spatial_order(near)
        near -= np.r_[seed, 0, 0, 0, seed][: near.shape[1]]
        patches.append(Patch(near.astype(np.float32), (sensor - np.r_[seed, 0]).astype(np.float32)))
    return patches


def simulated_patch(settings: Settings, rng: np.random.Generator) -> Patch:
    """What shows no surface cannot be improved on, so its target is the place where it was measured."""
    scan = scans.simulate(scans.ScanRequest(rng, settings.patch or CUT_POINTS), SIMULATED)
    targets = np.where(scan.truth.materials[:, None] == Material.SOLID, scan.truth.points, scan.points)
    columns = np.c_[targets, scan.truth.normals, scan.points, scan.noise]
    return Patch(_in_spatial_order(columns).astype(np.float32), np.zeros(4, np.float32))


def _in_spatial_order(columns: np.ndarray) -> np.ndarray:
    return columns[KDTree(columns[:, :3], balanced_tree=False).indices]  # numba's tree is not safe in several threads


class PatchPool:
    """A window that slides over an endless series of cuts. Cut i depends only on i, so a resumed run sees the same."""

    def __init__(self, sources: list[MeshSource | PointSource], settings: Settings, rank: int) -> None:
        self.sources, self.settings, self.rank = sources, settings, rank
        self.per_cut = max(CUT_POINTS // (settings.patch or CUT_POINTS), 1)
        self.threads = int(np.clip((os.cpu_count() or 1) - 2, 1, 8))
        self.workers, self.cuts = ThreadPoolExecutor(self.threads), dict[int, Future[list[Patch]]]()

    def draw(self, step: int, rng: np.random.Generator) -> list[Patch]:
        """`hard_cases` of the batch are simulated scans, which are always new."""
        simulated = int(self.settings.batch * (self.settings.hard_cases or 0) + rng.random())
        fresh = self.workers.map(partial(simulated_patch, self.settings), rng.spawn(simulated))
        end = HEAD_START + int(step * min(1, self.settings.batch / self.per_cut))
        chosen = rng.integers(max(end - WINDOW, 0), end, self.settings.batch - simulated).tolist()
        self.cuts = {number: cut for number, cut in self.cuts.items() if number >= end - WINDOW}
        for number in [*chosen, *range(end, end + self.threads)]:
            if number not in self.cuts:
                self.cuts[number] = self.workers.submit(self._cut, number)
        return [self.cuts[number].result()[rng.integers(self.per_cut)] for number in chosen] + list(fresh)

    def _cut(self, number: int) -> list[Patch]:
        rng = np.random.default_rng([self.settings.seed, self.rank, number, 1])
        return cut_patches(self.sources[rng.integers(len(self.sources))], self.settings, self.per_cut, rng)


def make_sample(patches: list[Patch], noise: str | None, device: torch.device) -> NoiseSample:
    """Measured patches keep their own noise, and the others get `noise`. All shrink to the size of the smallest."""
    size, samples = min(len(patch.columns) for patch in patches), []

    def stacked(arrays: list[np.ndarray]) -> Tensor:
        return to_device(torch.from_numpy(np.stack(arrays)), device)

    for width in 6, 9, 10:
        if alike := [patch for patch in patches if patch.columns.shape[1] == width]:
            clean, normals, *noisy = stacked([_middle(patch.columns, size) for patch in alike]).split(3, -1)
            if width == 10:
                samples.append(as_simulated(clean, normals, *noisy))
            elif noisy:
                samples.append(as_measured(clean, normals, *noisy))
            elif noise == "gaussian":
                samples.append(add_gaussian(clean, normals))
            else:
                samples.append(corrupt(clean, normals, stacked([patch.sensor for patch in alike])))
    return NoiseSample(*map(torch.cat, zip(*samples, strict=True)))


def _middle(columns: np.ndarray, size: int) -> np.ndarray:
    return columns if len(columns) == size else columns[np.sort(rows_around(columns[:, :3], np.zeros(3), size))]
