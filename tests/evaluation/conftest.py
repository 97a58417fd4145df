from functools import partial

import pytest
from evaluation.scenes import SQUARE, command, lay_out, rough, sheet


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs pcfix in a folder that holds a mesh, its clean cloud, and clouds 0.01 and 0.03 from it."""
    lay_out(tmp_path, {"mesh.off": SQUARE, "clean.ply": sheet(), "result.ply": rough(0.01), "noisy.ply": rough(0.03)})
    monkeypatch.chdir(tmp_path)
    return partial(command, monkeypatch, capsys)
