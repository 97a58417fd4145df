"""The figures of docs/upsampling.md: 5,000 to 20,000 points on each mesh of a folder, beside midpoint interpolation.

python benchmarks/upsampling.py MESHES
"""

import argparse
import time
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

import pcfix
from pcfix.geometry.extent import Extent
from pcfix.geometry.sampling import poisson_disk

SPARSE, DENSE = 5000, 50_000


def midpoints(points):
    """Three of the midpoints to each point's eight nearest neighbours, at random, with no pair taken twice."""
    pairs = np.stack([np.arange(len(points)).repeat(8), KDTree(points).query(points, 9)[1][:, 1:].ravel()], 1)
    pairs = np.random.default_rng(0).permutation(np.unique(np.sort(pairs, axis=1), axis=0))[: 3 * len(points)]
    return np.concatenate([points, points[pairs].mean(1)])


METHODS = {"midpoints": midpoints, "pcfix": lambda points: pcfix.upsample(points).points}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("meshes", type=Path)
    rng, rows = np.random.default_rng(0), {name: [] for name in METHODS}
    for path in sorted(parser.parse_args().meshes.glob("*.off")):
        mesh = pcfix.read(path)
        sparse, dense = (poisson_disk(mesh.points, mesh.triangles(), count, rng)[0] for count in (SPARSE, DENSE))
        before = pcfix.evaluate(sparse, reference=dense).metrics["cd"]
        for name, method in METHODS.items():
            start = time.perf_counter()
            points = method(sparse)
            seconds = time.perf_counter() - start
            off = pcfix.evaluate(points[SPARSE:], mesh=mesh).metrics["to_mesh_rms"] / Extent.of(mesh.points).radius
            rows[name].append([off**2, pcfix.evaluate(points, reference=dense).metrics["cd"], before, seconds])
    for name, row in rows.items():
        off, after, before, _ = np.mean(row, axis=0) * 1e4
        print(f"{name:10} new points to mesh x 1e4 {off:.3f}; CD x 1e4 {before:.3f} -> {after:.3f}", end=" ")
        print(f"({after / before - 1:+.0%}); median {np.median(row, axis=0)[3]:.3f} s")


if __name__ == "__main__":
    main()
