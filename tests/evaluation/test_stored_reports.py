"""report-version-1.json is what pcfix 0.2.0 wrote for this run. Its keys must keep their meaning."""

import json
from pathlib import Path

import numpy as np
import pytest
from evaluation.scenes import SQUARE, lay_out, sheet

COMMAND = "eval results --mesh truth --reference clean.ply --input noisy.ply --report report.json"


def lay_out_results(folder):
    waves = 0.01 * np.sin(np.arange(441.0) ** 2)
    with_nan = np.vstack([sheet(waves), [np.nan] * 3])
    lay_out(folder / "results", {"cars/a.ply": with_nan, "lonely.ply": sheet()})
    lay_out(folder / "truth", {"cars/a.off": SQUARE, "spare.off": SQUARE})


def assert_holds(new, old):
    if isinstance(old, dict):
        for key in old.keys() - {"pcfix"}:
            assert_holds(new[key], old[key])
    elif isinstance(old, list):
        for pair in zip(new, old, strict=True):
            assert_holds(*pair)
    elif isinstance(old, str):
        assert new.replace("\\", "/") == old
    else:
        assert new == (old and pytest.approx(old, rel=1e-9))


def test_the_keys_of_version_1_keep_their_values(run, tmp_path):
    lay_out_results(tmp_path)
    assert run(*COMMAND.split())[0] == 1
    stored = json.loads(Path(__file__).with_name("report-version-1.json").read_text())
    assert_holds(json.loads(Path("report.json").read_text()), stored)
