"""`denoise --fast` beside Open3D's moving least squares at a radius of 4 spacings, on all cores.

    python benchmarks/fast.py [SCAN...] [--points 100000 300000 5000000] [--default]

The generated scan is a box with noise of 0.7 spacings, in scan lines and shuffled. Its error is the share of the RMS
distance from the box that is left. A real SCAN has no truth, so its figure is the roughness left in its flatter half.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from real_scans import roughness_left
from scipy.spatial import KDTree
from smoothers import open3d_mls
from timing import best, command

import pcfix
from pcfix.geometry.measured import measured
from pcfix.geometry.spacing import spacing_from

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from shapes import cube

OPEN3D = """import sys, open3d as o3d
cloud = o3d.io.read_point_cloud(sys.argv[1]).smooth_mls(o3d.geometry.KDTreeSearchParamRadius(float(sys.argv[3])))
o3d.io.write_point_cloud(sys.argv[2], cloud)"""


def compare(name: str, points: np.ndarray, spacing: float, left: Callable[[np.ndarray], float], default: bool) -> None:
    ways = {"fast": lambda: pcfix.denoise(points, fast=True).points, "mls": lambda: open3d_mls(points, 4 * spacing)[0]}
    ways |= {"default": lambda: pcfix.denoise(points).points} if default else {}
    results: dict[str, np.ndarray] = {}
    runs = {way: lambda way=way: results.update({way: ways[way]()}) for way in ways}
    seconds = best(runs, 5 if len(points) < 200_000 else 2 if len(points) < 1e6 else 1)
    with tempfile.TemporaryDirectory() as folder:
        pcfix.write(source := Path(folder, "in.ply"), points)
        target, python = Path(folder, "out.ply"), partial(command, sys.executable)
        commands = {
            "fast": python("-m", "pcfix", "denoise", source, "-o", target, "--fast"),
            "mls": python("-c", OPEN3D, source, target, 4 * spacing),
        }
        whole = best(commands, 2 if len(points) < 1e6 else 1)
    pairs = [seconds.values(), whole.values(), [left(result) for result in results.values()]]
    print(f"| {name} | {len(points):,} |", *(" / ".join(f"{v:.2f}" for v in pair) + " |" for pair in pairs), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scans", type=Path, nargs="*")
    parser.add_argument("--points", type=int, nargs="*", default=[100_000, 300_000, 5_000_000])
    parser.add_argument("--default", action="store_true", help="also denoise without --fast, as a third figure")
    given = parser.parse_args()
    for fast in True, False:
        pcfix.denoise(cube(2000).noisy(0.1), fast=fast)  # loads the models and the kernels
    print("| --fast / Open3D | points | seconds in memory | as commands | error left |")
    for count in given.points:
        box = cube(count, seed=11)
        noisy, (x, y, z) = box.noisy(0.7), box.points.T
        in_lines = np.lexsort([np.arctan2(y, x), np.floor(np.arctan2(z, np.hypot(x, y)) / box.spacing)])
        for name, points in ("box, shuffled", noisy), ("box, in scan lines", noisy[in_lines]):
            compare(name, points, box.spacing, partial(box.left, before=points), given.default)
    for path in given.scans:
        points = (points := pcfix.read(path).points)[measured(points)]
        spacing = spacing_from(np.median(KDTree(points).query(points[::100], [31])[0]), 30)
        compare(path.stem, points, spacing, partial(roughness_left, points), given.default)


if __name__ == "__main__":
    main()
