"""pcfix train"""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Any

import typer

from pcfix.cli import options
from pcfix.cli.console import progress_bar, say, show_log
from pcfix.errors import UsageError

DATA, TUNING = "The data", "Tuning (default: the architecture's recipe)"


def train(
    task: Annotated[str, typer.Argument(metavar="TASK", help="denoise, complete or surface.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="RUN", help="The folder for the model and log.")],
    data: Annotated[
        list[Path] | None, typer.Argument(metavar="DATA...", readable=False, help="Meshes, clouds, or folders of them.")
    ] = None,
    arch: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Default: that of the shipped model. Or score; pn-fc, pn-tree, 2pn-fc, 2pn-tree."
        ),
    ] = None,
    start: Annotated[
        str | None, typer.Option("--from", metavar="MODEL", help="Fine-tune one of 'pcfix models', or a weights file.")
    ] = None,
    minutes: Annotated[float | None, typer.Option(metavar="M", help="Train for this long.")] = None,
    steps: Annotated[int | None, typer.Option(metavar="N", help="Train for this many steps.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from RUN's last checkpoint.")] = False,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE.toml", help="Settings, as in RUN/settings.toml. Options win.")
    ] = None,
    unsupervised: Annotated[
        bool, typer.Option("--unsupervised", help="Learn from noisy scans alone.", rich_help_panel=DATA)
    ] = False,
    up: Annotated[
        str | None, typer.Option(metavar="x|y|z|-x|-y|-z", help="The shapes' up axis, if any.", rich_help_panel=DATA)
    ] = None,
    columns: options.Columns = None,
    batch: Annotated[
        int | None, typer.Option(metavar="N", help="Patches or shapes a step and process.", rich_help_panel=TUNING)
    ] = None,
    learning_rate: Annotated[
        float | None, typer.Option("--learning-rate", "--lr", metavar="RATE", help="Its peak.", rich_help_panel=TUNING)
    ] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="For the first weights and the batches.", rich_help_panel=TUNING)
    ] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Any setting, such as held_out=0.2.", rich_help_panel=TUNING),
    ] = None,
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Print only warnings and errors.")] = False,
    device: options.Device = "auto",
    threads: options.Threads = None,
) -> None:
    """Train or fine-tune a model on your own data. --model takes the result, RUN/model.safetensors.

    pcfix train denoise pairs/ -o run --from ascent --minutes 15

    pcfix train complete shapes/ -o run --up z --steps 30000

    pcfix train denoise -o run --resume
    """
    from pcfix.training.settings import check_values, read_settings

    quiet = quiet or os.environ.get("RANK", "0") != "0"  # under torchrun the first process speaks for all
    show_log(quiet)
    named = {"task": task, "data": [str(path) for path in data or ()] or None, "arch": arch, "start": start}
    named_too = {"minutes": minutes, "steps": steps, "batch": batch, "learning_rate": learning_rate, "seed": seed}
    given: dict[str, Any] = read_settings(config) if config else {}
    if minutes is not None or steps is not None:  # a bound on the command line replaces the file's, of either kind
        given = {name: value for name, value in given.items() if name not in ("minutes", "steps")}
    for assignment in assignments or ():
        assign(given, assignment)
    chosen = named | named_too | {"unsupervised": unsupervised or None, "up": up, "columns": columns}
    given |= {name: value for name, value in chosen.items() if value is not None}
    check_values(given)

    from pcfix.kernels.devices import use_threads
    from pcfix.training import loop

    if threads:
        use_threads(threads)
    with progress_bar("train", quiet) as advance:
        state = loop.train(output, resume=resume, device=device, advance=advance, **given)
    if not quiet:
        say(f"{state.step:,} steps in {state.seconds / 60:.1f} min; the best model is that of step {state.best_step:,}")
        print(output / "model.safetensors")


def assign(given: dict[str, Any], assignment: str) -> None:
    """NAME=VALUE or network.NAME=VALUE, with the value as in TOML. A bare word is a string."""
    from pcfix.training.settings import field_name

    name, equals, text = (part.strip() for part in assignment.partition("="))
    if not equals:
        raise UsageError(f"--set takes NAME=VALUE, not {assignment!r}")
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        value = text
    if name == "network":
        raise UsageError("set the network's settings one by one, as network.NAME=VALUE")
    table = given.setdefault("network", {}) if name.startswith("network.") else given
    table[field_name(name.removeprefix("network."))] = value
