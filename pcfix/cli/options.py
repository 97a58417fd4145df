"""The options that several commands share."""

import os
from pathlib import Path
from typing import Annotated

import typer

FILES, MACHINE, LARGE = "Folders and scripts", "Model and machine", "Large scans and clusters"


def for_workers(model: str | None) -> str | None:
    """A weights file by its absolute path, because a worker starts in another folder."""
    is_path = model and (Path(model).suffix or Path(model).name != model) and os.path.isfile(model)
    return str(Path(model).absolute()) if model and is_path else model


def checked_columns(columns: str | None) -> str | None:
    if columns is not None:
        from pcfix.formats.columns import column_names

        column_names(columns)
    return columns


Inputs = Annotated[
    list[Path],
    typer.Argument(metavar="INPUT...", readable=False, help="Files, folders, or - for standard input."),
]
Output = Annotated[
    str | None,
    typer.Option("--output", "-o", metavar="PATH", help="A file, a folder to mirror the inputs in, or - for stdout."),
]
Format = Annotated[
    str | None,
    typer.Option(metavar="EXT", help="The format of a folder's outputs, and of -.", rich_help_panel=FILES),
]
Columns = Annotated[
    str | None,
    typer.Option(
        metavar="NAMES",
        callback=checked_columns,
        help="The columns of text tables and .bin, such as id,x,y,z,red,green,blue. Default: worked out.",
        rich_help_panel=FILES,
    ),
]
InPlace = Annotated[bool, typer.Option("--in-place", help="Overwrite each input.", rich_help_panel=FILES)]
SkipExisting = Annotated[
    bool, typer.Option("--skip-existing", help="Resume: skip inputs whose output exists.", rich_help_panel=FILES)
]
Report = Annotated[
    Path | None, typer.Option(metavar="FILE.json", help="Write what happened to each file.", rich_help_panel=FILES)
]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Print only warnings and errors.", rich_help_panel=FILES)]
Model = Annotated[
    str | None,
    typer.Option(
        metavar="NAME|PATH",
        callback=for_workers,
        help="One of 'pcfix models', or a weights file.",
        rich_help_panel=MACHINE,
    ),
]
Device = Annotated[str, typer.Option(metavar="NAME", help="auto, cpu, cuda, cuda:N or mps.", rich_help_panel=MACHINE)]
Threads = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="CPU threads. Default: all cores.", rich_help_panel=MACHINE)
]
MaxMemory = Annotated[
    str | None, typer.Option(metavar="SIZE", help="Stream files that need more. Default: 3GB.", rich_help_panel=LARGE)
]
Scratch = Annotated[
    Path | None,
    typer.Option(metavar="FOLDER", help="For streamed files' blocks. Default: the output's.", rich_help_panel=LARGE),
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Spread the work over a Dask cluster.", rich_help_panel=LARGE)
]
Gpus = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Spread the work over N local GPUs.", rich_help_panel=LARGE)
]
