"""Denoising where the answer is known: the bunny, thick noise, stacked frames and strays.

    python benchmarks/denoise_safety.py [--bunny FOLDER] [--generated] [--strays PUNET_FOLDER]

--bunny holds range scans and their mesh.ply. --strays needs Open3D.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from unguarded import unguarded

import pcfix

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from shapes import cube, rms, sphere


def bunny(folder: Path) -> None:
    print("| scan | mean distance to the mesh x 1e3: raw | unguarded | pcfix |")
    mesh = pcfix.read(folder / "mesh.ply")
    for path in sorted(set(folder.glob("*.ply")) - {folder / "mesh.ply"}):
        points = pcfix.read(path).points
        clouds = points, unguarded(points), pcfix.denoise(points).points
        means = (pcfix.evaluate(cloud, mesh=mesh).metrics["to_mesh_mean"] * 1e3 for cloud in clouds)
        print(f"| {path.stem} |", " | ".join(f"{mean:.4f}" for mean in means), "|", flush=True)


def generated() -> None:
    print("| points | repeats | noise in spacings | share left: sphere | cube |")
    dense, stacked = [(100_000, 1, 5), (100_000, 1, 10), (400_000, 1, 20)], [(4000, 20, s) for s in (0.03, 0.1, 0.3)]
    for count, repeats, spacings in dense + stacked:
        left = []
        for shape in sphere(count, 7), cube(count, 7):
            noisy = shape.noisy(spacings, repeats)
            left.append(f"{shape.left(pcfix.denoise(noisy).points, noisy):.3f}")
        print(f"| {count:,} | {repeats} | {spacings} |", " | ".join(left), "|", flush=True)
    for name, shape in ("sphere", sphere(20_000, 7)), ("cube", cube(20_000, 7)):
        print(f"a clean {name} moves {rms(pcfix.denoise(shape.points).move) / shape.spacing:.4f} spacings RMS")


def strays(folder: Path) -> None:
    """Strays fill each shape's bounding box. All count as strays, even those that land on the surface."""
    import open3d

    print("| strays | pcfix precision | recall | Open3D (20 neighbours, 2 deviations) precision | recall |")
    rng = np.random.default_rng(0)
    for share in 0.01, 0.05:
        counts = np.zeros((2, 3))
        for path in sorted((folder / "noisy_10000_1").glob("*.ply")):
            noisy = pcfix.read(path).points
            points = np.r_[noisy, rng.uniform(noisy.min(0), noisy.max(0), (int(share * len(noisy)), 3))]
            theirs = np.ones(len(points), bool)
            cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points))
            theirs[cloud.remove_statistical_outlier(20, 2.0)[1]] = False
            for row, flags in zip(counts, (pcfix.denoise(points).outliers, theirs), strict=True):
                row += flags[len(noisy) :].sum(), flags.sum(), len(points) - len(noisy)
        print(f"| {share:.0%} |", " | ".join(f"{hit / of:.3f}" for hit, *totals in counts for of in totals), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "--bunny", "--strays":
        parser.add_argument(name, type=Path)
    parser.add_argument("--generated", action="store_true")
    given = parser.parse_args()
    for measure in bunny, strays:
        if folder := getattr(given, measure.__name__):
            measure(folder)
    if given.generated:
        generated()


if __name__ == "__main__":
    main()
