"""What the default denoiser does to real scans, as a table and as cross-sections.

    python benchmarks/real_scans.py FILE_OR_FOLDER... [--sections PICTURE.png] [--rays]

"Roughness left" is the scatter about planes through 50 neighbours, after over before, in the flatter half of the scan.
--rays also compares `--along ray` with `--along any`, on simulated scans and on the files that record their sensor.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy.spatial import KDTree

import pcfix
from pcfix.denoising import Denoised, Status
from pcfix.formats import READABLE
from pcfix.simulation import scans


def neighbourhoods(points: np.ndarray, count: int) -> np.ndarray:
    rows = np.flatnonzero(np.isfinite(points).all(1))
    return rows[KDTree(points[rows]).query(points[rows[:: len(rows) // 1000]], count)[1]]


def spreads(points: np.ndarray) -> np.ndarray:
    return np.linalg.svd(points - points.mean(1, keepdims=True), compute_uv=False)


def roughness_left(before: np.ndarray, after: np.ndarray) -> float:
    near = neighbourhoods(before, 50)
    old, new = (spreads(points[near])[:, 2] for points in (before, after))
    return new[old < np.median(old)].sum() / old[old < np.median(old)].sum()


def row(name: str, result: Denoised) -> str:
    status, classes = result.status[result.status != Status.NOT_MEASURED], result.input.field("classification")
    cells = [name, f"{result.summary()['noise'] or 0:.2g}", f"{np.percentile(result.move, 99):.2g}"]
    cells += [
        f"{roughness_left(result.input.points, result.points):.2f}",
        *(f"{np.mean(status == s):.1%}" for s in (Status.NOT_SURFACE, Status.OUTLIER)),
    ]
    if classes is not None and (ground := classes == 2).any():
        lifts = abs(result.points - result.input.points)[ground, 2]
        cells += [f"{lifts.mean():.3f}", f"{lifts.max():.2f}", f"{result.outliers[ground].mean():.2%}"]
    return "| " + " | ".join(cells + [""] * (9 - len(cells))) + " |"


def draw_sections(result: Denoised, name: str, columns: np.ndarray) -> None:
    """Through a flat place and a rough one: the input in grey, the result in blue, outliers in red."""
    points = result.input.points
    near = neighbourhoods(points, 1200)
    sizes = spreads(points[near])
    for rows, axes in zip(near[np.argsort(sizes[:, 2] / sizes[:, 0].clip(1e-30))[[250, 750]]], columns, strict=True):
        centre = points[rows].mean(0)
        frame = np.linalg.svd(points[rows] - centre, full_matrices=False)[2].T
        before, after = ((cloud[rows] - centre) @ frame for cloud in (points, result.points))
        inside = np.argsort(abs(before[:, 1]))[:130]
        axes.scatter(*before[inside, ::2].T, s=14, color="0.7", linewidths=0)
        axes.scatter(*after[inside, ::2].T, s=5, c=np.where(result.outliers[rows[inside]], "r", "b"), linewidths=0)
        axes.set_title(name, fontsize=9)


def rays_on_simulated_scans() -> None:
    rng, left = np.random.default_rng(7), {"any": [], "ray": []}
    while len(left["ray"]) < 40:
        scan = scans.simulate(scans.ScanRequest(rng, 4000), {scans.street: 2, scans.flat: 1, scans.wall: 1})
        if np.ptp(scan.truth.sensors, axis=0).any():
            continue
        cloud = pcfix.Cloud(scan.points, sensors=scan.truth.sensors[:1])
        for along, shares in left.items():
            errors = np.array([pcfix.denoise(cloud, along=along).points, scan.points]) - scan.truth.points
            squares = np.array([(errors * scan.truth.normals).sum(2) ** 2, (errors**2).sum(2)]).mean(2)
            shares.append(np.sqrt(squares[:, 0] / squares[:, 1]))
    for along, shares in left.items():
        print(f"--along {along}: error left off the surface, and in 3D:", np.exp(np.log(shares).mean(0)).round(3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="+", type=Path)
    parser.add_argument("--sections", type=Path)
    parser.add_argument("--rays", action="store_true")
    given = parser.parse_args()
    paths = [path for each in given.inputs for path in (sorted(each.iterdir()) if each.is_dir() else [each])]
    paths = [path for path in paths if path.suffix in READABLE - {".tsv"}]
    figure, axes = plt.subplots(-(-len(paths) // 3), 6, figsize=(24, len(paths) + 2), layout="constrained")
    print("| scan | noise | 99% move under | roughness left | not a surface | outliers |", end=" ")
    print("ground: mean lift | largest | flagged |", "|---" * 9 + "|", sep="\n")
    for path, columns in zip(paths, axes.reshape(-1, 2), strict=False):
        result = pcfix.denoise(cloud := pcfix.read(path))
        print(row(path.stem, result), flush=True)
        if given.rays and cloud.sensor_positions() is not None:
            print(row("the same, `--along any`", pcfix.denoise(cloud, along="any")))
        draw_sections(result, path.name, columns)
    if given.sections:
        figure.savefig(given.sections, dpi=75)
    if given.rays:
        rays_on_simulated_scans()


if __name__ == "__main__":
    main()
