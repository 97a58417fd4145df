"""Time, memory and seams when denoising large scans with --fast. Needs a POSIX system.

    python benchmarks/large.py FOLDER [--millions 1 3 10 30] [--max-memory 3GB]

The scan is rolling ground at survey coordinates, 10 cm between points and 4 cm of noise, in strips as it would be
flown. FOLDER takes the files, about 70 bytes a point. Ratios are to the first size, the start-up included.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import laspy
import numpy as np

ORIGIN = np.array([512_000.0, 5_400_000.0, 300.0])
SPACING, NOISE, STRIP_POINTS = 0.1, 0.04, 500_000
BORDER = 3  # in spacings


def height(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return 0.6 * np.sin(x / 1.7) * np.cos(y / 2.3)


def distance(points: np.ndarray) -> np.ndarray:
    """From the ground, to first order."""
    x, y, z = (points - ORIGIN).T
    slopes = [(height(x + dx, y + dy) - height(x - dx, y - dy)) / 2e-3 for dx, dy in ((1e-3, 0), (0, 1e-3))]
    return (z - height(x, y)) / np.sqrt(1 + slopes[0] ** 2 + slopes[1] ** 2)


def strips(count: int) -> Iterator[np.ndarray]:
    random, side = np.random.default_rng(count), SPACING * count**0.5
    for start in range(0, count, STRIP_POINTS):
        size = min(STRIP_POINTS, count - start)
        x, y = np.sort(random.uniform(0, side, size)), random.uniform(start, start + size, size) * side / count
        yield ORIGIN + np.c_[x, y, height(x, y)] + random.normal(0, NOISE, (size, 3))


def write_scan(path: Path, count: int) -> None:
    header = laspy.LasHeader(version="1.4", point_format=6)
    header.scales, header.offsets = np.full(3, 0.001), ORIGIN
    with laspy.open(path, "w", header=header) as file:
        for strip in strips(count):
            points = laspy.ScaleAwarePointRecord.zeros(len(strip), header=header)
            points.x, points.y, points.z = strip.T
            points.gps_time = file.header.point_count + np.arange(len(strip)) / 1.0
            points.intensity = (1000 * (strip[:, 2] % 1)).astype(np.uint16)
            file.write_points(points)


def denoise(source: Path, target: Path, max_memory: str) -> dict:
    report, start = target.with_suffix(".json"), time.perf_counter()
    line = ["-m", "pcfix", "denoise", source, "-o", target, "--fast", "-q", "--max-memory", max_memory]
    process = subprocess.Popen([sys.executable, *line, "--report", report])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("pcfix failed")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    measured = {"wall": time.perf_counter() - start, "cpu": usage.ru_utime + usage.ru_stime, "peak": peak}
    return json.loads(report.read_text())["files"][0] | measured


def seams(source: Path, target: Path, max_memory: str) -> str:
    """The RMS error of points with another block's point within BORDER spacings, and that of all others."""
    from scipy.spatial import KDTree

    from pcfix import read_chunks
    from pcfix.streaming.budget import budget_for
    from pcfix.streaming.density import sample_density
    from pcfix.streaming.partition import Partition

    budget = budget_for(max_memory, is_local=True)
    density = sample_density(chunks := read_chunks(source, chunk_bytes=budget.chunk_bytes), budget.largest_sample)
    partition = Partition(density.sample.points, density.weights, budget.block_points, budget.most_points)
    halos, total, count = [], 0.0, 0
    for before, after in zip(chunks, read_chunks(target, chunk_bytes=budget.chunk_bytes), strict=True):
        errors, owners, views = distance(after.points) ** 2, np.zeros(len(before)), np.zeros(len(before))
        for block, members in partition.members(before.points):
            owners[members.rows[members.core]] = block
            views[members.rows] += 1
        halos.append(np.c_[before.points, owners, errors][views > 1])
        total, count = total + errors.sum(), count + len(errors)
    halo = np.concatenate(halos)
    pairs = KDTree(halo[:, :3]).query_pairs(BORDER * SPACING, output_type="ndarray")
    border = halo[np.unique(pairs[halo[pairs[:, 0], 3] != halo[pairs[:, 1], 3]]), 4]
    errors = np.sqrt([border.mean(), (total - border.sum()) / (count - len(border))])
    return (
        f"error {errors[0] * 1000:.2f} mm at borders ({len(border):,} points), {errors[1] * 1000:.2f} mm inside, "
        f"ratio {errors[0] / errors[1]:.3f}; {len(halo) / count:.1%} of the points are in a halo"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--millions", type=float, nargs="+", default=[1, 3, 10, 30])
    parser.add_argument("--max-memory", default="3GB")
    arguments, first, streamed = parser.parse_args(), None, []
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for millions in [0.01, *arguments.millions]:  # the first only fills numba's cache
        source, target = (arguments.folder / f"{millions:g}M-{name}.laz" for name in ("noisy", "clean"))
        if not source.exists():
            write_scan(source, int(millions * 1e6))
        run = denoise(source, target, arguments.max_memory)
        if millions == 0.01:
            continue
        first = first or run
        ratios = [run["points"] / run[clock] * first[clock] / first["points"] for clock in ("wall", "cpu")]
        print(
            f"{millions:g}M: {run['wall']:.1f} s wall, {run['cpu']:.1f} s CPU, {run['peak'] / 1e9:.2f} GB; points a "
            f"second against the first: {ratios[0]:.0%} by wall, {ratios[1]:.0%} by CPU; "
            f"{run['denoised'] / run['points']:.1%} denoised; {run.get('blocks', 0)} blocks",
            run.get("stage_seconds", ""),
            flush=True,
        )
        streamed += [(source, target)] * (run.get("blocks", 0) > 1)
    for source, target in streamed:  # afterwards, because a child's peak memory counts its parent's
        print(f"{source.name}: {seams(source, target, arguments.max_memory)}", flush=True)


if __name__ == "__main__":
    main()
