"""Speed and memory of denoising, on generated shapes.

    python benchmarks/denoise_speed.py [--baseline FOLDER] [--cases arrays startup memory folder]

FOLDER holds the untuned implementation of the same network: denoise.py, with load() and denoise(), and
weights/denoiser.safetensors. Times are the best of a few runs, taken in turns. `memory` needs a POSIX system.
"""

import argparse
import importlib
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from timing import best, command

import pcfix

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from shapes import cube

PCFIX = [sys.executable, "-m", "pcfix"]


def scan(count: int, seed: int = 0) -> np.ndarray:
    return cube(count, seed).noisy(1).astype(np.float32)


def arrays(baseline: Path | None) -> None:
    ways = {"pcfix": pcfix.denoise, "--fast": partial(pcfix.denoise, fast=True)}
    if baseline:
        sys.path.append(str(baseline))
        untuned = importlib.import_module("denoise")
        ways["baseline"] = partial(untuned.denoise, untuned.load(baseline / "weights" / "denoiser.safetensors"))
    for run in ways.values():
        run(scan(2000))
    for count, repeats in (10_000, 3), (50_000, 3), (500_000, 1):
        seconds = best({name: partial(run, scan(count)) for name, run in ways.items()}, repeats)
        rates = ", ".join(f"{name} {count / value:,.0f}" for name, value in seconds.items())
        ratio = f"; {seconds['baseline'] / seconds['pcfix']:.2f} times the baseline" if baseline else ""
        print(f"{count:,} points, a second: {rates}{ratio}", flush=True)


def startup(folder: Path) -> None:
    pcfix.write(folder / "small.ply", scan(10_000))
    runs = {
        "pcfix --help": command(*PCFIX, "--help"),
        "import torch": command(sys.executable, "-c", "import torch"),
        "a file of 10,000 points": command(*PCFIX, "denoise", folder / "small.ply", "-o", folder / "out.ply"),
    }
    print(", ".join(f"{name} {value:.2f} s" for name, value in best(runs, 5).items()), flush=True)


def memory(folder: Path) -> None:
    pcfix.write(folder / "million.ply", scan(1_000_000))
    child = subprocess.Popen([*PCFIX, "denoise", folder / "million.ply", "-o", folder / "out.ply", "--quiet"])
    usage = os.wait4(child.pid, 0)[2]
    print(f"1,000,000 points: peak {usage.ru_maxrss / (1e9 if sys.platform == 'darwin' else 1e9 / 1024):.2f} GB")


def many_files(folder: Path) -> None:
    pcfix.write(folder / "one.ply", scan(2_000_000))
    for index in range(200):
        pcfix.write(folder / "many" / f"{index}.ply", scan(10_000, index))
    runs = {name: command(*PCFIX, "denoise", folder / name, "-o", folder / "out") for name in ("one.ply", "many")}
    one, many = best(runs, 1).values()
    print(f"one file of 2,000,000: {one:.1f} s; 200 of 10,000: {many:.1f} s, {one / many:.0%} of its speed")


def main() -> None:
    on_files = {"startup": startup, "memory": memory, "folder": many_files}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baseline", type=Path)
    parser.add_argument("--cases", nargs="+", choices=["arrays", *on_files], default=[*on_files, "arrays"])
    given = parser.parse_args()
    for case in sorted(given.cases, key="arrays".__eq__):  # last, or a child would inherit its peak memory
        with tempfile.TemporaryDirectory() as folder:
            arrays(given.baseline) if case == "arrays" else on_files[case](Path(folder))


if __name__ == "__main__":
    main()
