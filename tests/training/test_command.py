import json
import tomllib

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from training.training_data import box, noisy, save, sphere

import pcfix
from pcfix.models.registry import locate
from pcfix.models.weights import read_network
from pcfix.training.complete import base as completing
from pcfix.training.denoise import base as denoising
from pcfix.training.folder import RunFolder

SMALL = "--steps 2 --batch 2 --device cpu --set validations=1"


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.setattr(denoising, "HELD_OUT_PATCHES", 1)
    monkeypatch.setitem(completing.HELD_OUT_PAIRS, "cpu", 1)
    save(tmp_path / "shapes", {"a.off": box(), "b.obj": box(1, 2, 3), "c.ply": sphere(1000)})
    save(tmp_path / "pairs", {"clean/a.ply": sphere(600), "noisy/a.ply": noisy(sphere(600))})


def saved(tmp_path, run="run"):
    return tomllib.loads((tmp_path / run / "settings.toml").read_text())


def figures(tmp_path, run="run"):
    cells = [line.rpartition(",")[2] for line in (tmp_path / run / "log.csv").read_text().splitlines()[1:]]
    return [float(cell) for cell in cells if cell]


def test_fine_tuning_on_pairs_gives_a_model_that_denoises(command, tmp_path):
    ran = command(f"train denoise pairs -o run --from ascent {SMALL} --set patch=256")
    assert ran.code == 0 and ran.out.strip().endswith(b"model.safetensors")
    assert command("denoise pairs/noisy/a.ply -o out.ply --model run/model.safetensors").code == 0
    assert (np.linalg.norm(pcfix.read("out.ply").points, axis=1) - 1).std() < 0.015


@pytest.mark.parametrize("arguments", ["shapes --arch score", "pairs/noisy --unsupervised"])
def test_the_score_network_learns(command, tmp_path, arguments):
    assert command(f"train denoise {arguments} -o run {SMALL} --steps 25 --set patch=128").code == 0
    assert saved(tmp_path)["arch"] == "score" and figures(tmp_path)[-1] < figures(tmp_path)[0]
    assert command("denoise pairs/noisy/a.ply -o out.ply --model run/model.safetensors").code == 0
    assert np.median(np.abs(pcfix.read("out.ply").points - noisy(sphere(600)))) > 1e-5
    assert command("denoise pairs/noisy/a.ply -o no.ply --model run/model.safetensors --fast").code == 2


@pytest.mark.parametrize(
    "arguments", ["--from unfold --batch 1 --steps 1 --set optimiser=adam", "--arch 2pn-tree --set network.inputs=64"]
)
def test_a_trained_completer_completes(command, tmp_path, arguments):
    assert command(f"train complete shapes -o run --up=-z {SMALL} {arguments}").code == 0
    half = sphere(1000)[sphere(1000)[:, 0] > 0] * 0.3
    pcfix.write("half.ply", half)
    assert command("complete half.ply -o whole.ply --model run/model.safetensors").code == 0
    assert len(pcfix.read("whole.ply")) > len(half)


def test_a_shorter_denoiser_starts_as_the_first_steps_and_takes_the_further_settings(command, tmp_path):
    extras = "network.steps=1 generated=5 hard_cases=0.5 patch=256 optimiser=adam learning_rate=1e-9"
    assert (
        command(f"train denoise shapes -o run --from ascent {SMALL} --set {' --set '.join(extras.split())}").code == 0
    )
    (step,), start = read_network(tmp_path / "run/model.safetensors").steps, read_network(locate("ascent", "denoise"))
    torch.testing.assert_close(step.state_dict(), start.steps[0].state_dict())


def test_a_local_stage_starts_by_changing_nothing_and_then_learns(command, tmp_path):
    line = f"train complete shapes --from unfold {SMALL} --batch 1 --steps 1 --set optimiser=adam"
    assert command(f"{line} -o plain").code == 0
    assert command(f"{line} -o run --set network.local=1").code == 0
    assert figures(tmp_path)[0] == pytest.approx(figures(tmp_path, "plain")[0])
    stored = load_file(tmp_path / "run/checkpoint.safetensors")
    assert next(value for name, value in stored.items() if name.endswith("local.head.weight")).any()
    assert len(pcfix.complete(np.abs(sphere(900)), model="run/model.safetensors").parents)


def test_the_denoiser_trains_and_validates_in_bfloat16(command, monkeypatch):
    monkeypatch.setattr("pcfix.training.recipe.product_dtype", lambda device: torch.bfloat16)
    assert (
        command(f"train denoise shapes -o run {SMALL} --steps 1 --batch 1 --set patch=128 --set optimiser=adam").code
        == 0
    )


def test_saved_settings_repeat_a_run_and_options_win(command, tmp_path):
    assert (
        command(f"train denoise shapes -o run --arch score {SMALL} --set patch=128 --set network.ensemble=1").code == 0
    )
    assert command("train denoise -o again --config run/settings.toml --seed 4 --device cpu -q") == (0, b"", "")
    assert saved(tmp_path, "again") == saved(tmp_path) | {"seed": 4}
    assert figures(tmp_path, "again")[0] == figures(tmp_path)[0]  # the held-out patches do not follow the seed
    assert read_network(tmp_path / "again/model.safetensors").ensemble == 1
    assert "going on from step 2" in command("train denoise -o run --resume --steps 3 --device cpu").err


@pytest.mark.parametrize(
    ("arguments", "dropped"),
    [
        ("denoise shapes --arch score --set patch=128", {"transport": 0.5}),
        ("complete shapes --arch pn-tree --set network.inputs=64", {"generated": 20, "range_scans": 8}),
    ],
)
def test_a_run_with_settings_that_were_dropped_goes_on_without_them(command, tmp_path, arguments, dropped):
    """Its best figure was measured on other held-out data, and must not keep every later model out."""
    assert command(f"train {arguments} -o run {SMALL}").code == 0
    run = RunFolder(tmp_path / "run")
    run.settings.write_text(
        "".join(f"{name} = {value}\n" for name, value in dropped.items()) + run.settings.read_text()
    )
    state = stored_state(run) | {"best": -1}
    state["log"][-1] |= dropped
    save_file(load_file(run.checkpoint), tmp_path / "old", {"checkpoint_version": "1", "state": json.dumps(state)})
    (tmp_path / "old").replace(run.checkpoint)
    ran = command(f"train {arguments.split()[0]} -o run --resume --steps 3 --device cpu")
    assert ran.code == 0 and "going on from step 2" in ran.err
    assert all(ran.err.count(f"{name!r} no longer exists") == 1 and name not in saved(tmp_path) for name in dropped)
    assert stored_state(run)["best"] == pytest.approx(min(figures(tmp_path)), rel=0.01)


def stored_state(run):
    with safe_open(run.checkpoint, "pt") as stored:
        return json.loads(stored.metadata()["state"])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("paint shapes", "no task 'paint'"),
        ("denoise", "name the files"),
        ("denoise --resume", "no checkpoint"),
        ("denoise shapes --arch pn-fc", "choose from ascent, light, score"),
        ("denoise shapes --up z", "'up' does not apply"),
        ("denoise shapes --from ascent --unsupervised", "it does to score"),
        ("denoise shapes --from ascent --arch score", "its architecture is ascent"),
        ("complete shapes --from ascent", "no architecture to complete with"),
        ("denoise shapes --minutes nan", "positive number"),
        ("denoise shapes --set colour=red", "no setting 'colour'"),
        ("denoise shapes --set transport=1", "no setting 'transport'"),
        ("complete shapes --set generated=1", "'generated' does not apply"),
        ("denoise shapes --set batch=many", "of type int"),
        ("denoise shapes --arch score --set network.depth=3", "do not fit score"),
        ("complete shapes --up w", "one of x, y, z"),
    ],
)
def test_wrong_usage_gets_one_line_and_leaves_nothing(command, tmp_path, arguments, cause):
    ran = command(f"train {arguments} -o run -q")
    assert ran.code == 2 and cause in ran.err and ran.err.count("\n") == 1
    assert not (tmp_path / "run").exists()
