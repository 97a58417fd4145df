"""Times reading and writing beside Open3D (PLY, PCD, XYZ, PTS, STL) and laspy (LAS, LAZ), in one process.

    python benchmarks/formats.py [--points N] [--repeats R] [--cases ply xyz ...]

The cloud is a generated wavy surface. Each side reads the same file, and writes what it read with every point
moved. Each time is the best of --repeats runs, taken in turns. A format with no peer is set beside its floor: reading
or writing the same number of bytes or, for text, polars on a bare table of the coordinates.
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import laspy
import numpy as np
import open3d as o3d
import polars as pl
from timing import best

import pcfix
from pcfix.formats import WRITABLE

CASES = {  # extension, with colours and normals, as text
    "ply": (".ply", False, False),
    "ply-colours-normals": (".ply", True, False),
    "ply-ascii": (".ply", False, True),
    "xyz": (".xyz", False, True),
    "pcd": (".pcd", False, False),
    "pcd-ascii": (".pcd", False, True),
    "pts": (".pts", False, True),
    "csv-labels": (".csv", True, True),
    "obj": (".obj", False, True),
    "off": (".off", False, True),
    "npy": (".npy", False, False),
    "stl": (".stl", False, False),
    "ptx": (".ptx", False, True),
    "kitti": (".bin", False, False),
    "e57": (".e57", False, False),
    "las": (".las", False, False),
    "laz": (".laz", False, False),
}
Job = Callable[[], object]


def make_file(path: Path, count: int, with_fields: bool, as_text: bool) -> None:
    random = np.random.default_rng(0)
    across = np.sort(random.uniform(0, 100, count)), random.uniform(0, 100, count)
    points = np.column_stack([*across, np.sin(across[0]) * np.cos(across[1])]).round(4)
    if path.suffix in (".stl", ".ptx", ".e57", ".bin"):
        write_scanner_file(path, points)
        return
    if path.suffix not in (".ply", ".pcd"):
        pcfix.write(path, pcfix.Cloud(points, {"label": np.resize(["kerb", "road"], count)} if with_fields else {}))
        return
    cloud = o3d.geometry.PointCloud(o3d.utility.Vector3dVector(points))
    if with_fields:
        cloud.colors = o3d.utility.Vector3dVector(random.uniform(size=(count, 3)))
        cloud.normals = o3d.utility.Vector3dVector(random.normal(size=(count, 3)))
    o3d.io.write_point_cloud(str(path), cloud, write_ascii=as_text)


def write_scanner_file(path: Path, points: np.ndarray) -> None:
    if path.suffix == ".stl":
        records = np.zeros(len(points) // 3, "3f4, (3, 3)f4, u2")
        records["f1"] = points[: 3 * len(records)].reshape(-1, 3, 3)
        path.write_bytes(bytes(80) + len(records).to_bytes(4, "little") + records.tobytes())
    elif path.suffix == ".ptx":
        header = f"1\n{len(points)}\n0 0 0\n1 0 0\n0 1 0\n0 0 1\n1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1\n"
        rows = pl.DataFrame(np.c_[points, np.full(len(points), 0.5)]).write_csv(include_header=False, separator=" ")
        path.write_text(header + rows)
    elif path.suffix == ".e57":
        import pye57

        with pye57.E57(str(path), mode="w") as file:
            file.write_scan_raw({f"cartesian{axis}": x.copy() for axis, x in zip("XYZ", points.T, strict=True)})
    else:
        np.pad(points, ((0, 0), (0, 1))).astype("<f4").tofile(path)


def peer_jobs(path: Path, output: Path, moved: np.ndarray, as_text: bool) -> tuple[str, Job, Job]:
    if path.suffix in (".las", ".laz"):
        las = laspy.read(path)

        def write_las() -> None:
            las.xyz = moved
            las.write(output)

        return "laspy", lambda: laspy.read(path).xyz, write_las
    if path.suffix == ".stl":
        mesh = o3d.io.read_triangle_mesh(str(path))
        return (
            "Open3D",
            lambda: o3d.t.io.read_triangle_mesh(str(path)),
            lambda: o3d.io.write_triangle_mesh(str(output), mesh.compute_triangle_normals()),
        )
    if path.suffix not in (".ply", ".pcd", ".xyz", ".pts"):
        if not as_text:
            data = path.read_bytes()
            return "bytes", path.read_bytes, lambda: output.write_bytes(data)
        table = pl.DataFrame(moved.round(6))
        table.write_csv(bare := path.with_name("bare.csv"))
        return "polars", lambda: pl.read_csv(bare).to_numpy(), lambda: table.write_csv(output)
    cloud = o3d.io.read_point_cloud(str(path))
    cloud.points = o3d.utility.Vector3dVector(moved)
    return (
        "Open3D",
        lambda: o3d.io.read_point_cloud(str(path)),
        lambda: o3d.io.write_point_cloud(str(output), cloud, write_ascii=as_text),
    )


def run_case(name: str, folder: Path, count: int, repeats: int) -> None:
    extension, with_fields, as_text = CASES[name]
    path, output = folder / f"in{extension}", folder / f"out{extension}"
    make_file(path, count, with_fields, as_text)
    cloud = pcfix.read(path)
    cloud = cloud.with_points(cloud.points + np.random.default_rng(1).normal(0, 0.005, (len(cloud), 3)))
    peer, peer_read, peer_write = peer_jobs(path, output, cloud.points, as_text)
    ways = {"read": (lambda: pcfix.read(path), peer_read), "write": (lambda: pcfix.write(output, cloud), peer_write)}
    for verb in ["read", "write"] if extension in WRITABLE else ["read"]:
        ours, theirs = best(dict(enumerate(ways[verb])), repeats, lambda: output.unlink(missing_ok=True)).values()
        print(f"{name:20} {verb:6} pcfix {ours:7.4f} s   {peer:6} {theirs:7.4f} s   {theirs / ours:5.2f}x", flush=True)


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
