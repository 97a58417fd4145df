"""How fast the default denoiser trains, and what fine-tuning it is worth.

    python benchmarks/training.py speed
    python benchmarks/training.py pairs MESHES FOLDER [--shapes N]
    python benchmarks/training.py score FOLDER MODEL...
    python benchmarks/training.py validation FOLDER

`speed` times whole training steps with the fused edge message, and with the same formula in plain torch.
`pairs` writes range scans with a structured-light scanner's ripple, which the shipped model never saw, as
FOLDER/noisy and FOLDER/clean, and their meshes in FOLDER-meshes. `score` prints how far from them each model ends.
`validation` writes newly generated shapes, which no model has seen, in the layout of the PU-Net test set.
"""

import argparse
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
import torch

import pcfix
from pcfix.folders import walk
from pcfix.geometry.extent import in_unit_sphere
from pcfix.geometry.sampling import poisson_disk
from pcfix.kernels.plain.edge import edge_message as plain_message
from pcfix.simulation.sampled_meshes import random_rotation, range_scan
from pcfix.simulation.shapes.furniture import cupboard, solid, table
from pcfix.simulation.shapes.thin_walls import THIN_WALLS
from pcfix.training.distributed import ProcessGroup
from pcfix.training.folder import RunFolder
from pcfix.training.loop import Trainer
from pcfix.training.plan import new_settings

PIXELS, DISTANCE = 200, 3.0
PIXEL = 2 / PIXELS  # about its size on the shape


def speed(batch: int, steps: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name in "ab":
            corners = np.random.default_rng(ord(name)).normal(size=(4, 3))
            pcfix.write(f"{folder}/{name}.off", pcfix.Cloud(corners, faces=(np.arange(4)[:, None] + np.arange(3)) % 4))
        device = torch.device("cpu")
        settings = new_settings({"task": "denoise", "data": [folder], "batch": batch, "patch": 4096}, device)
        trainer = Trainer(settings, RunFolder(Path(folder)), ProcessGroup(device), resume=False)

    def points_a_second() -> float:
        trainer.step(1e-4)
        start = time.process_time()
        for _ in range(steps):
            trainer.step(1e-4)
        return steps * batch * settings.patch / (time.process_time() - start)

    fused = points_a_second()
    with mock.patch(
        "pcfix.kernels.layers.edge_message", lambda own, other, edges, w: plain_message(own, other, *edges, w)
    ):
        plain = points_a_second()
    print(f"points a CPU second, on {torch.get_num_threads()} thread(s): {fused:,.0f} fused, {plain:,.0f} plain")
    print(f"ratio {fused / plain:.1f}")


def write_pairs(meshes: Path, folder: Path, shapes: int) -> None:
    """Fringes 6 to 10 pixels apart put a wave of 0.7 pixels into the depth, under white noise of 0.25 pixels."""
    rng, paths = np.random.default_rng(0), list(walk(meshes))
    for number in rng.permutation(len(paths))[:shapes]:
        mesh, name = pcfix.read(paths[number]), f"{number}-{paths[number].stem}"
        vertices = in_unit_sphere(mesh.points @ random_rotation(rng))
        clean, _ = range_scan(vertices, mesh.triangles(), PIXELS, PIXELS, DISTANCE)
        if len(clean) < 4096:
            continue
        column = clean[:, 0] / clean[:, 2] * (DISTANCE**2 - 1) ** 0.5 / PIXEL
        error = 0.7 * np.sin(2 * np.pi * (column / rng.uniform(6, 10) + rng.random())) + rng.normal(0, 0.25, len(clean))
        pcfix.write(folder / f"clean/{name}.ply", clean)
        pcfix.write(folder / f"noisy/{name}.ply", clean * (1 + PIXEL * error / np.linalg.norm(clean, axis=1))[:, None])
        pcfix.write(
            folder.with_name(f"{folder.name}-meshes") / f"{name}.ply",
            mesh.with_points(vertices + np.array([0, 0, DISTANCE])),
        )


def score(folder: Path, models: list[str]) -> None:
    scans = {path.name: pcfix.read(path).points for path in walk(folder / "noisy")}
    meshes = {name: pcfix.read(folder.with_name(f"{folder.name}-meshes") / name) for name in scans}
    print(f"RMS distance to the mesh in pixels, mean of {len(scans)} scans")
    for model in [None, *models]:
        results = {name: pcfix.denoise(scan, model=model).points if model else scan for name, scan in scans.items()}
        errors = [pcfix.evaluate(results[name], mesh=meshes[name]).metrics["to_mesh_rms"] for name in scans]
        print(f"{np.mean(errors) / PIXEL:.3f}  {model or 'input'}")


def write_validation(folder: Path) -> None:
    rng = np.random.default_rng(2027)
    for number, make in enumerate([*THIN_WALLS, table, cupboard, solid, solid, solid]):
        corners = in_unit_sphere(make(rng).reshape(-1, 3) @ random_rotation(rng))
        mesh = pcfix.Cloud(corners, faces=np.arange(len(corners)).reshape(-1, 3))
        pcfix.write(folder / f"meshes/{number}.off", mesh)
        for count in 10_000, 50_000:
            clean = rng.permutation(poisson_disk(corners, mesh.triangles(), count, rng, darts=32)[0])
            pcfix.write(folder / f"clean_{count}/{number}.ply", clean)
            for percent in 1, 2, 3:
                pcfix.write(folder / f"noisy_{count}_{percent}/{number}.ply", rng.normal(clean, percent / 100))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    timing, making, scoring, fresh = map(commands.add_parser, ("speed", "pairs", "score", "validation"))
    fresh.add_argument("folder", type=Path)
    fresh.set_defaults(run=write_validation)
    timing.add_argument("--batch", type=int, default=4)
    timing.add_argument("--steps", type=int, default=1)
    timing.set_defaults(run=speed)
    making.add_argument("meshes", type=Path)
    making.add_argument("folder", type=Path)
    making.add_argument("--shapes", type=int, default=100)
    making.set_defaults(run=write_pairs)
    scoring.add_argument("folder", type=Path)
    scoring.add_argument("models", nargs="+")
    scoring.set_defaults(run=score)
    arguments = vars(parser.parse_args())
    arguments.pop("run")(**arguments)


if __name__ == "__main__":
    main()
