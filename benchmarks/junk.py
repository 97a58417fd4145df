"""Junk removal beside PDAL's and Open3D's filters, on real scans to which junk and thin things are added.

    python benchmarks/junk.py AERIAL.laz FRAME.pcd [--pdal PROGRAM] [--points N]

AERIAL.laz has its ground as class 2, and FRAME.pcd is a depth camera's organised frame. Each peer gets the setting
that is best on each scan: the highest mean recall, less the mean share of false flags.
"""

import argparse
import itertools
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import open3d
from scipy.spatial import KDTree
from timing import best, command

import pcfix
from pcfix.geometry.spacing import median_spacing

Parts = dict[str, np.ndarray]  # the names of junk start with "junk: "


def aerial_parts(path: Path, rng: np.random.Generator) -> Parts:
    cloud = pcfix.read(path)
    points, is_ground = cloud.points - cloud.points.mean(0), cloud.field("classification") == 2
    ground, columns = points[is_ground], KDTree(points[:, :2])

    def groups(count: int, size: int, low: float, high: float) -> np.ndarray:
        feet = rng.choice(ground, count)
        around = points[columns.query(feet[:, :2], 30)[1], 2]
        feet[:, 2] = (around.max(1) if low > 0 else around.min(1)) + rng.uniform(low, high, count)
        return rng.normal(feet.repeat(size, 0), 0.6 * (size > 1))

    def wire() -> np.ndarray:
        ends = rng.choice(ground, 2)
        line = np.linspace(*ends, int(np.linalg.norm(ends[1] - ends[0]) / 1.5) + 2)
        line[:, 2] += (points[columns.query(line[:, :2])[1], 2] - line[:, 2]).max() + 8
        return rng.normal(line - np.outer(np.sin(np.linspace(0, np.pi, len(line))), [0, 0, 3]), 0.04)

    return {
        "junk: single strays, 15 to 80 m up": groups(40, 1, 15, 80),
        "junk: birds in groups of 3": groups(10, 3, 15, 80),
        "junk: birds in groups of 8": groups(10, 8, 15, 80),
        "junk: groups of 30": groups(10, 30, 15, 80),
        "junk: low noise in groups of 8": groups(10, 8, -25, -5),
        "wires": np.concatenate([wire() for _ in range(3)]),
        "poles": rng.normal(rng.choice(ground, 15).repeat(8, 0) + np.outer(rng.uniform(0, 10, 120), [0, 0, 1]), 0.05),
        "real ground": ground,
        "real houses and trees": points[~is_ground],
    }


def frame_parts(path: Path, rng: np.random.Generator) -> Parts:
    cloud = pcfix.read(path)
    points = cloud.points.reshape(*cloud.grid, 3)
    behind = np.fmax.reduce([np.roll(points[..., 2], step, axis) for step in (-1, 1) for axis in (0, 1)])
    at_edge = behind > points[..., 2] + 0.06
    depths = rng.uniform(points[at_edge, 2] + 0.02, behind[at_edge] - 0.02)
    real = points[~at_edge & np.isfinite(points).all(2)]
    return {
        "junk: mixed pixels": points[at_edge] * (depths / points[at_edge, 2])[:, None],
        "junk: rain before the sensor": rng.choice(real, 500) * rng.uniform(0.3, 0.8, (500, 1)),
        "real depth pixels": real,
    }


def peers(points: np.ndarray, pdal: str, folder: Path) -> dict[str, list[np.ndarray]]:
    """Each filter's flags for each of its settings."""
    spacing, cloud = median_spacing(points), open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points))
    pcfix.write(folder / "in.las", points / spacing)
    statistical = list(itertools.product([8, 40], [1, 2, 4]))

    def by_pdal(name: str, **settings: float) -> np.ndarray:
        options = [f"--filters.{name}.{key}={value}" for key, value in settings.items()]
        subprocess.run([pdal, "translate", folder / "in.las", folder / "out.las", name, *options], check=True)
        return pcfix.read(folder / "out.las").field("classification") == 7

    def but(kept: list[int]) -> np.ndarray:
        return ~np.isin(np.arange(len(points)), kept)

    return {
        "PDAL `outlier`": [by_pdal("outlier", mean_k=k, multiplier=m) for k, m in statistical],
        "PDAL `elm`": [by_pdal("elm", cell=cell, threshold=gap) for cell in (5, 20) for gap in (0.3, 2)],
        "Open3D statistical": [but(cloud.remove_statistical_outlier(k, m)[1]) for k, m in statistical],
        "Open3D radius": [but(cloud.remove_radius_outlier(k, r * spacing)[1]) for k in (2, 9, 32) for r in (4, 8)],
    }


def rows_for(parts: Parts, pdal: str, folder: Path) -> tuple[list[str], list[str]]:
    points, sizes = np.concatenate(list(parts.values())), [len(part) for part in parts.values()]
    is_junk = np.array([name.startswith("junk") for name in parts])
    columns = {}
    for name, tries in ({"pcfix": [pcfix.denoise(points, max_move=0).outliers]} | peers(points, pdal, folder)).items():
        shares = [np.add.reduceat(flags, np.cumsum(sizes) - sizes, dtype=float) / sizes for flags in tries]
        columns[name] = max(shares, key=lambda share: share[is_junk].mean() - share[~is_junk].mean())
    cells = zip(parts, sizes, *columns.values(), strict=True)
    return list(columns), [
        f"| {kind} | {n:,} | " + " | ".join(f"{s:.1%}" for s in row) + " |" for kind, n, *row in cells
    ]


def times(path: Path, count: int, pdal: str, folder: Path) -> None:
    """On copies of the scan, side by side."""
    points = pcfix.read(path).points
    plots = np.argwhere(np.ones((*[int(np.ceil((count / len(points)) ** 0.5))] * 2, 1))) * np.ptp(points, axis=0)
    pcfix.write(source := folder / "large.las", (plots[:, None] + points).reshape(-1, 3)[:count])
    target, cloud = (
        folder / "out.las",
        open3d.geometry.PointCloud(open3d.utility.Vector3dVector(pcfix.read(source).points)),
    )
    runs = {
        "pcfix": command(
            sys.executable, "-m", "pcfix", "denoise", source, "-o", target, "--max-move=0", "--outliers=remove"
        ),
        "PDAL `outlier`": command(pdal, "translate", source, target, "outlier"),
        "PDAL `elm`": command(pdal, "translate", source, target, "elm"),
        "Open3D statistical": lambda: cloud.remove_statistical_outlier(8, 2),
        "Open3D radius": lambda: cloud.remove_radius_outlier(9, 8),
    }
    print(f"| seconds | {count:,} |", " | ".join(f"{value:.1f}" for value in best(runs, 2).values()), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("aerial", type=Path)
    parser.add_argument("frame", type=Path)
    parser.add_argument("--pdal", default="pdal")
    parser.add_argument("--points", type=int, default=1_000_000)
    given, rng = parser.parse_args(), np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        names, rows = rows_for(aerial_parts(given.aerial, rng), given.pdal, Path(folder))
        rows += rows_for(frame_parts(given.frame, rng), given.pdal, Path(folder))[1]
        print("| flagged | points | " + " | ".join(names) + " |", "|---" * (len(names) + 2) + "|", *rows, sep="\n")
        times(given.aerial, given.points, given.pdal, Path(folder))


if __name__ == "__main__":
    main()
