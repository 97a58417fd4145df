"""How often `pcfix.evaluate(align=True)` finds the pose of a one-sided scan, and how long it takes.

    python benchmarks/alignment.py MESHES [--scans 5] [--points 20000] [--bunny FOLDER]

Each mesh in the folder MESHES is scanned from random directions, with noise and strays, and put in a random pose. A
pose is right if it puts the noise-free scan within the noise of its true place, or of the surface at a symmetric one:
the motion from the true pose must then map the whole mesh onto itself, to 1% of its size.
FOLDER holds real range scans that are aligned with its mesh.ply; there, within 0.5 mm is right.
"""

import argparse
import time
from collections import Counter
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

import pcfix
from pcfix.geometry.sampling import uniform


def one_sided(mesh: pcfix.Cloud, count: int, rng: np.random.Generator) -> np.ndarray:
    """The samples of the mesh that a depth buffer sees from a random direction."""
    points = uniform(mesh.points, mesh.triangles(), max(4 * count, 400_000), rng)[0]
    seen = Rotation.random(rng=rng).apply(points)
    seen = (seen - seen.min(axis=0)) * 160 / np.ptp(seen, axis=0).max()
    pixels, nearest = seen[:, :2].astype(int) @ [1, 161], np.full(161**2, np.inf)
    np.minimum.at(nearest, pixels, seen[:, 2])
    return rng.choice(points[seen[:, 2] < nearest[pixels] + 2.5], count)


def rms(offsets: np.ndarray) -> float:
    return float(np.sqrt(np.square(offsets).sum() / len(offsets)))


def trial(
    mesh: pcfix.Cloud, clean: np.ndarray, scan: np.ndarray, noise: float, rng: np.random.Generator, truth: str
) -> tuple:
    size = np.linalg.norm(np.ptp(mesh.points, axis=0))
    turn, shift = Rotation.random(rng=rng), rng.normal(0, size, 3)
    given = mesh if truth == "mesh" else uniform(mesh.points, mesh.triangles(), 100_000, rng)[0]
    posed, start = turn.apply(scan) + shift, (time.perf_counter(), time.process_time())
    found = pcfix.evaluate(posed, **{truth: given}, align=True).alignment
    seconds = time.perf_counter() - start[0], time.process_time() - start[1]

    def round_trip(points: np.ndarray) -> np.ndarray:
        return found.apply(turn.apply(points) + shift)

    def off_mesh(points: np.ndarray) -> float:
        return pcfix.evaluate(round_trip(points), mesh=mesh).metrics["to_mesh_rms"]

    outcome = "exact" if rms(round_trip(clean) - clean) < noise else "wrong"
    if outcome == "wrong" and off_mesh(clean[:5000]) < noise and off_mesh(mesh.points) < 0.01 * size:
        outcome = "symmetric"
    return outcome + ", called doubtful" * bool(found.doubt), seconds


def report(title: str, trials: list[tuple]) -> None:
    wall, cpu = np.max([seconds for _, seconds in trials], axis=0)
    counts = dict(Counter(outcome for outcome, _ in trials))
    print(f"{title}: {counts}; slowest {wall:.1f} s ({cpu:.1f} s of CPU)", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("meshes", type=Path, metavar="MESHES")
    parser.add_argument("--scans", type=int, default=5, help="for each mesh")
    parser.add_argument("--points", type=int, default=20_000)
    parser.add_argument("--noise", type=float, default=0.003, help="of the mesh's diagonal")
    parser.add_argument("--strays", type=float, default=0.05, help="of the points")
    parser.add_argument("--truth", choices=["mesh", "reference"], default="mesh")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--bunny", type=Path, metavar="FOLDER")
    options = parser.parse_args()
    rng, trials = np.random.default_rng(options.seed), []
    pcfix.evaluate(rng.random((200, 3)), mesh=(np.eye(3), np.array([[0, 1, 2]])), align=True)  # loads the kernels
    for path in sorted(options.meshes.iterdir()):
        mesh = pcfix.read(path)
        low, span = mesh.points.min(axis=0), np.ptp(mesh.points, axis=0)
        noise = options.noise * float(np.linalg.norm(span))
        for _ in range(options.scans):
            clean = one_sided(mesh, options.points, rng)
            scan, strays = clean + rng.normal(0, noise, clean.shape), int(options.strays * len(clean))
            scan[:strays] = low + span * rng.uniform(-0.25, 1.25, (strays, 3))
            trials.append(trial(mesh, clean, scan, noise, rng, options.truth))
        report(path.stem, trials[-options.scans :])
    report("all", trials)
    if options.bunny:
        mesh = pcfix.read(options.bunny / "mesh.ply")
        scans = [pcfix.read(path).points for path in sorted(options.bunny.glob("*.ply")) if path.stem != "mesh"]
        report("real scans", [trial(mesh, scan, scan, 5e-4, rng, options.truth) for scan in scans * options.scans])


if __name__ == "__main__":
    main()
