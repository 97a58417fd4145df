import json
from pathlib import Path

import numpy as np
from formats.samples import FILES, saved
from typer.testing import CliRunner

from pcfix import Cloud, write
from pcfix.cli import app


def test_json(tmp_path):
    points = np.array([[0, 0, 0], [-0.0, 0, 0], [2, 0, 0], [2, 2, 0], [np.nan, 0, 0], [2, 2, 9]])
    write(tmp_path / "a.ply", Cloud(points, {"label": np.arange(6, dtype="u1")}, np.array([[0, 2, 3]])))
    result = CliRunner().invoke(app, ["info", "--json", str(tmp_path / "a.ply")])
    assert json.loads(result.stdout) == {
        "format_version": 1,
        "file": str(tmp_path / "a.ply"),
        "format": "PLY, binary little endian",
        "points": 6,
        "nan_points": 1,
        "unmeasured_points": 3,
        "duplicate_points": 1,
        "faces": 1,
        "grid": None,
        "min": [0, 0, 0],
        "max": [2, 2, 9],
        "spacing": 2,
        "crs": None,
        "in_degrees": False,
        "fields": {"label": "uint8"},
    }


def test_a_bad_file_does_not_stop_the_others(tmp_path):
    files = [saved(tmp_path, "bad.ply", "nonsense"), saved(tmp_path, "holes.xyz", "nan nan nan\n")]
    files += [saved(tmp_path, name, content) for name, content in FILES.items()]
    result = CliRunner().invoke(app, ["info", *map(str, files)])
    assert result.exit_code == 1
    assert result.stderr == f"error: {files[0]}: not a PLY file: its first line is not 'ply'\n"
    assert [line for line in result.stdout.splitlines() if line[0] != " "] == [str(path) for path in files[1:]]
    assert "6, organised as 3 x 2" in result.stdout


def test_a_ptx_is_as_wide_as_it_has_columns_and_its_size_is_shown(command):
    rows = "".join(f"{column} {row / 2} 1 0.5\n" for column in range(3) for row in range(2))
    Path("a.ptx").write_text("3\n2\n0 0 0\n1 0 0\n0 1 0\n0 0 1\n1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1\n" + rows)
    shown = " ".join(command("info a.ptx").out.decode().split())
    assert "organised as 3 x 2" in shown and "size 2 x 0.5 x 0" in shown
