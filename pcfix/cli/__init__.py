"""The command line. Commands import what is heavy inside their bodies, so that help appears at once."""

import sys
from typing import Annotated

import typer

from pcfix import __version__
from pcfix.cli.console import complain
from pcfix.cli.eval import evaluate
from pcfix.cli.info import info
from pcfix.cli.view import view
from pcfix.errors import PcfixError, UsageError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("eval")(evaluate)
app.command()(info)
app.command()(view)


def show_version(wanted: bool) -> None:
    if wanted:
        print(f"pcfix {__version__}")
        raise typer.Exit


@app.callback()
def root(
    version: Annotated[bool, typer.Option("--version", callback=show_version, help="Print the version.")] = False,
) -> None:
    """Repair 3D point clouds.

    pcfix denoise scan.ply -o clean.ply
    """


def main() -> None:
    try:
        app(prog_name="pcfix")
    except PcfixError as error:
        complain(str(error))
        sys.exit(2 if isinstance(error, UsageError) else 1)
