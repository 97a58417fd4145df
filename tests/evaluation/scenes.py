"""A unit square, and clouds at known distances from it."""

import sys

import numpy as np

from pcfix import Cloud, write
from pcfix.cli import main

SQUARE = Cloud(np.array([[0.0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]]), faces=np.array([[0, 1, 2, 3]]))


def sheet(height=0.0, side=21):
    """A grid over the square."""
    x, y = np.meshgrid(*[np.linspace(0, 1, side)] * 2)
    return np.column_stack([x.ravel(), y.ravel(), np.zeros(side**2) + height])


def lay_out(folder, files):
    for name, cloud in files.items():
        write(folder / name, cloud)


def command(monkeypatch, capsys, *arguments):
    """Exit code, standard output, and the lines of standard error."""
    monkeypatch.setattr(sys, "argv", ["pcfix", *map(str, arguments)])
    monkeypatch.setattr("signal.signal", lambda *_: None)
    try:
        main()
    except SystemExit as stop:
        out, err = capsys.readouterr()
        return stop.code, out, [line for line in err.splitlines() if not line.startswith("compiling")]
    raise AssertionError("the command did not exit")
