"""Measures pcfix and the peers that run here on the PU-Net test set, and writes docs/benchmarks.md with its plot.

    python benchmarks/page.py PUNET [--shapes N]

PUNET holds meshes/NAME.off, clean_COUNT/NAME.ply and noisy_COUNT_PERCENT/NAME.ply. Needs Open3D and matplotlib.
"""

import argparse
import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from denoise_accuracy import SETS, score
from llvmlite.binding import get_host_cpu_name
from smoothers import SMOOTHERS

import pcfix

DOCS = Path(__file__).parents[1] / "docs"
RADII = 0.04 * 1.3 ** np.arange(8)  # in radii of the shape
PUBLISHED = {
    "Luo and Hu 2021": [(2.521, 0.463), (3.686, 1.074), (4.708, 1.942), (0.716, 0.15), (1.288, 0.566), (1.928, 1.041)]
}
Method = Callable[[np.ndarray], tuple[np.ndarray, float]]  # to points and seconds
PAGE = """# Benchmarks

Accuracy against time for denoising. This command writes the page and its plot:

    python benchmarks/page.py PUNET

![Chamfer distance against time, for each method and size](benchmarks.png)

The data is the PU-Net test set (Yu et al. 2018) with Luo and Hu's noisy clouds: Gaussian noise of 1 to 3% of each
shape's radius. Figures are [CD / P2M](evaluation.md) x 1e4, as means over {shapes} shapes; lower is better.

{accuracy}

Seconds a cloud, arrays in and out, on {machine}:

{seconds}

## What is compared

| method | told | learnt from |
|---|---|---|
| pcfix | nothing | 311 meshes, 90 generated shapes and simulated scans, with many kinds of noise; no test shape |
| moving least squares (MLS) | for each column, the radius with the best CD on three test shapes | nothing |
| Luo and Hu, copied from their paper | to run twice at 3% | PU-Net's training shapes and Gaussian noise |

pcfix had more shapes and more kinds of noise to learn from than the published model, so the gap is not that of the
architectures alone; [papers.md](papers.md) has their method on pcfix's meshes. pcfix's recipe and its limits were
revised after trials that were scored on this set; no checkpoint was chosen on it. Open3D fits planes, and PCL
fits quadrics on one core.
"""


def timed(function: Callable[[np.ndarray], np.ndarray], points: np.ndarray) -> tuple[np.ndarray, float]:
    start = time.perf_counter()
    return function(points), time.perf_counter() - start


def measure(method: Method, files: list[Path]) -> np.ndarray:
    """The means of CD, P2M and seconds."""
    results = ((file, *method(pcfix.read(file).points)) for file in files)
    return np.mean([(*score(file, points), seconds) for file, points, seconds in results], axis=0)


def at_best_radius(smooth: Callable[..., tuple[np.ndarray, float]], files: list[Path]) -> Method:
    """The error falls and then rises with the radius, once that is well above the noise."""
    chosen, least, some = RADII[0], np.inf, files[len(files) // 6 :: max(len(files) // 3, 1)][:3]
    for radius in RADII[2.2 * int(files[0].parent.name[-1]) / 100 < RADII]:
        if (error := measure(partial(smooth, radius=radius), some)[0]) > least:
            break
        chosen, least = radius, error
    return partial(smooth, radius=chosen)


def table(rows: dict[str, list[str]]) -> str:
    header = ["", *(name.replace("000_", "K ") + "%" for name in SETS)]
    lines = [header, ["---"] * len(header), *([name, *cells] for name, cells in rows.items())]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def plot(results: dict[str, np.ndarray]) -> None:
    figure, panels = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
    for axes, columns, title in zip(panels, (slice(3), slice(3, 6)), ("10,000 points", "50,000 points"), strict=True):
        for name, rows in results.items():
            error, _, seconds = rows[columns].mean(0)
            axes.scatter(seconds, error, s=60, label=name)
        for name, pairs in PUBLISHED.items():
            axes.axhline(np.mean(pairs[columns], axis=0)[0], color="0.4", ls="--", label=f"{name}, published")
        axes.set(title=title, xlabel="seconds a cloud", ylabel="CD x 1e4, mean of three noise levels")
        axes.margins(0.2)
        axes.set(xlim=(0, None), ylim=(0, None))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(DOCS / "benchmarks.png", dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("punet", type=Path)
    parser.add_argument("--shapes", type=int, default=20)
    given = parser.parse_args()
    sets = [sorted((given.punet / f"noisy_{name}").glob("*.ply"))[: given.shapes] for name in SETS]
    methods: dict[str, Method] = {
        "input": lambda points: (points, 0),
        "pcfix": partial(timed, lambda points: pcfix.denoise(points).points),
        "pcfix --fast": partial(timed, lambda points: pcfix.denoise(points, fast=True).points),
    }
    for method in methods.values():
        measure(method, sets[0][:1])  # loads the models and the kernels
    results = {name: np.array([measure(method, files) for files in sets]) for name, method in methods.items()}
    for name, smooth in SMOOTHERS.items():
        results[name] = np.array([measure(at_best_radius(smooth, files), files) for files in sets])
    scores = results | {f"{name} (published)": pairs for name, pairs in PUBLISHED.items()}
    del results["input"]
    plot(results)
    page = PAGE.format(
        shapes=len(sets[0]),
        machine=f"{os.cpu_count()} cores of a processor that LLVM calls {get_host_cpu_name()}",
        accuracy=table({name: [f"{row[0]:.3f} / {row[1]:.3f}" for row in rows] for name, rows in scores.items()}),
        seconds=table({name: [f"{row[2]:.2f}" for row in rows] for name, rows in results.items()}),
    )
    (DOCS / "benchmarks.md").write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
