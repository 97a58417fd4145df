"""CD and P2M of `pcfix.denoise` on the PU-Net test set, x 1e4, as means over its shapes.

    python benchmarks/denoise_accuracy.py FOLDER [--ways default fast MODEL ...] [--sets 10000_1 50000_3 ...]

FOLDER holds meshes/NAME.off, clean_COUNT/NAME.ply and noisy_COUNT_PERCENT/NAME.ply. `training.py validation` writes
such a folder of generated shapes, for choosing among models.
"""

import argparse
from pathlib import Path

import numpy as np
from unguarded import unguarded

import pcfix

SETS = [f"{count}_{level}" for count in (10000, 50000) for level in "123"]
SURVEY_ORIGIN = np.array([500_000, 5_400_000, 100])
WAYS = {
    "input": lambda points: points,
    "default": lambda points: pcfix.denoise(points).points,
    "fast": lambda points: pcfix.denoise(points, fast=True).points,
    "unguarded": unguarded,
    "tiles": lambda points: pcfix.Denoiser(batch_points=20_000).denoise_all([points])[0].points,
    "millimetres": lambda points: pcfix.denoise(points * 1000).points / 1000,
    "survey": lambda points: pcfix.denoise(points + SURVEY_ORIGIN).points - SURVEY_ORIGIN,
}


def score(noisy: Path, denoised: np.ndarray) -> tuple[float, float]:
    mesh = pcfix.read(noisy.parents[1] / "meshes" / f"{noisy.stem}.off")
    clean = pcfix.read(noisy.parents[1] / f"clean_{noisy.parent.name.split('_')[1]}" / noisy.name)
    metrics = pcfix.evaluate(denoised, mesh=mesh, reference=clean, samples=1).metrics  # neither needs samples
    return metrics["cd"] * 1e4, metrics["p2m"] * 1e4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--ways", nargs="+", default=["default", "fast", "unguarded"], help=f"{list(WAYS)}, or models")
    parser.add_argument("--sets", nargs="+", default=SETS)
    given = parser.parse_args()
    print("| |", " | ".join(given.sets), "|")
    for way in given.ways:
        print(f"| {way} |", end="")
        denoise = WAYS.get(way, lambda points, model=way: pcfix.denoise(points, model=model).points)
        for name in given.sets:
            files = sorted((given.folder / f"noisy_{name}").glob("*.ply"))
            cd, p2m = np.mean([score(file, denoise(pcfix.read(file).points)) for file in files], axis=0)
            print(f" {cd:.3f} / {p2m:.3f} |", end="", flush=True)
        print()


if __name__ == "__main__":
    main()
