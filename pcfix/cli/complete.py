"""pcfix complete"""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from pcfix.cli import options
from pcfix.cli.eval import Axis
from pcfix.errors import UsageError

if TYPE_CHECKING:
    from pcfix.batch.job import Job

SET_ASIDE = {"floor": "on a floor or table", "strays": "astray", "not_measured": "not measured"}


def complete(
    inputs: options.Inputs,
    output: options.Output = None,
    points: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="How many to add. Default: to match the scan's density.")
    ] = None,
    up: Annotated[Axis | None, typer.Option(help="The axis that points up, if you know it.")] = None,
    shape_only: Annotated[
        bool, typer.Option("--shape-only", help="Write the model's whole shape and no measured point, as papers do.")
    ] = False,
    keep_floor: Annotated[
        bool, typer.Option("--keep-floor", help="What looks like a floor is part of the object.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Complete even what looks like a scene.")] = False,
    format: options.Format = None,
    in_place: options.InPlace = False,
    skip_existing: options.SkipExisting = False,
    report: options.Report = None,
    quiet: options.Quiet = False,
    model: options.Model = None,
    device: options.Device = "auto",
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    gpus: options.Gpus = None,
) -> None:
    """Fill in a partial scan of one object. Measured points are kept, and new ones are marked 'generated'.

    pcfix complete chair.ply -o whole.ply

    pcfix complete scans/ -o whole/ --up z --report run.json

    pcfix complete partial/ -o predicted/ --shape-only --points 16384
    """
    from pcfix.batch.plan import Request
    from pcfix.cli.files import Spread, process

    if shape_only and in_place:
        raise UsageError("--shape-only leaves out the measured points, so it cannot be combined with --in-place")

    def make_job() -> "Job":
        from pcfix.batch.complete import CompleteJob
        from pcfix.completion import Completer

        choices = {"shape_only": shape_only, "keep_floor": keep_floor, "force": force}
        return CompleteJob(Completer(count=points, up=up, model=model, device=device, **choices))

    request = Request(inputs, output, format, in_place, skip_existing, report)
    process("complete", request, make_job, summary_lines, threads, quiet, Spread(scheduler, gpus, device))


def summary_lines(facts: dict[str, Any]) -> list[str]:
    lines = [f"points   {facts['points']:,}"]
    if aside := [f"{facts[key]:,} {where}" for key, where in SET_ASIDE.items() if facts[key]]:
        lines.append(f"aside    {', '.join(aside)}; not shown to the model")
    places = {
        "added_unseen": "from the model",
        "added_in_holes": f"in {facts['holes']} small hole(s)",
        "added_between": "between measured points",
    }
    added = [f"{facts[key]:,} {where}" for key, where in places.items() if facts[key]]
    lines.append(f"added    {', '.join(added) or 'nothing'}")
    if facts["already_complete"]:
        lines.append("gaps     none: the shape is already complete")
    if facts["expected_error"] is not None:
        unit = facts["unit"] or "in the file's unit"
        lines.append(f"doubt    a new point is expected to be {facts['expected_error']:.2g} off (median, {unit})")
    return lines
