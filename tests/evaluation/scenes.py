"""A unit square and a box, and clouds at known distances from them."""

import sys

import numpy as np

from pcfix import Cloud, write
from pcfix.cli import main
from pcfix.geometry.sampling import uniform

SQUARE = Cloud(np.array([[0.0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]]), faces=np.array([[0, 1, 2, 3]]))


def sheet(height=0.0, side=21):
    """A grid over the square."""
    x, y = np.meshgrid(*[np.linspace(0, 1, side)] * 2)
    return np.column_stack([x.ravel(), y.ravel(), np.zeros(side**2) + height])


def rough(height, side=21):
    """The grid with its points above and below the square in turn, which no rigid motion mends."""
    return sheet(height * (-1) ** np.arange(side**2), side)


def box(size=(1, 1, 1), low=(0, 0, 0)):
    """The vertices and the outward triangles of a box."""
    quads = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])
    return np.indices((2, 2, 2)).reshape(3, -1).T * np.array(size, float) + low, quads[:, [0, 1, 2, 0, 2, 3]].reshape(
        -1, 3
    )


def from_box(points, size=(1, 1, 1)):
    """The exact signed distance from that box."""
    beyond = np.abs(points - np.array(size) / 2) - np.array(size) / 2
    return np.linalg.norm(np.maximum(beyond, 0), axis=1) + np.minimum(beyond.max(axis=1), 0)


def joined(*meshes):
    starts = np.cumsum([0, *(len(vertices) for vertices, _ in meshes)])
    return np.concatenate([v for v, _ in meshes]), np.concatenate(
        [f + n for (_, f), n in zip(meshes, starts, strict=False)]
    )


def on(mesh, count, seed=0):
    return uniform(*mesh, count, np.random.default_rng(seed))[0]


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
