"""pcfix view"""

from pathlib import Path
from typing import Annotated

import typer

from pcfix.cli.console import complain
from pcfix.cli.eval import Axis, Up
from pcfix.errors import FileError, UsageError

MOST_FILES = 12


def view(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Clouds or meshes.")],
    up: Up = Axis.Z,
    picture: Annotated[
        Path | None, typer.Option(metavar="FILE.png", help="Draw the points to a PNG instead. Needs no display.")
    ] = None,
) -> None:
    """Look at clouds side by side. Needs Open3D.

    pcfix view scan.ply clean.ply

    The windows follow one camera: drag to turn, scroll to zoom, Ctrl-drag to move, Q to quit. A cloud with a
    'distance' field, as pcfix eval --distances writes, is coloured by it.
    """
    if len(files) > MOST_FILES:
        raise UsageError(f"at most {MOST_FILES} files fit side by side, not {len(files)}")
    if picture and picture.suffix.lower() != ".png":
        raise UsageError(f"--picture {picture}: the name must end in .png")

    import numpy as np

    from pcfix.evaluation.view import windows
    from pcfix.formats import read
    from pcfix.printable import printable

    if not picture:
        windows.load_open3d()  # fail before reading large files
    files, clouds = list(dict.fromkeys(files)), {}
    names_differ = len({path.name for path in files}) == len(files)
    for path in files:
        try:
            cloud = read(path)
            if not np.isfinite(cloud.points).all(axis=1).any():
                raise FileError(path, "has no points to show")
            clouds[printable(path.name if names_differ else path)] = cloud
        except FileError as error:
            complain(printable(error))
    if clouds and picture:
        from pcfix.evaluation.picture import render

        render(picture, clouds, distances=windows.distance_fields(clouds), up=up)
    elif clouds:
        windows.show(clouds, up)
    if len(clouds) < len(files):
        raise typer.Exit(1)
