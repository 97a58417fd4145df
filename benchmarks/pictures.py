"""Makes the sample scan and the pictures in docs/, all from generated data. Needs matplotlib.

python benchmarks/pictures.py
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import pcfix
from pcfix.denoising import Status
from pcfix.evaluation.picture import render

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))
from shapes import cube, sphere, woodland  # noqa: E402

COLOURS = {"denoised": "#1f5fbf", "left alone": "#2e9e44", "outlier": "#d62728"}


def before_and_after() -> None:
    shape = cube(20_000)
    noisy = shape.noisy(0.8).astype(np.float32)
    pcfix.write(ROOT / "docs/sample.ply", noisy)
    clouds = {"docs/sample.ply": noisy, "after pcfix denoise": pcfix.denoise(noisy).points}
    distances = {title: np.abs(shape.distance(points)) for title, points in clouds.items()}
    render(ROOT / "docs/denoise.png", clouds, distances=distances, legend="distance to the cube", size=(440, 360))


def scans() -> dict[str, tuple[np.ndarray, float]]:
    """Each scan, and half the thickness of its cross-section through y = 0."""
    rng, along = np.random.default_rng(0), np.linspace(-45, 45, 300)
    wire = np.c_[along, 0 * along, 26 + along**2 / 400]
    return {
        "Surfaces with edges": (cube(30_000).noisy(1), 0.08),
        "Trees and a wire": (np.r_[woodland()[0] - [45, 45, 0], wire], 6),
        "Strays": (np.r_[sphere(20_000).noisy(0.6), rng.uniform(-1.4, 1.4, (1000, 3))], 0.1),
        "Noise of 8 spacings": (cube(120_000).noisy(8), 0.03),
        "20 stacked frames": (cube(4000).noisy(0.3, repeats=20), 0.05),
    }


def cross_sections() -> None:
    figure, columns = plt.subplots(2, 5, figsize=(14, 5.4), layout="constrained", sharex="col", sharey="col")
    for (title, (points, half)), (before, after) in zip(scans().items(), columns.T, strict=True):
        result, inside = pcfix.denoise(points), np.abs(points[:, 1]) < half
        fates = result.status <= Status.LIMITED, result.status == Status.NOT_SURFACE, result.outliers
        before.scatter(*points[inside, ::2].T, s=1, color="0.3", linewidths=0)
        for (label, colour), rows in zip(COLOURS.items(), fates, strict=True):
            size = 6 if label == "outlier" else 1.5
            after.scatter(*result.points[inside & rows, ::2].T, s=size, color=colour, linewidths=0, label=label)
        before.set_title(title)
        for axes in before, after:
            axes.set_aspect("equal")
            axes.axis("off")
    figure.legend(*after.get_legend_handles_labels(), loc="outside lower center", ncols=3, markerscale=4, frameon=False)
    figure.savefig(ROOT / "docs/scans.png", dpi=90)


if __name__ == "__main__":
    before_and_after()
    cross_sections()
