"""Times reading and writing beside Open3D (PLY, PCD, XYZ) and laspy (LAS, LAZ), in one process.

    python benchmarks/formats.py [--points N] [--repeats R] [--cases ply xyz ...]

The cloud is a generated wavy surface. Each side reads the same file, and writes what it read with every point
moved. Each time is the best of --repeats runs, taken in turns.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import laspy
import numpy as np
import open3d as o3d

import pcfix

CASES = {  # extension, with colours and normals, as text
    "ply": (".ply", False, False),
    "ply-colours-normals": (".ply", True, False),
    "ply-ascii": (".ply", False, True),
    "xyz": (".xyz", False, True),
    "pcd": (".pcd", False, False),
    "las": (".las", False, False),
    "laz": (".laz", False, False),
}
Job = Callable[[], object]


def make_file(path: Path, count: int, with_fields: bool, as_text: bool) -> None:
    random = np.random.default_rng(0)
    across = np.sort(random.uniform(0, 100, count)), random.uniform(0, 100, count)
    points = np.column_stack([*across, np.sin(across[0]) * np.cos(across[1])]).round(4)
    if path.suffix in (".las", ".laz", ".xyz"):
        pcfix.write(path, points)
        return
    cloud = o3d.geometry.PointCloud(o3d.utility.Vector3dVector(points))
    if with_fields:
        cloud.colors = o3d.utility.Vector3dVector(random.uniform(size=(count, 3)))
        cloud.normals = o3d.utility.Vector3dVector(random.normal(size=(count, 3)))
    o3d.io.write_point_cloud(str(path), cloud, write_ascii=as_text)


def peer_jobs(path: Path, output: Path, moved: np.ndarray, as_text: bool) -> tuple[str, Job, Job]:
    if path.suffix in (".las", ".laz"):
        las = laspy.read(path)

        def write_las() -> None:
            las.xyz = moved
            las.write(output)

        return "laspy", lambda: laspy.read(path).xyz, write_las
    cloud = o3d.io.read_point_cloud(str(path))
    cloud.points = o3d.utility.Vector3dVector(moved)
    return (
        "Open3D",
        lambda: o3d.io.read_point_cloud(str(path)),
        lambda: o3d.io.write_point_cloud(str(output), cloud, write_ascii=as_text),
    )


def best_times(jobs: list[Job], output: Path, repeats: int) -> np.ndarray:
    times = np.empty((repeats, len(jobs)))
    for repeat, index in np.ndindex(times.shape):
        output.unlink(missing_ok=True)
        start = time.perf_counter()
        jobs[index]()
        times[repeat, index] = time.perf_counter() - start
    return times.min(axis=0)


def run_case(name: str, folder: Path, count: int, repeats: int) -> None:
    extension, with_fields, as_text = CASES[name]
    path, output = folder / f"in{extension}", folder / f"out{extension}"
    make_file(path, count, with_fields, as_text)
    cloud = pcfix.read(path)
    cloud = cloud.with_points(cloud.points + np.random.default_rng(1).normal(0, 0.005, (count, 3)))
    peer, peer_read, peer_write = peer_jobs(path, output, cloud.points, as_text)
    jobs = [lambda: pcfix.read(path), peer_read, lambda: pcfix.write(output, cloud), peer_write]
    for verb, (ours, theirs) in zip(("read", "write"), best_times(jobs, output, repeats).reshape(2, 2), strict=True):
        print(f"{name:20} {verb:6} pcfix {ours:6.3f} s   {peer:6} {theirs:6.3f} s   {theirs / ours:5.1f}x", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--points", type=int, default=5_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--cases", nargs="+", choices=list(CASES), default=list(CASES))
    options = parser.parse_args()
    for name in options.cases:
        with tempfile.TemporaryDirectory() as folder:
            run_case(name, Path(folder), options.points, options.repeats)


if __name__ == "__main__":
    main()
