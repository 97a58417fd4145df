"""Trains the screen that tells objects, objects on a floor and scenes apart, on generated scans alone.

    python benchmarks/train_screen.py MESHES SHAPES WORK -o screen.safetensors

MESHES is a folder of meshes, and SHAPES one of whole clouds of 4,096 points. The examples are kept in the folder WORK,
a file for each 500, so that a run can be taken up again. The first file is held out.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from simulation import scans
from simulation.objects import Objects

from pcfix.completion.body import Body
from pcfix.completion.support import find_support
from pcfix.completion.traits import traits
from pcfix.geometry.distinct import distinct
from pcfix.models.screen import PROBES, Screen, Sight
from pcfix.models.weights import save_network

SHARES = {Sight.OBJECT: 0.42, Sight.SUPPORTED: 0.2, Sight.GROUP: 0.07, Sight.ROOM: 0.13, Sight.OUTDOORS: 0.18}
RARE_KINDS = {
    "profiles": ({Sight.ROOM: 0.1, Sight.OUTDOORS: 0.9}, scans.profile_of, 150),
    "tables": ({Sight.OBJECT: 0.7, Sight.SUPPORTED: 0.3}, scans.table_or_floor, 900),
}
EXAMPLES_IN_FILE, BATCH, PROBES_IN_STEP = 500, 64, 64


def examples(objects, rng, shares, scan_of):
    """A generated scan's traits and sight. For an object on a floor, also those of what is left above it."""
    sight = Sight(rng.choice(list(shares), p=list(shares.values())))
    points, on_floor = scan_of(sight, objects, rng)
    if len(points) < 200:
        return
    points, on_floor = scans.as_delivered(points, on_floor, rng, 200 if sight is Sight.OBJECT else 2000)
    rows = distinct(points)[0]
    rows = rng.permutation(rows)[: rng.choice([8000, 8000, 30_000])]
    points, on_floor = points[rows], on_floor[rows]
    if len(points) < 100:
        return
    body = Body.of(points)
    support = find_support(body)
    if sight is Sight.SUPPORTED:
        if support is None:
            return
        clear = support.height(body.pose.enter(points)) > support.thickness
        if not on_floor.any() or clear[on_floor].mean() > 0.1 or clear.sum() < 100:
            return
        if rng.random() < 0.3:
            rest = Body.of(points[clear])
            yield traits(rest, find_support(rest)), Sight.OBJECT
    yield traits(body, support), sight


def make_file(path, objects, seed, shares=SHARES, scan_of=scans.scan_of, count=EXAMPLES_IN_FILE):
    rng, found = np.random.default_rng(seed), []
    while len(found) < count:
        found += examples(objects, rng, shares, scan_of)
    np.savez(path, traits=np.array([row[0] for row in found], np.float16), sights=[row[1] for row in found])


def load(paths):
    packs = [np.load(path) for path in paths]
    return (torch.from_numpy(np.concatenate([pack[name] for pack in packs])) for name in ("traits", "sights"))


def train(inputs, sights, steps):
    torch.manual_seed(0)
    screen, some = Screen(), inputs[:, :16].float().flatten(0, 1)
    screen.usual, screen.spread = some.mean(0), some.std(0)
    optimiser = torch.optim.AdamW(screen.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=steps)
    for _ in range(steps):
        chosen = torch.randint(len(inputs), (BATCH,))
        batch = inputs[chosen[:, None], torch.randint(PROBES, (BATCH, PROBES_IN_STEP))].float()
        batch += 0.2 * screen.spread * torch.randn(BATCH, 1, len(screen.spread))  # real scans differ from these
        optimiser.zero_grad()
        F.cross_entropy(screen(batch), sights[chosen]).backward()
        optimiser.step()
        schedule.step()
    return screen


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in "meshes", "shapes", "work":
        parser.add_argument(name, type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--files", type=int, default=18)
    parser.add_argument("--steps", type=int, default=6000)
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    objects = Objects.under(arguments.meshes, arguments.shapes)
    paths = [arguments.work / f"{seed}.npz" for seed in range(arguments.files)]
    for seed, path in enumerate(paths):
        if not path.exists():
            make_file(path, objects, seed)
    for name, kind in RARE_KINDS.items():
        paths.append(arguments.work / f"{name}.npz")
        if not paths[-1].exists():
            make_file(paths[-1], objects, len(paths) - 1, *kind)
    screen = train(*load(paths[1:]), arguments.steps)
    save_network(screen, arguments.output)
    inputs, sights = load(paths[:1])
    answers = screen(inputs.float()).argmax(1)
    for sight in Sight:
        print(f"{sight.name:10} taken for", answers[sights == sight].bincount(minlength=len(Sight)).tolist())


if __name__ == "__main__":
    main()
