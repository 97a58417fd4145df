"""Makes the sample scan and the pictures in docs/, all from generated data. Needs matplotlib.

python benchmarks/pictures.py
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image

import pcfix
from pcfix.denoising import Status
from pcfix.geometry.neighbourhoods import Neighbourhoods
from pcfix.simulation.raycast import RayCaster
from pcfix.simulation.shapes.primitives import UP, block, directions, unit

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))
from shapes import cube, sphere, woodland  # noqa: E402

COLOURS = {"denoised": "#1f5fbf", "left alone": "#2e9e44", "outlier": "#d62728"}


def street_scan() -> tuple[np.ndarray, np.ndarray]:
    """In metres, from two stations: houses, a van and a tree, with 7 cm of range noise, rain and floaters.

    Returns the points, and which of them are leaves.
    """
    rng, ground = np.random.default_rng(3), block((26, 17, 1), (0, -1.5, -1))
    solids = [ground, block((26, 9, 0.25), (0, 2.5, 0)), block((4.5, 1.9, 1.1), (-6, -5.5, 0))]
    solids += [block((3.2, 1.8, 2), (-6.6, -5.5, 0)), block((3, 1.5, 0.7), (0.5, -0.3, 0))]
    for x, width, height in (-7.5, 8, 5), (1.5, 7, 6.5):
        roof = block((width + 0.6, 6.6, 2.4), (0, 0, 0))
        roof[..., 1] *= roof[..., 2] == 0
        solids += [block((width, 6, height), (x, 3.5, 0)), roof + np.array([x, 3.5, height])]
        solids += [block((1.3, 0.8, 1.3), (x + side * width / 4, 0.5, height - 2.3)) for side in (-1, 1)]
    caster, parts = RayCaster(np.concatenate([*solids, block((0.4, 0.4, 4), (9.5, 1, 0), 12)])), []
    for station in np.array([[-14.0, -30, 24], [22, -26, 22]]):
        rays = unit(rng.uniform([-16, -11, -1], [16, 9, 9], (75_000, 3)) - station)
        depths = rng.normal(caster.cast(np.tile(station, (len(rays), 1)), rays)[0].clip(max=1e9), 0.07)
        parts.append((station + rays * depths[:, None])[depths < 1e8])
    points = np.concatenate(parts)
    crown = directions(rng, 4000) * rng.random((4000, 1)) ** 0.4 * [2.4, 2.4, 2.8] + [9.5, 1, 6.3]
    rain = rng.uniform([-13, -10, 1.5], [13, -1.5, 11], (260, 3))
    floaters = rng.normal([[[-12, -3, 9]], [[1, -7, 4.5]], [[7, -6, 2.5]]], 0.16, (3, 25, 3)).reshape(-1, 3)
    points = np.concatenate([crown, points[points[:, 2] > -0.3], rain, floaters])
    return points, np.arange(len(points)) < len(crown)


def before_and_after() -> None:
    """Each point is lit by the plane through its nearest, as viewers do, so noise shows as speckle."""
    noisy, is_leaf = street_scan()
    result = pcfix.denoise(noisy)
    toward, light = unit(np.array([0.35, -0.85, 0.42])), unit(np.array([-0.25, -0.5, 0.85]))
    right = unit(np.cross(UP, toward))
    figure, columns = plt.subplots(
        2, 2, figsize=(10, 4.3), height_ratios=(2.9, 1.3), layout="constrained", sharex="row", sharey="row"
    )
    clouds = {
        "The scan, with the junk that pcfix finds in red": noisy,
        "After pcfix denoise --outliers remove": result.points,
    }
    for (title, points), (view, section) in zip(clouds.items(), columns.T, strict=True):
        junk, points = points[result.outliers & (points is noisy)], points[~result.outliers]
        normals = Neighbourhoods.of(points, 10).planes.normals
        shade = 0.25 + 0.65 * (normals @ light * np.sign(normals @ toward)).clip(0, 1)
        colours = shade[:, None] * np.where(is_leaf[~result.outliers, None], [0.55, 0.95, 0.5], [0.95, 0.97, 1])
        order, screen = np.argsort(points @ toward), np.c_[right, np.cross(toward, right)]
        view.scatter(*(points[order] @ screen).T, s=2.2, c=colours[order], linewidths=0)
        view.scatter(*(junk @ screen).T, s=4, color=COLOURS["outlier"], linewidths=0)
        for some, size, colour in (points, 1.5, "0.2"), (junk, 6, COLOURS["outlier"]):
            section.scatter(*some[abs(some[:, 0] + 6.3) < 0.8, 1:].T, s=size, color=colour, linewidths=0)
        section.set(xlim=(-9.5, 1), ylim=(-0.4, 2.5))
        section.set_title("Cross-section through the van, the kerb and a wall", fontsize=9)
        view.set_title(title, fontsize=11)
        for axes in view, section:
            axes.set_aspect("equal")
            axes.axis("off")
            axes.margins(0.01)
    figure.savefig(path := ROOT / "docs/denoise.png", dpi=110)
    Image.open(path).convert("RGB").quantize(64).save(path, optimize=True)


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
    pcfix.write(ROOT / "docs/sample.ply", cube(20_000).noisy(0.8).astype(np.float32))
    before_and_after()
    cross_sections()
