"""Patches cut from the sources, and batches of them with their noise."""

import os
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from pcfix.geometry.sampling import poisson_disk, triangle_normals
from pcfix.training.denoise.hard_cases import HARD_CASES
from pcfix.training.denoise.sources import Mesh, Scan
from pcfix.training.sensor_noise import Sample, add_gaussian, as_measured, corrupt
from pcfix.training.settings import Settings
from pcfix.training.surfaces import random_rotation, random_surface, rows_around

CUT_POINTS = 24_576  # in the patches taken from one sampling of a shape
WINDOW, HEAD_START = 512, 16  # in cuts
PAPER_COUNTS = (10_000, 30_000, 50_000)


class Patch(NamedTuple):
    columns: np.ndarray  # as in Scan, around the origin and in spatial order
    sensor: np.ndarray  # (4,) its place, and 1 if the patch is a scan made from there


def cut_patches(source: Mesh | Scan, settings: Settings, count: int, rng: np.random.Generator) -> list[Patch]:
    """A patch is cut before noise is added, so its rim is a true open border that must not shrink."""
    size, sensor = settings.patch or CUT_POINTS, np.r_[4 * random_rotation(rng)[0], 0]
    as_in_paper = max(int(rng.choice(PAPER_COUNTS)), size) if settings.noise == "gaussian" else None
    is_hard = bool(settings.hard_cases and rng.random() < settings.hard_cases)
    hard_case = (*HARD_CASES, None)[rng.integers(len(HARD_CASES) + 1)] if is_hard else None  # None: far rings
    if isinstance(source, Scan):
        columns = source.columns
        if as_in_paper and columns.shape[1] == 6:
            columns = columns[rng.permutation(len(columns))[:as_in_paper]]
    elif as_in_paper:
        points, faces = poisson_disk(*source, as_in_paper, rng)
        columns = np.c_[points, triangle_normals(*source)[0][faces]]
    else:
        surface = random_surface(*source, rng, max(size, 4096), in_rings=is_hard and not hard_case)
        columns, sensor = np.c_[surface.points, surface.normals], np.r_[surface.sensor, surface.scanned]
    patches = []
    for seed in columns[rng.integers(len(columns), size=count), :3]:
        near = columns[rows_around(columns[:, :3], seed, min(size, len(columns)))]
        if hard_case and near.shape[1] == 6:
            near = np.hstack(hard_case(near[:, :3], near[:, 3:], sensor[:3], rng))
        near = near[KDTree(near[:, :3], balanced_tree=False).indices]  # numba's tree is not safe in several threads
        near -= np.r_[seed, 0, 0, 0, seed][: near.shape[1]]
        patches.append(Patch(near.astype(np.float32), (sensor - np.r_[seed, 0]).astype(np.float32)))
    return patches


class PatchPool:
    """A window that slides over an endless series of cuts. Cut i depends only on i, so a resumed run sees the same."""

    def __init__(self, sources: list[Mesh | Scan], settings: Settings, rank: int) -> None:
        self.sources, self.settings, self.rank = sources, settings, rank
        self.per_cut = max(CUT_POINTS // (settings.patch or CUT_POINTS), 1)
        self.threads = int(np.clip((os.cpu_count() or 1) - 2, 1, 8))
        self.workers, self.cuts = ThreadPoolExecutor(self.threads), dict[int, Future[list[Patch]]]()

    def draw(self, step: int, rng: np.random.Generator) -> list[Patch]:
        end = HEAD_START + int(step * min(1, self.settings.batch / self.per_cut))
        chosen = rng.integers(max(end - WINDOW, 0), end, self.settings.batch).tolist()
        self.cuts = {number: cut for number, cut in self.cuts.items() if number >= end - WINDOW}
        for number in [*chosen, *range(end, end + self.threads)]:
            if number not in self.cuts:
                self.cuts[number] = self.workers.submit(self._cut, number)
        return [self.cuts[number].result()[rng.integers(self.per_cut)] for number in chosen]

    def _cut(self, number: int) -> list[Patch]:
        rng = np.random.default_rng([self.settings.seed, self.rank, number, 1])
        return cut_patches(self.sources[rng.integers(len(self.sources))], self.settings, self.per_cut, rng)


def make_sample(patches: list[Patch], noise: str | None, device: torch.device) -> Sample:
    """Measured patches keep their own noise, and the others get `noise`. All shrink to the size of the smallest."""
    size, samples = min(len(patch.columns) for patch in patches), []

    def stacked(arrays: list[np.ndarray]) -> Tensor:
        return torch.from_numpy(np.stack(arrays)).to(device)

    for width in 6, 9:
        if alike := [patch for patch in patches if patch.columns.shape[1] == width]:
            clean, normals, *noisy = stacked([_middle(patch.columns, size) for patch in alike]).split(3, -1)
            if noisy:
                samples.append(as_measured(clean, normals, *noisy))
            elif noise == "gaussian":
                samples.append(add_gaussian(clean, normals))
            else:
                samples.append(corrupt(clean, normals, stacked([patch.sensor for patch in alike])))
    return Sample(*map(torch.cat, zip(*samples, strict=True)))


def _middle(columns: np.ndarray, size: int) -> np.ndarray:
    return columns if len(columns) == size else columns[np.sort(rows_around(columns[:, :3], np.zeros(3), size))]
