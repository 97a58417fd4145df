"""pcfix view"""

from pathlib import Path
from typing import Annotated

import typer

from pcfix.cli.console import complain, say
from pcfix.cli.eval import Axis, Up
from pcfix.cli.options import Columns
from pcfix.errors import FileError, UsageError

MOST_FILES = 12


def view(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Clouds or meshes.")],
    up: Up = Axis.Z,
    picture: Annotated[
        Path | None, typer.Option(metavar="FILE.png", help="Draw the points to a PNG instead. Needs no display.")
    ] = None,
    columns: Columns = None,
) -> None:
    """Look at clouds side by side. Needs Open3D.

    pcfix view scan.ply clean.ply

    The windows follow one camera: drag to turn, scroll to zoom, Ctrl-drag to move, Q to quit. A cloud with a
    'distance' or 'deviation' field, as pcfix eval --distances writes, is coloured by it.
    """
    if len(files) > MOST_FILES:
        raise UsageError(f"at most {MOST_FILES} files fit side by side, not {len(files)}")
    if picture and picture.suffix.lower() != ".png":
        raise UsageError(f"--picture {picture}: the name must end in .png")

    from pcfix.evaluation.prepared import kept_rows
    from pcfix.evaluation.view import windows
    from pcfix.formats import read
    from pcfix.printable import printable

    if not picture:
        windows.load_open3d()  # fail before reading large files
    files, clouds = list(dict.fromkeys(files)), {}
    names_differ = len({path.name for path in files}) == len(files)
    for path in files:
        try:
            cloud = read(path, columns=columns)
            for note in cloud.source.notes if cloud.source else ():
                say(f"note: {printable(path)}: {note}")
            if not kept_rows(cloud.points, cloud.triangles()).any():
                raise FileError(path, "has no points to show")
            clouds[printable(path.name if names_differ else path)] = cloud
        except FileError as error:
            complain(printable(error))
    if clouds and picture:
        from pcfix.evaluation.picture import render

        errors, signed = windows.error_fields(clouds)
        render(picture, clouds, distances=errors, signed=signed, legend="deviation" if signed else "distance", up=up)
    elif clouds:
        windows.show(clouds, up)
    if len(clouds) < len(files):
        raise typer.Exit(1)
