"""pcfix complete"""

import math
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pcfix.cli import options
from pcfix.cli.eval import Axis
from pcfix.errors import UsageError

if TYPE_CHECKING:
    from pcfix.batch.job import Job
    from pcfix.batch.plan import Request

SET_ASIDE = {"floor": "on a floor or table", "strays": "astray", "not_measured": "not measured"}
MESH_FORMATS = {".stl", ".ply", ".obj", ".off"}


class NormalsChoice(StrEnum):
    KEEP, ADD = "keep", "add"


def complete(
    inputs: options.Inputs,
    output: options.Output = None,
    points: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="How many to add. Default: to match the scan's density.")
    ] = None,
    up: Annotated[Axis | None, typer.Option(help="The axis that points up, if you know it.")] = None,
    viewpoint: Annotated[
        str | None, typer.Option(metavar="X,Y,Z", help="The sensor's position. Nothing is added where it saw through.")
    ] = None,
    holes: Annotated[
        float | None, typer.Option(metavar="SIZE", help="Only close holes up to this distance across, in any scan.")
    ] = None,
    mesh: Annotated[
        bool, typer.Option("--mesh", help="Write a closed mesh of each object, as STL always does.")
    ] = False,
    normals: Annotated[
        NormalsChoice, typer.Option(help="add: give outward normals to a cloud that has none.")
    ] = NormalsChoice.KEEP,
    shape_only: Annotated[
        bool, typer.Option("--shape-only", help="Write the model's whole shape and no measured point, as papers do.")
    ] = False,
    keep_floor: Annotated[
        bool, typer.Option("--keep-floor", help="What looks like a floor is part of the object.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Complete even what looks like a scene.")] = False,
    format: options.Format = None,
    columns: options.Columns = None,
    in_place: options.InPlace = False,
    skip_existing: options.SkipExisting = False,
    report: options.Report = None,
    quiet: options.Quiet = False,
    model: options.Model = None,
    device: options.Device = "auto",
    threads: options.Threads = None,
    max_memory: options.MaxMemory = None,
    scratch: options.Scratch = None,
    scheduler: options.Scheduler = None,
    gpus: options.Gpus = None,
) -> None:
    """Fill in objects, or close holes. Measured points are kept, and new ones are marked 'generated'.

    pcfix complete chair.ply -o whole.ply

    pcfix complete chair.ply -o solid.stl

    pcfix complete survey.laz -o filled.laz --holes 2

    pcfix complete scans/ -o whole/ --up z --report run.json
    """
    from pcfix.batch.plan import Request
    from pcfix.cli.files import Spread, process
    from pcfix.streaming.budget import budget_for

    if in_place and (shape_only or mesh):
        option = "--mesh" if mesh else "--shape-only"
        raise UsageError(f"{option} leaves out the measured points, so it cannot be combined with --in-place")
    request = Request(inputs, output, format, in_place, skip_existing, report, columns)
    sensor, as_mesh = None if viewpoint is None else _position(viewpoint), _writes_meshes(request, mesh)

    def make_job() -> "Job":
        from pcfix.batch.complete import CompleteJob
        from pcfix.completion import Completer

        completer = Completer(
            count=points,
            up=up,
            viewpoint=sensor,
            holes=holes,
            normals=normals.value,
            shape_only=shape_only,
            keep_floor=keep_floor,
            force=force,
            model=model,
            device=device,
        )
        return CompleteJob(completer, as_mesh)

    streaming = None
    if holes is not None and not as_mesh:
        from pcfix.batch.holes import streaming_for
        from pcfix.completion.options import CompletionOptions

        budget = budget_for(max_memory, is_local=scheduler is None)
        streaming = streaming_for(CompletionOptions(holes=holes, normals=normals.value), budget, scratch)
    elif max_memory or scratch:
        raise UsageError("--max-memory and --scratch need --holes and points as output: objects are completed whole")
    process("complete", request, make_job, summary_lines, threads, quiet, Spread(scheduler, gpus, device), streaming)


def _position(text: str) -> list[float]:
    try:
        numbers = [float(word) for word in text.split(",")]
    except ValueError:
        numbers = []
    if len(numbers) != 3 or not all(map(math.isfinite, numbers)):
        raise UsageError(f"--viewpoint takes three numbers, such as 0,0,1.5, not {text!r}")
    return numbers


def _writes_meshes(request: "Request", asked: bool) -> bool:
    """Whether meshes were `asked` for, or every output is an STL file, which holds nothing else."""
    from pcfix.batch.plan import make_plan

    formats = {
        "." + (task.output_format() or task.target.suffix).lower().lstrip(".") for task in make_plan(request).tasks
    }
    if asked and (others := formats - MESH_FORMATS):
        raise UsageError(
            f"--mesh needs STL, PLY, OBJ or OFF, and {min(others)} holds no faces; name another with -o or --format"
        )
    return asked or formats == {".stl"}


def summary_lines(facts: dict[str, Any]) -> list[str]:
    lines = [f"points   {facts['points']:,}"]
    if aside := [f"{facts[key]:,} {where}" for key, where in SET_ASIDE.items() if facts[key]]:
        lines.append(f"aside    {', '.join(aside)}; not shown to the model")
    if facts["objects"] > 1:
        lines.append(f"objects  {facts['objects']}")
    places = {
        "added_unseen": "from the model",
        "added_in_holes": "points" if facts["added_faces"] else f"in {facts['holes']} hole(s)",
        "added_faces": f"faces over {facts['holes']} hole(s)",
        "added_between": "between measured points",
    }
    added = [f"{facts[key]:,} {where}" for key, where in places.items() if facts[key]]
    lines.append(f"added    {', '.join(added) or 'nothing'}")
    if facts["already_complete"]:
        lines.append("gaps     none: the shape is already complete")
    if facts["left_open"]:
        lines.append("gaps     the scan has a boundary that was left open")
    if "blocks" in facts:
        lines.append(f"streamed in {facts['blocks']:,} block(s)")
    if "faces" in facts:
        lines.append(f"mesh     {facts['faces']:,} faces")
    if facts["expected_error"] is not None:
        unit = facts["unit"] or "in the file's unit"
        lines.append(f"doubt    a new point is expected to be {facts['expected_error']:.2g} off (median, {unit})")
    return lines
