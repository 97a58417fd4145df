"""Signed deviations beside Open3D's and libigl's, and the share of `pcfix.evaluate`'s time that the signs take.

    python benchmarks/signs.py MESHES [--points N]

Points are scattered around each mesh in the folder MESHES, at 0.1%, 1% and 10% of its size. The time is for the
rippled torus of evaluation.py, with N points and N triangles.
"""

import argparse
import tempfile
import time
from pathlib import Path

import igl
import numpy as np
import open3d as o3d
from evaluation import generate

import pcfix
from pcfix.evaluation.surfaces import MeshSurface
from pcfix.geometry.boxtree import point_tree
from pcfix.geometry.distances import nearest

PROBES = 10_000


def compare(path: Path, rng: np.random.Generator) -> tuple[int, int, float]:
    """How many signs differ from Open3D's and from libigl's winding number, and the largest gap over the size."""
    mesh = pcfix.read(path)
    size, scene = np.linalg.norm(np.ptp(mesh.points, axis=0)), o3d.t.geometry.RaycastingScene()
    offsets = rng.normal(size=(PROBES, 3)) * size * rng.choice([1e-3, 1e-2, 1e-1], (PROBES, 1))
    points = (MeshSurface(mesh.points, mesh.triangles()).samples(PROBES) + offsets).astype(np.float32)
    scene.add_triangles(mesh.points.astype(np.float32), mesh.triangles().astype(np.uint32))
    ours, theirs = (
        pcfix.evaluate(points, mesh=mesh).deviations,
        scene.compute_signed_distance(points, nsamples=5).numpy(),
    )
    vertices, triangles, probes = mesh.points, mesh.triangles().astype(np.int64), points.astype(np.float64)
    inside = theirs < 0, igl.winding_number(vertices, triangles, probes) > 0.5
    gap = np.abs(np.abs(ours) - np.sqrt(igl.point_mesh_squared_distance(probes, vertices, triangles)[0])).max() / size
    return *(int(np.count_nonzero((ours < 0) != other)) for other in inside), float(gap)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("meshes", type=Path, metavar="MESHES")
    parser.add_argument("--points", type=int, default=1_000_000)
    options = parser.parse_args()
    found = {path.stem: compare(path, np.random.default_rng(0)) for path in sorted(options.meshes.iterdir())}
    for column, peer in enumerate(("Open3D", "libigl")):
        differing = {name: counts[column] for name, counts in found.items() if counts[column]}
        print(f"signs that differ from {peer}'s, of {PROBES * len(found):,}: {differing}")
    print(f"distances differ from libigl's by at most {max(gap for *_, gap in found.values()):.0e} of the size")
    with tempfile.TemporaryDirectory() as name:
        generate(Path(name), options.points)
        scan, mesh = (pcfix.read(Path(name) / f"{role}.ply") for role in ("scan", "mesh"))
    start = time.process_time()
    pcfix.evaluate(scan, mesh=mesh)
    whole = time.process_time() - start
    surface, queries = MeshSurface(mesh.points, mesh.triangles()), point_tree(scan.points)
    unsigned, start = nearest(queries, surface.tree), time.process_time()
    surface.deviations(queries, unsigned)
    signs = time.process_time() - start
    print(f"signs: {signs:.2f} of {whole:.2f} s of CPU, which adds {signs / (whole - signs):.0%}")


if __name__ == "__main__":
    main()
