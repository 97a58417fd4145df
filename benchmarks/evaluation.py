"""Times `pcfix eval` beside Open3D scripts that read the same files, as whole commands.

    python benchmarks/evaluation.py [--points N] [--punet FOLDER] [--cases mesh reference partial] [--cpu]

The inputs are generated: a rippled torus, with noise of about one point spacing. FOLDER holds the PU-Net test set as
meshes/, clean_50000/ and noisy_50000_1/. Each time is the best of --repeats runs, taken in turns.
--cpu counts CPU seconds instead, for a run that is held to one core.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import pcfix

START = "import sys, numpy as np, open3d as o3d; cloud = o3d.io.read_point_cloud(sys.argv[1])\n"
BOTH_WAYS = """
there = np.asarray(cloud.compute_point_cloud_distance(truth))
back = np.asarray(truth.compute_point_cloud_distance(cloud))
"""
TO_MESH = """
mesh = o3d.t.io.read_triangle_mesh(sys.argv[2])
scene = o3d.t.geometry.RaycastingScene()
scene.add_triangles(mesh)
print(scene.compute_distance(np.asarray(cloud.points, np.float32)).numpy().mean(dtype=float))
"""
# Open3D has no triangle-to-point distance, and its Poisson-disk sampling takes minutes: both spared here.
SAMPLED = "truth = mesh.to_legacy().sample_points_uniformly(len(cloud.points))"
TO_CLOUD = START + "truth = o3d.io.read_point_cloud(sys.argv[2])" + BOTH_WAYS + "print(there.mean())"
CASES = {  # result, option, truth, Open3D scripts
    "mesh": (
        "scan",
        "mesh",
        "mesh",
        {"Open3D, both ways": START + TO_MESH + SAMPLED + BOTH_WAYS, "Open3D, to the mesh only": START + TO_MESH},
    ),
    "reference": ("scan", "reference", "clean", {"Open3D, both ways": TO_CLOUD}),
    "partial": ("part", "reference", "clean", {"Open3D, both ways": TO_CLOUD}),
}


def torus(around: np.ndarray, across: np.ndarray) -> np.ndarray:
    tube = 0.35 + 0.05 * np.sin(5 * around) * np.cos(3 * across)
    ring = 1 + tube * np.cos(across)
    return np.column_stack([ring * np.cos(around), ring * np.sin(around), tube * np.sin(across)])


def generate(folder: Path, count: int) -> None:
    rng, side = np.random.default_rng(0), round(count**0.5)
    grid = np.arange(side * (side // 2)).reshape(side, -1)
    around, across = np.indices(grid.shape).reshape(2, -1) * 2 * np.pi / np.array(grid.shape)[:, None]
    a, b, c, d = (np.roll(grid, shift, (0, 1)).ravel() for shift in ((0, 0), (1, 0), (1, 1), (0, 1)))
    faces = np.column_stack([a, b, c, a, c, d]).reshape(-1, 3)
    pcfix.write(folder / "mesh.ply", pcfix.Cloud(torus(around, across).astype(np.float32), faces=faces))
    clean, scan = (torus(*rng.random((2, count)) * 2 * np.pi) for _ in range(2))
    scan += rng.normal(0, 4 / side, scan.shape)
    for name, points in (("clean", clean), ("scan", scan), ("part", scan[scan[:, 0] > 0])):
        pcfix.write(folder / f"{name}.ply", points.astype(np.float32))


def cpu_seconds() -> float:
    return sum(os.times()[:4])


def race(commands: dict[str, list[object]], repeats: int, clock: Callable[[], float]) -> dict[str, tuple[float, str]]:
    """Each command's best time, and what it printed."""
    results = dict.fromkeys(commands, (np.inf, ""))
    for _ in range(repeats):
        for name, command in commands.items():
            start = clock()
            done = subprocess.run([sys.executable, *map(str, command)], check=True, capture_output=True, text=True)
            results[name] = min(results[name], (clock() - start, done.stdout))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--points", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--cases", nargs="*", choices=CASES, default=list(CASES))
    parser.add_argument("--punet", type=Path, metavar="FOLDER")
    parser.add_argument("--cpu", dest="clock", action="store_const", const=cpu_seconds, default=time.perf_counter)
    options = parser.parse_args()
    clock = options.clock
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        generate(folder, options.points)
        pcfix.evaluate(np.eye(3), mesh=(np.eye(3), np.array([[0, 1, 2]])))  # fills numba's cache
        for case in options.cases:
            result, role, truth, scripts = CASES[case]
            files, report = [folder / f"{result}.ply", folder / f"{truth}.ply"], folder / "report.json"
            ours = ["-m", "pcfix", "eval", files[0], f"--{role}", files[1], "--report", report]
            peers = {peer: ["-c", script, *files] for peer, script in scripts.items()}
            results = race({"pcfix": ours} | peers, options.repeats, clock)
            seconds, mean = results.pop("pcfix")[0], json.loads(report.read_text())["mean"][f"to_{role}_mean"]
            clouds = [pcfix.read(path) for path in files]
            start = clock()
            pcfix.evaluate(clouds[0], **{role: clouds[1]})
            print(f"{case}: pcfix {seconds:.2f} s (pcfix.evaluate alone {clock() - start:.2f} s)")
            for peer, (theirs, printed) in results.items():
                gap = abs(float(printed) / mean - 1)
                print(f"  {peer}: {theirs:.2f} s, {theirs / seconds:.2f} times ours; means differ by {gap:.0e}")
    if punet := options.punet:
        command = ["-m", "pcfix", "eval", punet / "noisy_50000_1", "--mesh", punet / "meshes"]
        commands = {"mesh and reference": [*command, "--reference", punet / "clean_50000"], "mesh only": command}
        for truth, (seconds, _) in race(commands, options.repeats, clock).items():
            print(f"PU-Net folder, {truth}: {seconds:.2f} s")


if __name__ == "__main__":
    main()
