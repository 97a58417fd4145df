"""Start-up, memory and folder runs of `pcfix denoise`, on generated cubes.

    python benchmarks/denoise_speed.py [--cases startup memory folder]

Times are the best of a few runs, taken in turns. `memory` needs a POSIX system.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from timing import best, command

import pcfix

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from shapes import cube

PCFIX = [sys.executable, "-m", "pcfix"]


def scan(count: int, seed: int = 0) -> np.ndarray:
    return cube(count, seed).noisy(1).astype(np.float32)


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
    cases = {"startup": startup, "memory": memory, "folder": many_files}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=cases, default=list(cases))
    for case in parser.parse_args().cases:
        with tempfile.TemporaryDirectory() as folder:
            cases[case](Path(folder))


if __name__ == "__main__":
    main()
