"""Times `pcfix convert` beside `pdal translate`, start-up included: LAZ to binary PLY, and text to LAZ.

    python benchmarks/convert.py [--points N] [--repeats R] [--pdal PATH]

The cloud is generated rolling ground at survey coordinates, with intensity and colours. Both sides write every field.
Each time is the best of --repeats runs, taken in turns. CPU seconds are the mean.
"""

import argparse
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from timing import best, command

import pcfix


def make_cloud(count: int) -> pcfix.Cloud:
    random = np.random.default_rng(0)
    east, north = np.divmod(np.arange(count), 2000) * np.array([[0.1], [0.1]]) + random.normal(0, 0.02, (2, count))
    points = np.column_stack([east + 500_000, north + 5_400_000, 300 + np.sin(east / 9) * np.cos(north / 7)])
    fields = {name: random.integers(0, 256, count, np.uint8) for name in ("intensity", "red", "green", "blue")}
    return pcfix.Cloud(points.round(3), fields)


def compare(source: Path, target: Path, pdal: list[str], repeats: int) -> None:
    lines = {
        "pcfix": [sys.executable, "-m", "pcfix", "convert", source, "-o", target],
        "PDAL": [*pdal[:2], source, target, *pdal[2:]],
    }
    cpu = Counter[str]()

    def run(name: str) -> None:
        before = sum(os.times()[2:4])
        command(*lines[name])()
        cpu[name] += (sum(os.times()[2:4]) - before) / repeats

    wall = best({name: lambda name=name: run(name) for name in lines}, repeats, lambda: target.unlink(missing_ok=True))
    times = "   ".join(f"{name} {wall[name]:.2f} s ({cpu[name]:.2f} s CPU)" for name in lines)
    ratios = f"{wall['PDAL'] / wall['pcfix']:.1f}x ({cpu['PDAL'] / cpu['pcfix']:.1f}x by CPU)"
    print(f"{source.suffix} to {target.suffix}   {times}   {ratios}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--points", type=int, default=5_000_000)
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--pdal", default="pdal")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, cloud, translate = Path(name), make_cloud(options.points), [options.pdal, "translate"]
        for extension in ".laz", ".csv":
            pcfix.write(folder / f"in{extension}", cloud)
        compare(
            folder / "in.laz",
            folder / "out.ply",
            [*translate, "--writers.ply.storage_mode=little endian"],
            options.repeats,
        )
        millimetres = [
            f"--writers.las.{option}_{axis}={value}"
            for axis in "xyz"
            for option, value in (("scale", 0.001), ("offset", "auto"))
        ]
        compare(folder / "in.csv", folder / "out.laz", [*translate, *millimetres], options.repeats)


if __name__ == "__main__":
    main()
