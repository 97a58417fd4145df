"""The figures of docs/completion.md.

    python benchmarks/completion.py DATA accuracy [--scans FOLDER]
    python benchmarks/completion.py DATA disturbed | screen | holes | speed

DATA holds pcn/ and redwood/, each with partial/ and complete/, and also meshes/ and shapes/val/.
`disturbed` and `screen` cast rays with Open3D.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation
from timing import best, command

import pcfix
from pcfix.completion.subject import find_subject
from pcfix.formats import READABLE
from pcfix.geometry.sampling import uniform
from pcfix.models.screen import Sight

FIGURES = {"cd_l1": 1e3, "cd_l2": 1e4, "fscore": 1}


def scores(points, truth):
    metrics = pcfix.evaluate(points, reference=truth).metrics
    return [metrics[name] * scale for name, scale in FIGURES.items()]


def completed_in_any_pose(points, rng, **options):
    """Turned, scaled and moved at random for the completion, and brought back."""
    turn, scale, shift = Rotation.random(random_state=rng), 10 ** rng.uniform(-2, 3), rng.normal(size=3) * 1e4
    result = pcfix.complete(turn.apply(points) * scale + shift, **options)
    return turn.inv().apply((result.points - shift) / scale), result


def accuracy(arguments, rng):
    for name in "pcn", "redwood":
        rows, refused, floors = {"input": [], "default": [], "--shape-only": []}, 0, 0
        for path in sorted((arguments.data / name / "partial").rglob("*.ply")):
            truth = pcfix.read(arguments.data / name / "complete" / path.relative_to(arguments.data / name / "partial"))
            points = pcfix.read(path).points
            refused += is_refused(points)
            whole, result = completed_in_any_pose(points, rng, force=True)
            floors += result.floor > 0
            shape, _ = completed_in_any_pose(points, rng, force=True, shape_only=True)
            for row, cloud in zip(rows.values(), (points, whole, shape), strict=True):
                row.append(scores(cloud, truth))
        print(f"{name}: {refused} refused, {floors} given a floor; CD-L1 x 1e3, CD-L2 x 1e4, F-score")
        for label, row in rows.items():
            print(f"  {label:13}", np.mean(row, axis=0).round(3))
    for path in sorted(arguments.scans.iterdir()) if arguments.scans else ():
        if path.suffix in READABLE - {".tsv"}:
            print(path.name, "refused" if is_refused(pcfix.read(path)) else "NOT refused")


def subject_of(cloud):
    cloud = cloud if isinstance(cloud, pcfix.Cloud) else pcfix.Cloud(cloud)
    try:
        return find_subject(cloud, pcfix.Completer(device="cpu").screen, None, force=False, keep_floor=False)
    except pcfix.PcfixError:
        return None


def is_refused(cloud):
    return subject_of(cloud) is None


def disturbed(arguments, rng):
    from simulation import objects, scans

    paths, rows = sorted((arguments.data / "shapes/val").rglob("*.ply")), {}
    for number, path in enumerate(paths[2 :: len(paths) // arguments.cases]):
        soup = objects.standing(objects.load(path), 1, rng)
        points = rng.permutation(scans.view(soup, rng, 240))[: (2048, 8192)[number % 2]]
        floor, truth = scans.sample(scans.floor_under(soup, rng), len(points), rng), scans.sample(soup, 16384, rng)
        for label, extra in {"clean": floor[:0], "1% strays": scans.strays_around(points, rng), "floor": floor}.items():
            whole, _ = completed_in_any_pose(np.concatenate([extra, points]), rng, force=True)
            rows.setdefault(label, []).append(scores(whole[len(extra) :], truth)[0])
        rows.setdefault("another pose", []).append(scores(completed_in_any_pose(points, rng, force=True)[0], truth)[0])
    for label, row in rows.items():
        change = np.array(row) / rows["clean"] - 1
        print(f"{label:13} CD-L1 x 1e3 {np.mean(row):.2f}; change: median {np.median(change):+.1%},", end=" ")
        print(f"worst {change.max():+.1%}, over 15% in {np.count_nonzero(change > 0.15)} of {len(row)}")


def screen(arguments, rng):
    from simulation import objects, scans

    things = objects.Objects.under(arguments.data / "meshes", arguments.data / "shapes/val")
    for sight in Sight:
        subjects = []
        while len(subjects) < arguments.cases * (4 if sight is Sight.OBJECT else 1):
            points, marks = scans.scan_of(sight, things, rng)
            if len(points) > 2000:
                fewest = 500 if sight is Sight.OBJECT else 10_000
                subjects.append(subject_of(scans.as_delivered(points, marks, rng, fewest)[0]))
        floors = sum(bool(subject and subject.floor) for subject in subjects)
        print(f"{sight.name:10} of {len(subjects)}: {subjects.count(None)} refused, {floors} given a floor")


def holes(arguments, rng):
    paths, gains, rows = sorted((arguments.data / "meshes").rglob("*.off")), [], []
    for number in rng.permutation(len(paths))[: arguments.cases]:
        mesh = pcfix.read(paths[number])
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
        folder, directions = Path(name), rng.normal(size=(1_000_000, 3))
        directions[:, 2] = np.abs(directions[:, 2])
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        pcfix.write(folder / "million.ply", (directions * [1, 0.7, 0.5] * (1 + 0.1 * np.sin(5 * directions[:, :1]))))
        files = sorted((arguments.data / "pcn/partial").rglob("*.ply"))
        sources = {"one": files[0], "all": arguments.data / "pcn/partial", "million": folder / "million.ply"}
        line = [sys.executable, "-m", "pcfix", "complete", "-o", f"{folder}/out/", "--quiet"]
        one, whole, million = best({name: command(*line, path) for name, path in sources.items()}, 3).values()
        print(
            f"one file {one:.2f} s; {len(files)} files {whole:.2f} s, or {(whole - one) / (len(files) - 1):.3f} s",
            end=" ",
        )
        print(f"for each further one; a million points {million:.2f} s")


def main():
    parts = {part.__name__: part for part in (accuracy, disturbed, screen, holes, speed)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--scans", type=Path, help="a folder of real scenes, which should all be refused")
    parser.add_argument("--cases", type=int, default=40)
    arguments = parser.parse_args()
    for part in arguments.parts:
        parts[part](arguments, np.random.default_rng(2024))


if __name__ == "__main__":
    main()
