"""A run's folder and a surface model as 0.2.0 wrote them. Every tensor was then filled with 2**-10, to pack small."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from shapes import sphere

import pcfix
from pcfix.models.weights import read_network
from pcfix.training.loop import train


@pytest.fixture
def run(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("version-1.zip"), tmp_path)
    return tmp_path / "run"


def test_its_weights_open_whole_and_denoise(run):
    models = {"model": run / "model.safetensors", "surface_model": run / "surface.safetensors"}
    for path in models.values():
        assert all((weights == 2**-10).all() for weights in read_network(path).parameters())
    result = pcfix.denoise(sphere(500).noisy(0.3), **models)
    assert np.isfinite(result.points).all()
    assert np.median(result.outlier_chance) >= 0.249  # equal weights make the four kinds equally likely


def test_it_resumes(run):
    pcfix.write(run.parent / "data/ball.ply", sphere(600).points)
    state = train(run, resume=True, steps=2)
    assert state.step == 2 and [row["step"] for row in state.log] == [0, 1, 2]
