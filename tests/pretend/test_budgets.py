"""Each job on a pretend card: its result, and how often it launches, waits and allocates. `-s` prints the counts."""

from importlib.util import find_spec

import numpy as np
import pytest
import torch
from pretend.cuda import CARD, FLOAT32_CARD, PLAIN_CARD
from safetensors.torch import load_file
from scipy.spatial import KDTree
from shapes import cube, rms
from training.toy_recipe import ToyRecipe, register
from training.training_data import box, save

import pcfix
from pcfix.batch.denoise import DenoiseJob
from pcfix.denoising import DenoisingOptions
from pcfix.kernels.backends import Backend, backend_of
from pcfix.kernels.devices import BYTES_A_POINT
from pcfix.training.distributed import ProcessGroup
from pcfix.training.folder import RunFolder
from pcfix.training.loop import Trainer, train
from pcfix.training.plan import new_settings

SHAPE = cube(3000)


def require(card):
    if card != PLAIN_CARD and not find_spec("triton"):
        pytest.skip("needs Triton")
    assert backend_of(card) is (Backend.PLAIN if card == PLAIN_CARD else Backend.TRITON)


def check(cards, launches, waits, memory):
    print(f"\n{cards.launches.total()} launches, {cards.waits.total()} waits, {cards.peak:,} bytes")
    assert 0 < cards.launches.total() < launches, cards.launches
    assert cards.waits.total() <= waits, cards.waits
    assert 0 < cards.peak < memory


@pytest.mark.parametrize(
    ("card", "fast", "launches", "waits"),
    [(CARD, False, 2600, 0), (CARD, True, 1900, 0), (FLOAT32_CARD, False, 2600, 0), (PLAIN_CARD, False, 6500, 100)],
    ids=["default", "fast", "float32", "without Triton"],
)
def test_denoise(cards, card, fast, launches, waits):
    require(card)
    noisy, denoiser = SHAPE.noisy(0.7), pcfix.Denoiser(fast=fast, device=str(card))
    cards.reset()
    (result,) = denoiser.denoise_all([noisy])
    check(cards, launches, waits, 1.1 * len(noisy) * BYTES_A_POINT[backend_of(card)])
    on_cpu = pcfix.denoise(noisy, fast=fast, device="cpu")
    assert SHAPE.left(result.points, noisy) == pytest.approx(SHAPE.left(on_cpu.points, noisy), rel=0.05)


@pytest.mark.parametrize(
    ("card", "launches", "waits"), [(CARD, 750, 3), (PLAIN_CARD, 850, 8)], ids=["default", "without Triton"]
)
def test_complete(cards, card, launches, waits):
    require(card)
    half = SHAPE.points[SHAPE.points.max(1) == 1]
    options = {"shape_only": True, "keep_floor": True}
    completer = pcfix.Completer(device=str(card), **options)
    cards.reset()
    (result,) = completer.complete_all([half])
    check(cards, launches, waits, 30e6)
    here, on_cpu = (
        rms(SHAPE.distance(whole.points)) + rms(KDTree(whole.points).query(SHAPE.points)[0])
        for whole in (result, pcfix.complete(half, device="cpu", **options))
    )
    assert here == pytest.approx(on_cpu, rel=0.1)


def test_only_a_card_leaves_the_cores_free_for_files(cards, monkeypatch):
    monkeypatch.setattr("pcfix.batch.denoise.thread_count", lambda: 2)
    jobs = [DenoiseJob(DenoisingOptions(device=device)) for device in (str(PLAIN_CARD), "cpu")]
    assert [job.leaves_cores_free for job in jobs] == [True, False]


PATCHES = {"task": "denoise", "patch": 256, "generated": 0}
STEPS = {  # settings, launches, bytes
    "ascent": (PATCHES, 4000, 55e6),
    "light": (PATCHES | {"arch": "light", "hard_cases": 0.5}, 4000, 10e6),
    "score": (PATCHES | {"arch": "score"}, 800, 16e6),
    "unfold": ({"task": "complete", "up": "z"}, 2400, 160e6),
    "2pn-tree": ({"task": "complete", "arch": "2pn-tree", "up": "z"}, 600, 60e6),
    "surface": ({"task": "surface"}, 1900, 100e6),
}


@pytest.mark.parametrize("name", STEPS)
def test_a_training_step_never_waits(cards, tmp_path, monkeypatch, name):
    require(CARD)
    monkeypatch.setattr("pcfix.training.denoise.base.HELD_OUT_PATCHES", 1)
    monkeypatch.setattr("pcfix.training.denoise.patches.PAPER_COUNTS", (500,))
    monkeypatch.setattr("pcfix.training.complete.base.HELD_OUT_PAIRS", {"cuda": 1})
    monkeypatch.setattr("pcfix.training.surface.recipe.HELD_OUT_SCENES", 1)
    given, launches, memory = STEPS[name]
    shapes = {"val/a.off": box(), "gt/b.off": box(1, 2, 3), "partial/b.ply": SHAPE.points[:99], "c.off": box(1, 1, 2)}
    data = save(tmp_path, shapes if given["task"] == "complete" else {"a.off": box(), "b.off": box(1, 2, 3)})
    settings = new_settings(given | {"data": [data], "batch": 2}, CARD)
    trainer = Trainer(settings, RunFolder(tmp_path), ProcessGroup(CARD), resume=False)
    trainer.step(1e-4)
    cards.reset()
    trainer.step(1e-4)
    check(cards, launches, 0, memory)
    assert cards.event_waits == 1 and len(trainer.recent) == 1  # for the losses of the step before
    with torch.no_grad():
        assert np.isfinite(trainer.recipe.validate(trainer.network.eval()))


def test_a_run_stops_at_nan_before_it_saves_and_resumes_exactly(cards, tmp_path, monkeypatch):
    register(monkeypatch.setitem)
    monkeypatch.setattr("pcfix.training.loop.LOG_ROWS", 2)
    monkeypatch.setattr("pcfix.training.folder.plot_losses", lambda *_: None)
    given, draw = (
        {"task": "toy", "data": ["."], "device": str(PLAIN_CARD), "steps": 8, "validations": 2},
        ToyRecipe.draw,
    )
    train(tmp_path / "whole", **given)
    for spoilt in 5, 7:  # read by the next step, and before a checkpoint
        with monkeypatch.context() as patch, pytest.raises(pcfix.PcfixError, match=f"NaN at step {spoilt + 1};"):
            patch.setattr(ToyRecipe, "draw", lambda self, step, rng, at=spoilt: draw(self, step, rng) / (step != at))
            train(tmp_path / "broken", resume=True, **given)
    train(tmp_path / "broken", resume=True, **given)
    whole, broken = (load_file(tmp_path / name / "checkpoint.safetensors") for name in ("whole", "broken"))
    assert all(torch.equal(whole[name], broken[name]) for name in whole)
