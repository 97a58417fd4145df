import os
import signal
import sys
from typing import NamedTuple

import pytest

from pcfix.cli import main

os.environ.setdefault("GOMP_SPINCOUNT", "1000")  # as the command does


class Ran(NamedTuple):
    code: int
    out: bytes
    err: str


@pytest.fixture
def command(tmp_path, monkeypatch, capsysbinary):
    """Runs a pcfix command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["pcfix", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsysbinary.readouterr()
        return Ran(stop.value.code, out, err.decode())

    return run


def pytest_runtest_setup(item):
    """pye57 has no wheels for some platforms. Every test that names E57, in a parameter too, needs it."""
    if "e57" in item.name.lower():
        pytest.importorskip("pye57")
