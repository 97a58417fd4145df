import csv
import os
import socket
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file
from training.toy_recipe import ToyRecipe, register

from pcfix.errors import FileError, InterruptError, PcfixError, UsageError
from pcfix.models.weights import read_network
from pcfix.training.loop import train
from pcfix.training.optimiser import orthogonalised


@pytest.fixture(autouse=True)
def toy(monkeypatch):
    register(monkeypatch.setitem)


def run(folder, **given):
    return train(folder, device="cpu", **{"task": "toy", "data": ["."]} | given)


def log_of(folder):
    return list(csv.DictReader((folder / "log.csv").read_text().splitlines()))


def at_step(monkeypatch, when, action):
    draw = ToyRecipe.draw
    monkeypatch.setattr(ToyRecipe, "draw", lambda self, step, rng: action() if step == when else draw(self, step, rng))


def interrupt():
    raise KeyboardInterrupt


@pytest.mark.parametrize("optimiser", ["muon", "adam"])
def test_a_run_learns_and_leaves_its_files(tmp_path, optimiser):
    shares = []
    state = run(tmp_path, optimiser=optimiser, advance=shares.append)
    rows = log_of(tmp_path)
    assert state.best < 0.2 * float(rows[0]["validation"])
    assert [row["step"] for row in rows if row["validation"]] == ["0", "10", "20", "30", "40"]
    assert sum(shares) == pytest.approx(1)
    assert read_network(tmp_path / "model.safetensors").settings == {"width": 32}
    assert tomllib.loads((tmp_path / "settings.toml").read_text())["optimiser"] == optimiser
    assert len(Image.open(tmp_path / "loss.png").getcolors(10**6)) > 3


def test_resuming_gives_the_same_weights_as_never_stopping(tmp_path, monkeypatch):
    run(tmp_path / "whole")
    with monkeypatch.context() as patch, pytest.raises(InterruptError, match="from step 20"):
        at_step(patch, 27, interrupt)
        run(tmp_path / "broken")
    train(tmp_path / "broken", task="toy", resume=True, device="cpu")
    whole, broken = (load_file(tmp_path / name / "checkpoint.safetensors") for name in ("whole", "broken"))
    assert all(torch.equal(whole[name], broken[name]) for name in whole)
    assert [row["loss"] for row in log_of(tmp_path / "broken")] == [row["loss"] for row in log_of(tmp_path / "whole")]


def test_the_best_checkpoint_is_kept_not_the_last(tmp_path, monkeypatch):
    figures, seen = iter([5, 1, 3, float("nan"), 2]), []

    def validate(self, network):
        seen.append(network.layers[0].weight.half().float())
        return next(figures)

    monkeypatch.setattr(ToyRecipe, "validate", validate)
    assert run(tmp_path).best_step == 10
    assert torch.equal(read_network(tmp_path / "model.safetensors").layers[0].weight, seen[1])


def test_nan_stops_the_run_and_spares_the_model(tmp_path, monkeypatch):
    at_step(monkeypatch, 14, lambda: torch.full((4, 32), torch.nan))
    with pytest.raises(PcfixError, match="loss became NaN at step 15"):
        run(tmp_path)
    read_network(tmp_path / "model.safetensors")


def test_minutes_bound_a_run_in_place_of_the_recipes_steps(tmp_path):
    state = run(tmp_path, minutes=0.005, validations=1)
    assert state.seconds >= 0.3
    assert "steps" not in tomllib.loads((tmp_path / "settings.toml").read_text())
    assert log_of(tmp_path)[-1]["validation"]


def test_fine_tuning_starts_from_the_model_and_its_settings(tmp_path):
    first = run(tmp_path / "first", network={"width": 48})
    run(tmp_path / "second", start=str(tmp_path / "first/model.safetensors"), steps=1)
    assert float(log_of(tmp_path / "second")[0]["validation"]) == pytest.approx(first.best, rel=0.02)
    (tmp_path / "first/model.safetensors").unlink()
    assert run(tmp_path / "second", resume=True, steps=3).step == 3


def test_a_run_is_neither_overwritten_nor_changed(tmp_path):
    run(tmp_path, steps=1)
    with pytest.raises(UsageError, match="--resume"):
        run(tmp_path)
    with pytest.raises(UsageError, match="batch = 64"):
        run(tmp_path, resume=True, batch=3)


def test_damaged_and_newer_checkpoints_are_named(tmp_path):
    run(tmp_path, steps=1)
    save_file({}, tmp_path / "checkpoint.safetensors", {"checkpoint_version": "2"})
    with pytest.raises(FileError, match="newer pcfix"):
        run(tmp_path, resume=True)
    (tmp_path / "checkpoint.safetensors").write_bytes(b"half a file")
    with pytest.raises(FileError, match="damaged"):
        run(tmp_path, resume=True)


@pytest.mark.parametrize("shape", [(32, 96), (96, 32)])
def test_muon_brings_singular_values_near_one(shape):
    values = torch.linalg.svdvals(orthogonalised(torch.randn(2, *shape, generator=torch.Generator().manual_seed(0))))
    assert values.min() > 0.6 and values.max() < 1.3


WORKER = """
import operator, os, sys
from safetensors.torch import save_file
from training.toy_recipe import ToyRecipe, register
from pcfix.training.loop import train

register(operator.setitem)
losses, kept = ToyRecipe.losses, {}
def spy(self, network, batch):
    kept.update(network.state_dict(), **({"batch": batch} if network.training else {}))
    return losses(self, network, batch)
ToyRecipe.losses = spy
train(sys.argv[1], task="toy", data=["."], minutes=0.01, device="cpu")
save_file(kept, f"{sys.argv[1]}/{os.environ['RANK']}.safetensors")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="names the loopback interface")
def test_two_processes_see_different_batches_and_end_with_the_same_weights(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (tmp_path / "worker.py").write_text(WORKER)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    where = ["--master-addr=127.0.0.1", f"--master-port={port}", "--local-addr=127.0.0.1"]
    path = os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])
    env = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "PYTHONPATH": path}
    subprocess.run([*torchrun, *where, tmp_path / "worker.py", tmp_path / "run"], env=env, check=True, timeout=180)
    first, second = (load_file(tmp_path / f"run/{rank}.safetensors") for rank in (0, 1))
    assert not torch.equal(first.pop("batch"), second.pop("batch"))
    assert all(torch.equal(first[name], second[name]) for name in first)
    assert log_of(tmp_path / "run")[-1]["validation"]
