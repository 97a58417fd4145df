"""The command line. Commands import what is heavy inside their bodies, so that help appears at once."""

import atexit
import gc
import os
import signal
import sys
from typing import Annotated

import typer

from pcfix import __version__
from pcfix.cli.complete import complete
from pcfix.cli.console import complain, show_log
from pcfix.cli.convert import convert
from pcfix.cli.denoise import denoise
from pcfix.cli.eval import EvalCommand, evaluate
from pcfix.cli.help import Command, CommandGroup
from pcfix.cli.info import info
from pcfix.cli.models import models
from pcfix.cli.train import train
from pcfix.cli.upsample import upsample
from pcfix.cli.view import view
from pcfix.errors import PcfixError

app = typer.Typer(
    cls=CommandGroup,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command(cls=Command)(denoise)
app.command(cls=Command)(complete)
app.command(cls=Command)(upsample)
app.command(cls=Command)(convert)
app.command("eval", cls=EvalCommand)(evaluate)
app.command(cls=Command)(info)
app.command(cls=Command)(models)
app.command(cls=Command)(train)
app.command(cls=Command)(view)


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

    pcfix complete chair.ply -o whole.ply

    pcfix eval clean.ply --mesh part.stl --input scan.ply
    """


def main() -> None:
    for name in "SIGTERM", "SIGHUP":  # unwind as for Ctrl-C, so that no draft is left; but nohup must go on working
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    show_log()
    try:
        app(prog_name="pcfix")
    except PcfixError as error:
        complain(str(error))
        sys.exit(error.exit_code)


def launch() -> None:
    """`main` as a process of its own. Collecting and tearing down torch's and numba's objects would take 0.5 s."""
    code = 1

    @atexit.register  # first, so that it runs after the libraries' own handlers
    def leave() -> None:
        for stream in sys.stdout, sys.stderr:
            stream.flush()
        os._exit(code)

    gc.set_threshold(200_000)
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # huge pages for torch's tensors: fewer page faults
    if "OMP_WAIT_POLICY" not in os.environ:  # idle threads that spin for long make a busy machine six times slower
        os.environ.setdefault("GOMP_SPINCOUNT", "1000")
    try:
        main()
    except SystemExit as stop:
        code = stop.code if isinstance(stop.code, int) else int(stop.code is not None)
        raise
