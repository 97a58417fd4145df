"""Times every command through the Python API and the command line, beside a peer or a floor.

    python benchmarks/features.py [--points 1000 100000 5000000] [--kinds ordered ...] [--features denoise ...]

The input is a generated range scan of a lumpy object, with noise of half a spacing, as binary PLY. The API's time is
for a cloud in memory, and the command's includes start-up and files. Small sizes take the best of three runs.
"""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import open3d as o3d
from smoothers import SMOOTHERS
from timing import best, command

import pcfix
from pcfix.formats.summary import summary
from pcfix.training.loop import train

KINDS = ("ordered", "shuffled", "uneven", "duplicates", "fields")
FEATURES = ("denoise", "fast", "folder", "complete", "upsample", "eval", "info", "train")
FILES_IN_FOLDER, TRAINING_STEPS = 5, 3
Job = Callable[[], object]


def scan(count: int, kind: str, seed: int = 0) -> pcfix.Cloud:
    """`uneven` is 100 times as dense at one side, `duplicates` has each position 4 times, and `fields` has 20."""
    rng, spots = np.random.default_rng(seed), count // 4 if kind == "duplicates" else count
    side = int(spots**0.5) + 1
    along, spacing = np.array(np.divmod(np.arange(spots), side)) / side, np.full(spots, 2.2 / side)
    if kind == "uneven":
        along, spacing = (10**along - 1) / 9, spacing * 10 ** along.mean(0) / 4
    turn, tilt = (along - 0.5) * [[2.4], [2.0]]
    rays = np.c_[np.sin(turn) * np.cos(tilt), np.cos(turn) * np.cos(tilt), np.sin(tilt)]
    ranges = 1 + 0.1 * np.sin(5 * turn) * np.abs(np.cos(4 * tilt)) + rng.normal(0, 0.5 * spacing)
    points = np.resize(rays * ranges[:, None], (count, 3)).astype(np.float32)
    fields = {f"field_{i}": rng.random(count, np.float32) for i in range(20 * (kind == "fields"))}
    return pcfix.Cloud(rng.permutation(points) if kind == "shuffled" else points, fields)


def jobs(feature: str, count: int, kind: str, folder: Path) -> dict[str, Job]:
    """The API's job, the command, and what to compare with. `upsample` and `folder` end with `count` points."""
    cloud = scan(count // 4 if feature == "upsample" else count, kind)
    source, output, run = folder / "scan.ply", folder / "out.ply", folder / "run"
    pcfix.write(source, cloud)
    pcfix_command, theirs = partial(command, sys.executable, "-m", "pcfix"), o3d.io.read_point_cloud(str(source))
    if feature in ("denoise", "fast"):
        line = ["denoise", source, "-o", output, *["--fast"] * (feature == "fast")]
        return {"API": partial(pcfix.denoise, cloud, fast=feature == "fast"), "command": pcfix_command(*line)}
    if feature == "folder":
        clouds = [scan(count // FILES_IN_FOLDER, kind, seed) for seed in range(FILES_IN_FOLDER)]
        for number, part in enumerate(clouds):
            pcfix.write(folder / f"scans/{number}.ply", part)
        line = ["denoise", folder / "scans", "-o", folder / "clean", "--fast"]
        return {"API": partial(pcfix.Denoiser(fast=True).denoise_all, clouds), "command": pcfix_command(*line)}
    if feature in ("complete", "upsample"):
        line = [feature, source, "-o", output, *["--force"] * (feature == "complete")]
        job = partial(pcfix.complete, cloud, force=True) if feature == "complete" else partial(pcfix.upsample, cloud)
        return {"API": job, "command": pcfix_command(*line)}
    if feature == "eval":
        pcfix.write(output, other := scan(count, kind, seed=1))
        truth = o3d.io.read_point_cloud(str(output))
        return {
            "API": partial(pcfix.evaluate, cloud, reference=other),
            "command": pcfix_command("eval", source, "--reference", output),
            "Open3D": lambda: (theirs.compute_point_cloud_distance(truth), truth.compute_point_cloud_distance(theirs)),
        }
    if feature == "info":
        peer = theirs.compute_nearest_neighbor_distance
        return {"API": partial(summary, cloud), "command": pcfix_command("info", source), "Open3D": peer}
    given = {"task": "denoise", "data": [source], "start": "ascent", "steps": TRAINING_STEPS, "validations": 1}
    line = ["train", "denoise", source, "-o", run, "--from", "ascent", "--steps", TRAINING_STEPS]
    ways = {"API": partial(train, run, **given), "command": pcfix_command(*line, "--set", "validations=1")}
    return {name: lambda way=way: (way(), shutil.rmtree(run)) for name, way in ways.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--points", type=int, nargs="+", default=[1000, 100_000, 5_000_000])
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS[:1])
    parser.add_argument("--features", nargs="+", choices=FEATURES, default=FEATURES)
    parser.add_argument("--only", nargs="+", help="of API, command, Open3D, 'Open3D MLS' and 'PCL MLS'")
    given = parser.parse_args()
    for feature in given.features:
        for number, (count, kind) in enumerate(
            [(1000, KINDS[0])] + [(c, k) for c in given.points for k in given.kinds]
        ):
            with tempfile.TemporaryDirectory() as folder:
                found = jobs(feature, count, kind, Path(folder))
                if not number:  # loads the models and the kernels
                    found["API"]()
                    continue
                found = {name: job for name, job in found.items() if name in (given.only or found)}
                seconds = best(found, 3 if count <= 100_000 and feature != "train" else 1)
            for name, smooth in SMOOTHERS.items() if feature == "denoise" else ():
                if name in (given.only or SMOOTHERS):
                    seconds[name] = smooth(scan(count, kind).points, 4 * 2.2 / count**0.5)[1]
            cells = (f"{name} {value:.3g} s" for name, value in seconds.items())
            print(f"{feature:9} {count:>9,} {kind:11}", ", ".join(cells), flush=True)


if __name__ == "__main__":
    main()
