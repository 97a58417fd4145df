"""Checks and times pcfix on one device, with generated data alone, and prints the tables for docs/gpu.md.

    python benchmarks/gpu.py [--device NAME] [--small]

It compares each kernel with its plain twin and each result with the CPU's, then times denoising, completion and a
training step. It exits with 1 if a comparison fails. `--small` suits a CPU.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial import KDTree
from timing import best

import pcfix
from pcfix.kernels.backends import Backend, backend_of
from pcfix.kernels.devices import batch_points_for, choose_device, describe, is_out_of_memory, product_dtype
from pcfix.kernels.edge import edge_message, measure_edges
from pcfix.kernels.farthest import farthest_rows
from pcfix.kernels.neighbours import neighbours
from pcfix.kernels.packed import Packed, gather
from pcfix.kernels.plain import edge as plain_edge
from pcfix.kernels.plain import farthest as plain_farthest
from pcfix.kernels.plain import neighbours as plain_neighbours
from pcfix.kernels.plain import planes as plain_planes
from pcfix.kernels.planes import local_planes
from pcfix.simulation.shapes.furniture import table
from pcfix.training.distributed import ProcessGroup
from pcfix.training.folder import RunFolder
from pcfix.training.loop import Trainer
from pcfix.training.plan import new_settings

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from shapes import cube, rms

CPU = torch.device("cpu")
PATCH = 4096  # points in each cloud that the kernels get, as in training
PATIENCE = 30  # seconds. A cloud that would take longer is left out, so that a slow card ends in time too
Row = tuple[str, ...]


class Sizes(NamedTuple):
    patches: int
    compared: int  # points
    denoised: tuple[int, ...]
    completed: tuple[int, ...]  # clouds at once
    training: dict[str, dict[str, int]]  # in place of each task's defaults
    repeats: int


FULL = Sizes(24, 20_000, (50_000, 1_000_000, 10_000_000), (1, 64), {"complete": {}, "denoise": {}}, 3)
SMALL = Sizes(2, 3_000, (5_000,), (2,), {"complete": {"batch": 1}, "denoise": {"batch": 2, "patch": 512}}, 1)


def seconds(run: Callable[[], object], device: torch.device, repeats: int) -> float:
    """The shortest time, with the work that `run` leaves queued on the device."""
    wait = torch.mps.synchronize if device.type == "mps" else partial(getattr(torch, device.type).synchronize, device)
    return best({"run": lambda: (run(), wait())}, repeats, wait)["run"]


def verdict(difference: float, allowed: float) -> Row:
    return f"{difference:.1e}", f"{allowed:.0e}", "yes" if difference <= allowed else "NO"


def kernels(device: torch.device, sizes: Sizes) -> Iterator[Row]:
    """A difference is the norm of the error over that of the twin's answer. Ties may fall either way."""
    torch.manual_seed(0)
    patches = [cube(PATCH, seed).noisy(0.5) for seed in range(sizes.patches)]
    cloud = Packed.of(torch.tensor(np.array([each[KDTree(each).indices] for each in patches])).float().to(device))
    points, rows = cloud.points, neighbours(cloud, cloud, 16)
    lattice = Packed((points * 256).round(), cloud.offsets)  # rounding would send two samplers different ways
    measured = points, points, rows, torch.full_like(points[:, 0], 0.1)
    edges = measure_edges(*measured)
    learnt = own, other, weights = [torch.randn(n, 64).to(device).requires_grad_() for n in (len(rows), len(rows), 9)]
    messages = (
        partial(edge_message, own, other, edges, weights),
        partial(plain_edge.edge_message, own, other, *edges, weights),
    )

    def gradients(message: Callable[[], torch.Tensor]) -> tuple[torch.Tensor, ...]:
        return torch.autograd.grad(message(), learnt, own.detach())

    def flat(answer: torch.Tensor | tuple[torch.Tensor, ...]) -> list[torch.Tensor]:
        return [part.detach().float() for part in (answer if isinstance(answer, tuple) else (answer,))]

    def distances(found: torch.Tensor) -> list[torch.Tensor]:
        return [(gather(points, found) - points[:, None]).norm(dim=-1)]

    cases = {
        "16 nearest neighbours": (
            partial(neighbours, cloud, cloud, 16),
            lambda: plain_neighbours.search(cloud, plain_neighbours.MortonTree(cloud), 16),
            distances,
            1e-5,
        ),
        "512 farthest points": (
            *(partial(sample, lattice, 512) for sample in (farthest_rows, plain_farthest.farthest_rows)),
            flat,
            0,
        ),
        "edge geometry": (
            lambda: measure_edges(*measured)[1],
            partial(plain_edge.edge_geometry, *measured),
            flat,
            1e-5,
        ),
        "local planes": (
            *(partial(fit, edges.geometry) for fit in (local_planes, plain_planes.local_planes)),
            flat,
            1e-3,
        ),
        "edge message": (*messages, flat, 1e-4),
        "edge message and its gradient": (*(partial(gradients, message) for message in messages), flat, 1e-2),
    }
    for name, (kernel, twin, values, allowed) in cases.items():
        pairs = zip(values(kernel()), values(twin()), strict=True)
        difference = np.max([float((ours - theirs).norm() / theirs.norm()) for ours, theirs in pairs])
        times = (f"{1000 * seconds(run, device, sizes.repeats):.2f}" for run in (kernel, twin))
        yield name, *times, *verdict(difference, allowed)


def half_cube(seed: int) -> np.ndarray:
    """The three faces that a scanner beyond one corner sees."""
    points = cube(8000, seed).points
    return points[points.max(1) == 1]


def results(device: torch.device, sizes: Sizes) -> Iterator[Row]:
    """Products are rounded differently on each device, so the error against the truth is what must agree."""
    shape = cube(sizes.compared)
    noisy = shape.noisy(0.7)

    def noise_left(fast: bool, on: torch.device) -> float:
        return shape.left(pcfix.denoise(noisy, fast=fast, device=str(on)).points, noisy)

    def off_the_shape(on: torch.device) -> float:
        whole = pcfix.complete(half_cube(0), shape_only=True, keep_floor=True, device=str(on)).points
        return rms(shape.distance(whole)) + rms(KDTree(whole).query(shape.points)[0])

    cases = {
        "`denoise`: share of the noise left": (partial(noise_left, False), 0.05),
        "`denoise --fast`: the same": (partial(noise_left, True), 0.05),
        "`complete`: RMS distances to and from the shape": (off_the_shape, 0.1),
    }
    for name, (error, allowed) in cases.items():
        here, on_cpu = error(device), error(CPU)
        yield name, f"{here:.4f}", f"{on_cpu:.4f}", *verdict(abs(here / on_cpu - 1), allowed)


def trainer(task: str, device: torch.device, given: dict[str, int], folder: Path) -> Trainer:
    for seed in range(4):
        corners = table(np.random.default_rng(seed)).reshape(-1, 3)
        pcfix.write(folder / f"{seed}.off", pcfix.Cloud(corners, faces=np.arange(len(corners)).reshape(-1, 3)))
    settings = new_settings({"task": task, "data": [str(folder)], **given}, device)
    return Trainer(settings, RunFolder(folder), ProcessGroup(device), resume=False)


def speeds(device: torch.device, sizes: Sizes) -> Iterator[Row]:
    """From arrays to arrays, with the models loaded and the kernels compiled."""

    def measure(run: Callable[[], object], repeats: int) -> tuple[float, Row]:
        if on_card := device.type == "cuda":
            torch.cuda.reset_peak_memory_stats(device)
        taken = seconds(run, device, repeats)
        return taken, (f"{taken:.3f}", f"{torch.cuda.max_memory_allocated(device) / 1e9:.2f}" if on_card else "")

    for name, fast in ("`denoise`", False), ("`denoise --fast`", True):
        denoiser, seconds_a_point = pcfix.Denoiser(fast=fast, device=str(device)), 0.0
        for count in sizes.denoised:
            cells: Row = (f"over {PATIENCE}; not run", "")
            if (expected := count * seconds_a_point) < PATIENCE:
                run = partial(denoiser.denoise_all, [cube(count).noisy(0.7)])
                taken, cells = measure(run, sizes.repeats if expected < PATIENCE / 10 else 1)
                seconds_a_point = taken / count
            yield name, f"{count:,} points", *cells
    completer = pcfix.Completer(keep_floor=True, device=str(device))

    def complete(clouds: list[np.ndarray]) -> None:
        for result in completer.complete_all(clouds):
            if isinstance(result, pcfix.PcfixError):
                raise result

    complete([half_cube(0)])
    for count in sizes.completed:
        run = partial(complete, [half_cube(seed) for seed in range(count)])
        yield "`complete`", f"{count} x 4,000 points", *measure(run, sizes.repeats if count == 1 else 1)[1]
    for task, given in sizes.training.items():
        with tempfile.TemporaryDirectory() as folder:
            training = trainer(task, device, given, Path(folder))
            try:
                (step := partial(training.step, 1e-4))()
                cells = measure(step, sizes.repeats)[1]
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                cells = "out of memory", ""
            yield f"a step of `train {task}`", f"batch of {training.settings.batch}", *cells


def print_table(heads: Row, rows: Iterator[Row]) -> bool:
    """Returns whether no row failed."""
    print(f"\n| {' | '.join(heads)} |\n|{'---|' * len(heads)}")
    passed = True
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
        passed &= row[-1] != "NO"
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--small", action="store_true")
    given, start = parser.parse_args(), time.perf_counter()
    try:
        device = torch.empty(0, device=choose_device(given.device)).device
    except pcfix.PcfixError as error:
        parser.error(str(error))
    device = torch.device("mps") if device.type == "mps" else device  # pcfix names it without an index
    sizes, backend = SMALL if given.small else FULL, backend_of(device)
    print(f"{describe(device)}, torch {torch.__version__}, {backend.value}, {product_dtype(device)}, ", end="")
    print(f"batches of {batch_points_for(device):,} points")
    agreement = ("difference", "allowed", "agrees")
    passed = [
        not (device.type == "cuda" and find_spec("triton") and backend is Backend.PLAIN),  # a warning said why
        print_table(
            (f"kernel, on {sizes.patches} x {PATCH:,} points", "ms", "twin's ms", *agreement), kernels(device, sizes)
        ),
        print_table(("result", "here", "on the CPU", *agreement), results(device, sizes)),
        print_table(("job", "size", "seconds", "GB on the card"), speeds(device, sizes)),
    ]
    print(f"\n{'All checks passed' if all(passed) else 'A check FAILED'}, in {time.perf_counter() - start:.0f} s.")
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
