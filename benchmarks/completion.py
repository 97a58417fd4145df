"""The figures of docs/completion.md.

    python benchmarks/completion.py DATA accuracy | meshes | disturbed | holes | speed
    python benchmarks/completion.py DATA tabletop | scenes | sized_holes --scans FOLDER
    python benchmarks/completion.py DATA bases

DATA holds pcn/ and redwood/, each with partial/ and complete/, and also meshes/. For `tabletop`, FOLDER holds labelled
frames of the Object Segmentation Database; for `scenes` and `sized_holes`, scans of scenes.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from timing import best, command

import pcfix
from pcfix.formats import READABLE
from pcfix.geometry.sampling import triangle_normals, uniform
from pcfix.simulation.shapes.household import depth_frame, household_things, surface_points, turntable_scan
from pcfix.simulation.shapes.primitives import block, directions, indexed

FIGURES = {"cd_l1": 1e3, "cd_l2": 1e4, "fscore": 1}


def scores(points, truth):
    metrics = pcfix.evaluate(points, reference=truth).metrics
    return [metrics[name] * scale for name, scale in FIGURES.items()]


def completed_in_any_pose(points, rng, **options):
    """The result for the points turned, scaled and moved at random, and a function that brings points back."""
    turn, scale, shift = Rotation.random(random_state=rng), 10 ** rng.uniform(-2, 3), rng.normal(size=3) * 1e4
    result = pcfix.complete(turn.apply(points) * scale + shift, **options)
    return result, lambda moved: turn.inv().apply((moved - shift) / scale)


def pairs(folder):
    for path in sorted((folder / "partial").rglob("*.ply")):
        yield pcfix.read(path).points, pcfix.read(folder / "complete" / path.relative_to(folder / "partial")).points


def clouds_in(folder):
    return (path for path in sorted(folder.iterdir()) if path.suffix in READABLE - {".tsv"})


def accuracy(arguments, rng):
    for name in "pcn", "redwood":
        rows, floors = {"input": [], "default": [], "--shape-only": []}, 0
        for points, truth in pairs(arguments.data / name):
            rows["input"].append(scores(points, truth))
            for label in "default", "--shape-only":
                result, back = completed_in_any_pose(points, rng, shape_only=label != "default")
                rows[label].append(scores(back(result.points), truth))
            floors += result.floor > 0
        print(f"{name}: {floors} given a ground plane; CD-L1 x 1e3, CD-L2 x 1e4, F-score")
        for label, row in rows.items():
            print(f"  {label:13}", np.mean(row, axis=0).round(3))


def is_closed(triangles):
    """Whether each edge is used once in each direction."""
    edges = np.stack([triangles, np.roll(triangles, -1, 1)], 2).reshape(-1, 2).astype(np.int64)
    forward, backward = np.sort(edges @ [1 << 32, 1]), np.sort(edges @ [1, 1 << 32])
    return np.array_equal(forward, backward) and bool(np.diff(forward).all())


def meshes(arguments, rng):
    for name in "pcn", "redwood":
        rows, even, closed = [], [], []
        for points, truth in pairs(arguments.data / name):
            result, back = completed_in_any_pose(points, rng)
            mesh = result.to_mesh()
            rows.append(scores(uniform(back(mesh.points), mesh.triangles(), 100_000, rng)[0], truth))
            closed.append(is_closed(mesh.triangles()))
            points = back(result.points)  # like a mesh's samples, one to a cell weighs each place by its area
            cells = (points * 120 / np.linalg.norm(np.ptp(truth, axis=0))).round() @ [1, 1e4, 1e8]
            even.append(scores(points[np.unique(cells, return_index=True)[1]], truth))
        print(f"{name}: the default output, thinned to an even density, scores", np.mean(even, axis=0).round(3))
        print(f"{name}: {sum(closed)} of {len(closed)} closed; 100,000 samples score", np.mean(rows, axis=0).round(3))


def bases(arguments, rng):
    for name, soup in household_things().items():
        seen, unseen = turntable_scan(soup, 30_000, rng)
        spacing = np.sqrt(triangle_normals(*indexed(soup))[1].sum() / 30_000)
        result, back = completed_in_any_pose(seen + rng.normal(0, 0.2 * spacing, seen.shape), rng)
        covered = np.mean(KDTree(back(result.points)).query(unseen)[0] < 2 * spacing)
        print(
            f"{name:10} {len(unseen) / 30_000:.0%} unseen, of which {covered:.1%} is now within 2 spacings of a point"
        )


def tabletop(arguments, rng):
    """A thing has a back if new points, a fifth as many as its own, lie a centimetre or more behind its pixels."""
    backs, totals = [], np.zeros(3)
    for path in clouds_in(arguments.scans):
        frame = pcfix.read(path)
        result, seen = pcfix.complete(frame), np.isfinite(frame.points).all(1)
        new, points, labels = result.points[result.generated], frame.points[seen], frame.fields["label"][seen] // 10
        slopes = np.linalg.lstsq(points[labels == 0], np.ones(np.sum(labels == 0)))[0]  # of the labelled table
        under = (new @ slopes - 1) / np.linalg.norm(slopes) > 0.005
        apart, pixel = KDTree(points[:, :2] / points[:, 2:]).query(new[:, :2] / new[:, 2:])
        behind = np.where(apart < 1 / 525, new[:, 2] - points[pixel, 2], 0)
        own = [np.sum((behind > 0.01) & (labels[pixel] == k)) / np.sum(labels == k) for k in np.unique(labels)[1:]]
        backs, totals = backs + own, totals + np.array([len(new), under.sum(), np.sum(behind < -0.005)])
        print(f"{path.name}: {len(own)} things as {len(result.solids)} objects; backs {np.round(own, 2)}")
    print(f"{np.sum(np.array(backs) > 0.2)} of {len(backs)} things have a back. Of the new points, by over 5 mm:")
    print(f"{totals[1] / totals[0]:.2%} lie under the table, and {totals[2] / totals[0]:.2%} in space seen to be empty")


def scenes(arguments, rng):
    for path in clouds_in(arguments.scans):
        try:
            print(path.name, f"completed as {len(pcfix.complete(pcfix.read(path)).solids)} object(s)")
        except pcfix.PcfixError as refusal:
            print(path.name, str(refusal).split(",")[0])


def sized_holes(arguments, rng):
    """Cuts holes of 150 points where a scan is flat and even, and times the filling beside `denoise --fast`."""
    warm_up = directions(rng, 5000)
    pcfix.complete(warm_up[warm_up[:, 2] < 0.98], holes=1), pcfix.denoise(warm_up, fast=True)
    for path in clouds_in(arguments.scans):
        points = pcfix.read(path).points
        points = np.unique(points[np.isfinite(points).all(1)], axis=0)
        centres = points[np.random.default_rng(0).integers(len(points), size=500)]
        radii, around = (tree := KDTree(points)).query(centres, 600)
        spreads = np.linalg.svd(points[around] - centres[:, None], compute_uv=False)
        flat = np.flatnonzero((spreads[:, 2] < 0.1 * spreads[:, 1]) & (spreads[:, 1] > 0.85 * spreads[:, 0]))
        apart = [i for i in flat if not np.isin(around[i], around[flat[flat < i]]).any()][:10]
        if not apart:
            print(path.name, "has no flat, even place")
            continue
        radius, cut = radii[apart, 150], around[apart, :150]
        scan, start = np.delete(points, cut.ravel(), 0), time.process_time()
        result = pcfix.complete(scan, holes=3 * radius.max())
        seconds, new = time.process_time() - start, result.points[result.generated]
        counts = np.array([np.sum(np.linalg.norm(new - centres[i], axis=1) < 1.1 * radii[i, 150]) for i in apart])
        print(
            f"{path.name}: {np.sum((counts > 105) & (counts < 210))} of {len(apart)} refilled to 70 to 140%;", end=" "
        )
        print(f"{(len(new) - counts.sum()) / tree.n:.1%} added in its own holes; {seconds:.1f} CPU seconds", end="")
        if arguments.denoise:
            start = time.process_time()
            pcfix.denoise(scan, fast=True)
            print(f", {seconds / (time.process_time() - start):.2f} of denoise --fast", end="")
        print()


def some_meshes(arguments, rng):
    paths = sorted((arguments.data / "meshes").rglob("*.off"))
    return (pcfix.read(paths[number]) for number in rng.permutation(len(paths))[: arguments.cases])


def disturbed(arguments, rng):
    rows = {}
    for mesh in some_meshes(arguments, rng):
        low, high = mesh.points.min(0), mesh.points.max(0)
        soup = (mesh.points[mesh.triangles()] - [*(low + high)[:2] / 2, low[2]]) / (high - low).max()
        eye = np.abs(directions(rng, 1)[0]) * 3
        points = depth_frame(soup, eye, soup.mean((0, 1)), 0.8, 200).reshape(-1, 3)
        points, truth = rng.permutation(points[np.isfinite(points[:, 0])])[:8192], surface_points(soup, 16384, rng)
        strays, floor = rng.uniform(-2, 2, (len(points) // 100, 3)), surface_points(block((2, 2, 0)), len(points), rng)
        for label, extra in {
            "clean": floor[:0],
            "another pose": floor[:0],
            "1% strays": strays,
            "floor": floor,
        }.items():
            result, back = completed_in_any_pose(np.concatenate([extra, points]), rng, force=True)
            rows.setdefault(label, []).append(scores(back(result.points)[len(extra) :], truth)[0])
    for label, row in rows.items():
        change = np.array(row) / rows["clean"] - 1
        print(f"{label:13} CD-L1 x 1e3 {np.mean(row):.2f}; change: median {np.median(change):+.1%},", end=" ")
        print(f"worst {change.max():+.1%}, over 15% in {np.count_nonzero(change > 0.15)} of {len(row)}")


def holes(arguments, rng):
    gains, rows = [], []
    for mesh in some_meshes(arguments, rng):
        points = uniform(mesh.points, mesh.triangles(), 30_000, rng)[0]
        gains.append(len(pcfix.complete(points, force=True).parents) / len(points))
        away = np.linalg.norm(points - points[0], axis=1)
        radius = np.quantile(away, 0.01)
        result = pcfix.complete(points[away > radius], force=True)
        new = result.points[result.generated]
        inside = np.linalg.norm(new - points[0], axis=1) < 1.3 * radius
        off = pcfix.evaluate(new[inside], mesh=mesh, samples=10).metrics["to_mesh_mean"] if inside.any() else np.nan
        rows.append([inside.sum() / 300, off / radius, np.count_nonzero(~inside)])
    filled, off, elsewhere = np.array(rows).T
    print(f"whole shapes that gain under 0.5%: {np.count_nonzero(np.array(gains) < 0.005)} of {len(gains)}")
    print(f"holes refilled to 70 to 140%: {np.count_nonzero((filled > 0.7) & (filled < 1.4))};", end=" ")
    print(f"median distance to the mesh: {np.nanmedian(off):.1%} of the hole's radius;", end=" ")
    print(f"under 30 points added elsewhere: {np.count_nonzero(elsewhere < 30)}")


def speed(arguments, rng):
    with tempfile.TemporaryDirectory() as name:
        folder, dome = Path(name), rng.normal(size=(1_000_000, 3))
        dome[:, 2] = np.abs(dome[:, 2])
        dome /= np.linalg.norm(dome, axis=1, keepdims=True)
        pcfix.write(folder / "million.ply", (dome * [1, 0.7, 0.5] * (1 + 0.1 * np.sin(5 * dome[:, :1]))))
        files = sorted((arguments.data / "pcn/partial").rglob("*.ply"))
        sources = {"one": files[0], "all": arguments.data / "pcn/partial", "million": folder / "million.ply"}
        line = [sys.executable, "-m", "pcfix", "complete", "-o", f"{folder}/out/", "--quiet"]
        one, whole, million = best({name: command(*line, path) for name, path in sources.items()}, 3).values()
        print(
            f"one file {one:.2f} s; {len(files)} files {whole:.2f} s, or {(whole - one) / (len(files) - 1):.3f} s",
            end=" ",
        )
        print(f"for each further one; a million points {million:.2f} s")
    statue = turntable_scan(household_things()["statue"], 125_000, rng)[0][:100_000]
    (seconds,) = best({"mesh": lambda: pcfix.complete(statue).to_mesh()}, 3).values()
    print(f"completing and meshing 100,000 points {seconds:.2f} s")


def main():
    parts = {
        part.__name__: part
        for part in (accuracy, meshes, bases, tabletop, scenes, sized_holes, disturbed, holes, speed)
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--scans", type=Path, help="a folder of real scans")
    parser.add_argument("--denoise", action="store_true", help="time denoise --fast beside sized_holes")
    parser.add_argument("--cases", type=int, default=40)
    arguments = parser.parse_args()
    for part in arguments.parts:
        parts[part](arguments, np.random.default_rng(2024))


if __name__ == "__main__":
    main()
