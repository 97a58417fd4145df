"""Makes inputs for the guides from generated shapes, runs the guides' own commands on them, and draws their pictures.

    python benchmarks/guides.py [--guides aerial terrestrial object fine-tuning benchmark] [--keep FOLDER]

The pictures go to docs/. With --keep, each guide's files stay in a folder of its name. Training is cut to two steps,
so the picture of that guide shows its data. Needs pye57.
"""

import argparse
import re
import shlex
import shutil
import tempfile
from contextlib import chdir
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from numpy.random import Generator
from PIL import Image

import pcfix
from pcfix import cli
from pcfix.evaluation.picture import render
from pcfix.geometry.extent import in_unit_sphere
from pcfix.geometry.sampling import poisson_disk
from pcfix.simulation.shapes.household import depth_frame, household_things, turntable_scan
from pcfix.simulation.shapes.primitives import UP, block, indexed, turned, unit

DOCS = Path(__file__).resolve().parents[1] / "docs"
SURVEY_ORIGIN = np.array([500_000, 5_400_000, 100])
STATUE = household_things()["statue"]
draw = partial(render, size=(330, 300))


def mesh_of(soup: np.ndarray) -> pcfix.Cloud:
    vertices, faces = indexed(soup)
    return pcfix.Cloud(vertices, faces=faces)


def follow(guide: str) -> None:
    """Runs the page's pcfix commands in order."""
    page = re.sub(r"\\\n", "", (DOCS / f"guide-{guide}.md").read_text(encoding="utf-8"))
    for line in re.findall(r"(?m)^    pcfix (.*)", page):
        print(f"$ pcfix {' '.join(line.split())}", flush=True)
        if cli.app(shlex.split(re.sub(r"--minutes \d+", "--steps 2", line)), standalone_mode=False):
            raise SystemExit("the command failed")


def aerial(rng: Generator, picture: Path) -> None:
    """A slope with a house and trees, at 4 points a square metre, with birds above and multipath below."""
    places = rng.uniform([-35, -20], [35, 20], (11_200, 2))
    (x, y), ground = places.T, 0.06 * places[:, 0] + np.sin(places[:, 0] / 9)
    heights = np.where((abs(x + 14) < 7) & (abs(y) < 9), 8 - 0.6 * abs(x + 14), ground)
    solid = np.c_[places, rng.normal(heights, 0.08)]
    crowns = unit(rng.normal(size=(3, 500, 3))) * rng.random((3, 500, 1)) ** 0.4 * [3.5, 3.5, 4.5]
    leaves = (crowns + np.array([[8, 1, 10], [17, -2, 9], [27, 0, 12]])[:, None]).reshape(-1, 3)
    strays = np.r_[rng.uniform([-35, -5, 19], [35, 5, 26], (8, 3)), rng.uniform([-30, -5, -10], [30, 5, -6], (6, 3))]
    points, returns = np.r_[solid, leaves, strays], np.repeat(np.uint8([1, 2, 1]), [len(solid), len(leaves), 14])
    for name in "survey.laz", "delivery/tile.laz":
        fields = {"classification": np.ones_like(returns), "number_of_returns": returns}
        pcfix.write(name, pcfix.Cloud(points + SURVEY_ORIGIN, fields))
    follow("aerial")
    clean, inside = pcfix.read("clean.laz"), abs(points[:, 1]) < 5
    classes, after = clean.field("classification"), clean.points - SURVEY_ORIGIN
    figure, (left, right) = plt.subplots(1, 2, figsize=(9, 2.9), sharey=True, layout="constrained")
    left.scatter(*points[inside, ::2].T, s=1.5, color="0.3", linewidths=0)
    for number in np.unique(classes):
        rows, size = inside & (classes == number), 14 if number > 1 else 1.5
        right.scatter(*after[rows, ::2].T, s=size, linewidths=0, label=f"class {number}")
    for axes, title in (left, "survey.laz"), (right, "clean.laz"):
        axes.set(title=title, aspect="equal", xlabel="metres")
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(picture, dpi=90)


def terrestrial(rng: Generator, picture: Path) -> None:
    """A concrete footing in metres, from one station. One of its plinths was cast 15 mm too high."""

    def footing(excess: float) -> np.ndarray:
        plinths = [block((0.5, 0.5, 0.3 + excess), (0.55, -0.15, 0.3)), block((0.4, 0.4, 0.55), (-0.5, 0.2, 0.3), 32)]
        return np.concatenate([block((2, 1.2, 0.3)), *plinths])

    station = np.array([2.2, -3.5, 3])
    points = depth_frame(footing(0.015), station, 0.3 * UP, 1.2, 210).reshape(-1, 3)
    rays = points[np.isfinite(points[:, 0])] - station
    rays += unit(rays) * rng.normal(0, 0.004, (len(rays), 1))
    pcfix.write("scan.e57", pcfix.Cloud(turned(rays, 0.7), sensors=np.zeros((1, 3))))
    pcfix.write("design.stl", mesh_of(footing(0)))
    follow("terrestrial")
    shutil.copy("deviations.png", picture)


def printed_object(rng: Generator, picture: Path) -> None:
    """A statue of 100 mm on a turntable, which hides its base."""
    pcfix.write("scan.ply", rng.normal(100 * turntable_scan(STATUE, 14_000, rng)[0], 0.3))
    follow("object")
    whole, solid = pcfix.read("whole.ply"), pcfix.read("solid.stl")
    clouds = {"scan.ply": pcfix.read("scan.ply"), "whole.ply": whole, "solid.stl": solid}
    draw(
        picture, clouds, distances={"whole.ply": whole.fields["generated"]}, limit=1, legend="generated", elevation=-25
    )


def fine_tuning(rng: Generator, picture: Path) -> None:
    """Depth frames with a ripple that follows the range, as a structured-light scanner has."""

    def pair(soup: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        eye = np.array([1.5, -2.6, 2])
        clean = depth_frame(soup, eye, 0.45 * UP, 0.6, 120).reshape(-1, 3)
        rays = (clean := clean[np.isfinite(clean[:, 0])]) - eye
        errors = rng.normal(0.006 * np.sin(70 * np.linalg.norm(rays, axis=1, keepdims=True)), 0.002)
        return clean + unit(rays) * errors, clean

    for name in "box", "can", "dome", "cone":
        for role, points in zip(("noisy", "clean"), pair(household_things()[name]), strict=True):
            pcfix.write(f"pairs/{role}/{name}.ply", points)
    for name, points in zip(("scan.ply", "truth.ply"), pair(STATUE), strict=True):
        pcfix.write(name, points)
    follow("fine-tuning")
    clouds = {name: pcfix.read(name) for name in ("pairs/noisy/box.ply", "pairs/clean/box.ply")}
    mesh = mesh_of(household_things()["box"])
    draw(picture, clouds, distances={name: pcfix.evaluate(each, mesh=mesh).deviations for name, each in clouds.items()})


def benchmark(rng: Generator, picture: Path) -> None:
    """One shape in the layout of the PU-Net test set."""
    mesh = mesh_of(in_unit_sphere(STATUE.reshape(-1, 3)))
    clean = poisson_disk(mesh.points, mesh.triangles(), 10_000, rng)[0]
    pcfix.write("punet/meshes/statue.off", mesh)
    pcfix.write("punet/clean_10000/statue.ply", clean)
    pcfix.write("punet/noisy_10000_2/statue.ply", rng.normal(clean, 0.02))
    follow("benchmark")
    clouds = {folder: pcfix.read(f"{folder}/statue.ply") for folder in ("punet/noisy_10000_2", "denoised")}
    draw(picture, clouds, distances={name: pcfix.evaluate(each, mesh=mesh).distances for name, each in clouds.items()})


GUIDES = {
    "aerial": aerial,
    "terrestrial": terrestrial,
    "object": printed_object,
    "fine-tuning": fine_tuning,
    "benchmark": benchmark,
}


def shrink(picture: Path) -> None:
    image = Image.open(picture).convert("RGB")
    image.thumbnail((820, 820))
    image.quantize(128, Image.Quantize.FASTOCTREE).save(picture, optimize=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--guides", nargs="+", choices=GUIDES, default=GUIDES)
    parser.add_argument("--keep", type=Path, metavar="FOLDER")
    given = parser.parse_args()
    cli.show_log()
    with tempfile.TemporaryDirectory() as scratch:
        for guide in given.guides:
            (folder := Path(given.keep or scratch, guide)).mkdir(parents=True)
            with chdir(folder):
                GUIDES[guide](np.random.default_rng(0), picture := DOCS / f"guide-{guide}.png")
            shrink(picture)


if __name__ == "__main__":
    main()
