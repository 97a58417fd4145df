"""Scores the two papers' methods beside the default models, and prints the rows of docs/papers.md.

    python benchmarks/papers.py denoise PUNET ROW... [--shapes N] [--cases 10000_1 ... lidar]
    python benchmarks/papers.py complete PCN ROW...
    python benchmarks/papers.py noisy MESHES FOLDER

A ROW is "input", or a model's name or path. Settings may follow a denoiser, as in score,climb=false,rounds=2.
PUNET holds the PU-Net test set as meshes/, clean_COUNT/ and noisy_COUNT_PERCENT/; --shapes takes N of its shapes,
evenly spaced in order of name. PCN holds partial/CATEGORY/ and complete/CATEGORY/, with y up.
"""

import argparse
import json
import tempfile
import time
import zlib
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from denoise_accuracy import SETS

import pcfix
from pcfix.folders import walk
from pcfix.geometry.extent import Extent, in_unit_sphere
from pcfix.geometry.sampling import poisson_disk
from pcfix.kernels.farthest import farthest_points
from pcfix.models.registry import locate
from pcfix.models.weights import load_network, read_network, save_network
from pcfix.simulation.sampled_meshes import random_rotation, range_scan

CASES = [*SETS, "lidar"]


def lidar_scan(mesh: pcfix.Cloud, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Clean and noisy points of 64 scan lines from three radii away.

    Ranges are off by 1% of the radius at random, and by a further 0.5% for each line, as with a spinning LiDAR.
    """
    rng, (centre, radius, _) = np.random.default_rng(seed), Extent.of(mesh.points)
    turn = random_rotation(rng)
    clean, _ = range_scan((mesh.points - centre) / radius @ turn, mesh.triangles(), 400, 64, 3.0)
    line = np.unique((clean[:, 1] / clean[:, 2]).round(6), return_inverse=True)[1]
    error = rng.normal(0, 0.01, len(clean)) + rng.normal(0, 0.005, 64)[line]
    noisy = clean * (1 + error / np.linalg.norm(clean, axis=1))[:, None]
    return tuple((points - (0, 0, 3.0)) @ turn.T * radius + centre for points in (clean, noisy))


def denoiser_for(row: str) -> pcfix.Denoiser:
    model, *settings = row.split(",")
    network = read_network(locate(model, "denoise"))
    network.settings |= {name: json.loads(value) for name, value in (setting.split("=") for setting in settings)}
    with tempfile.TemporaryDirectory() as folder:
        save_network(network, path := Path(folder) / "model.safetensors")
        return pcfix.Denoiser(model=path)


def denoise(folder: Path, rows: list[str], shapes: int, cases: list[str]) -> None:
    """CD / P2M x 1e4. A scan sees one side only, so its second figure is the point-to-mesh half of P2M."""
    paths = list(walk(folder / "meshes"))
    meshes = {path.stem: pcfix.read(path) for path in (paths[i * len(paths) // shapes] for i in range(shapes))}
    print(f"{', '.join(meshes)}\n| | {' | '.join(cases)} | seconds a cloud |")
    for row in rows:
        denoiser, cells, seconds = None if row == "input" else denoiser_for(row), [], []
        for case in cases:
            scores = []
            for name, mesh in meshes.items():
                if case == "lidar":
                    clean, noisy = lidar_scan(mesh, zlib.crc32(name.encode()))
                else:
                    kinds = f"clean_{case.partition('_')[0]}", f"noisy_{case}"
                    clean, noisy = (pcfix.read(folder / f"{kind}/{name}.ply").points for kind in kinds)
                start = time.perf_counter()
                result = denoiser.denoise_all([noisy])[0].points if denoiser else noisy
                seconds.append(time.perf_counter() - start)
                found = pcfix.evaluate(result, mesh=mesh, reference=clean).metrics
                one_way = (found["to_mesh_rms"] / Extent.of(mesh.points).radius) ** 2
                scores.append((found["cd"], one_way if case == "lidar" else found["p2m"]))
            cells.append("{:.2f} / {:.2f}".format(*np.mean(scores, axis=0) * 1e4))
        print(f"| {row} | {' | '.join(cells)} | {np.median(seconds):.2f} |", flush=True)


def complete(folder: Path, rows: list[str]) -> None:
    """CD-L2 x 1e4 of the network's own 2,048 points, with none of the input's, against the whole reference."""
    names = [path.relative_to(folder / "partial") for path in walk(folder / "partial")]
    print(f"| | parameters | {' | '.join(sorted({name.parent.name for name in names}))} | mean | CD-L1 | F-score |")
    for row in rows:
        network, scores = (
            None if row == "input" else load_network(row, "complete", torch.device("cpu")),
            defaultdict(list),
        )
        for name in names:
            points = pcfix.read(folder / "partial" / name).points
            if network:
                partial = farthest_points(torch.from_numpy(points).float()[None], network.input_points)
                points = network.predict(partial, torch.tensor([[0.0, 1, 0]]), 2048).points[0].double().numpy()
            found = pcfix.evaluate(points, reference=pcfix.read(folder / "complete" / name)).metrics
            scores[name.parent.name].append((found["cd_l2"] * 1e4, found["cd_l1"] * 1e3, found["fscore"]))
        means = np.array([np.mean(scores[category], axis=0) for category in sorted(scores)])
        cells = [f"{value:.1f}" for value in (*means[:, 0], *means.mean(0)[:2])] + [f"{means[:, 2].mean():.2f}"]
        parts = [getattr(network, part) for part in ("encoder", "decoder") if hasattr(network, part)] or [network]
        counts = " + ".join(f"{sum(p.numel() for p in part.parameters()) / 1e6:.2f} M" for part in parts if part)
        print(f"| {row} | {counts} | {' | '.join(cells)} |", flush=True)


def write_noisy(meshes: Path, folder: Path) -> None:
    """Data for --unsupervised: one cloud of each of 60 meshes, with 0.5 to 2% noise."""
    rng, paths = np.random.default_rng(0), list(walk(meshes))
    for number in rng.permutation(len(paths))[:60]:
        mesh, count = pcfix.read(paths[number]), int(rng.choice([10_000, 30_000, 50_000]))
        clean, _ = poisson_disk(in_unit_sphere(mesh.points), mesh.triangles(), count, rng)
        pcfix.write(folder / f"{number}.ply", rng.normal(clean, rng.uniform(0.005, 0.02)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("noisy", description=write_noisy.__doc__)
    command.add_argument("meshes", type=Path)
    command.add_argument("folder", type=Path)
    command.set_defaults(run=write_noisy)
    for run in complete, denoise:
        command = commands.add_parser(run.__name__, description=run.__doc__)
        command.add_argument("folder", type=Path)
        command.add_argument("rows", nargs="+")
        command.set_defaults(run=run)
    command.add_argument("--shapes", type=int, default=20)
    command.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    arguments = vars(parser.parse_args())
    arguments.pop("run")(**arguments)


if __name__ == "__main__":
    main()
