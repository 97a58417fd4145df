"""pcfix denoise"""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pcfix.cli import options
from pcfix.errors import UsageError

if TYPE_CHECKING:
    from pcfix.batch.job import Job
    from pcfix.streaming.job import Assembly


class Outliers(StrEnum):
    KEEP, FLAG, REMOVE = "keep", "flag", "remove"


class Along(StrEnum):
    ANY, NORMAL, Z, RAY = "any", "normal", "z", "ray"


class Normals(StrEnum):
    REFRESH, KEEP, ADD = "refresh", "keep", "add"


def denoise(
    inputs: options.Inputs,
    output: options.Output = None,
    fast: Annotated[
        bool,
        typer.Option(
            "--fast", help="Use the light network: several times quicker, less exact. With --model, two of its steps."
        ),
    ] = False,
    noise: Annotated[
        float | None,
        typer.Option(metavar="DISTANCE", help="The noise level, in the file's unit. Default: estimated."),
    ] = None,
    max_move: Annotated[
        float | None,
        typer.Option(metavar="DISTANCE", help="Move no point further, in the file's unit. 0 only finds outliers."),
    ] = None,
    along: Annotated[
        Along | None,
        typer.Option(help="The direction of the moves. Default: ray if the file records it, else normal or any."),
    ] = None,
    classes: Annotated[str | None, typer.Option(metavar="2,6", help="Move only points of these classes.")] = None,
    normals: Annotated[
        Normals, typer.Option(help="Refresh those of moved points, keep them all, or also add missing ones.")
    ] = Normals.REFRESH,
    outliers: Annotated[Outliers, typer.Option(help="What to do with stray points. None is moved.")] = Outliers.KEEP,
    outlier_threshold: Annotated[
        float, typer.Option(metavar="P", help="The chance above which a point is an outlier. Lower finds more.")
    ] = 0.3,
    diagnostics: Annotated[
        bool, typer.Option("--diagnostics", help="Write each point's 'noise', 'move' and 'outlier_chance' as fields.")
    ] = False,
    format: options.Format = None,
    columns: options.Columns = None,
    in_place: options.InPlace = False,
    skip_existing: options.SkipExisting = False,
    report: options.Report = None,
    quiet: options.Quiet = False,
    model: options.Model = None,
    surface_model: Annotated[
        str | None,
        typer.Option(metavar="NAME|PATH", help="What tells foliage from surfaces.", rich_help_panel=options.MACHINE),
    ] = None,
    device: options.Device = "auto",
    threads: options.Threads = None,
    max_memory: options.MaxMemory = None,
    scratch: options.Scratch = None,
    scheduler: options.Scheduler = None,
    gpus: options.Gpus = None,
) -> None:
    """Move noisy points onto their surface. Row order and all fields but the normals are kept.

    pcfix denoise scan.ply -o clean.ply

    pcfix denoise survey.laz -o clean.laz --outliers flag --max-move 0.05

    pcfix denoise survey.laz -o clean.laz --max-move 0 --outliers remove

    pcfix denoise scans/ -o clean/ --skip-existing --report run.json
    """
    from pcfix.batch.plan import Request
    from pcfix.cli.files import Spread, process
    from pcfix.streaming.budget import Streaming, budget_for

    budget, fate = budget_for(max_memory, is_local=scheduler is None), outliers.value
    surface_model, movable = options.for_workers(surface_model), None if classes is None else _class_numbers(classes)

    def make_job() -> "Job":
        from pcfix.batch.denoise import DenoiseJob
        from pcfix.denoising import DenoisingOptions

        chosen = DenoisingOptions(
            fast=fast,
            noise=noise,
            max_move=max_move,
            along=along and along.value,
            classes=movable,
            normals=normals.value,
            outlier_threshold=outlier_threshold,
            model=model,
            surface_model=surface_model,
            device=device,
        )
        return DenoiseJob(chosen, fate, diagnostics, budget.batch_points)

    def make_assembly(points: int) -> "Assembly":
        from pcfix.batch.denoise import DenoiseAssembly

        return DenoiseAssembly(fate, diagnostics, normals.value, points)

    def describe(facts: dict[str, Any]) -> list[str]:
        return summary_lines(facts, outliers)

    request = Request(inputs, output, format, in_place, skip_existing, report, columns)
    streaming = Streaming(budget, scratch, make_assembly)
    process("denoise", request, make_job, describe, threads, quiet, Spread(scheduler, gpus, device), streaming)


def _class_numbers(text: str) -> tuple[int, ...]:
    try:
        return tuple(map(int, text.split(",")))
    except ValueError:
        raise UsageError(f"--classes {text}: give class numbers with commas between them, such as 2,6") from None


LEFT_ALONE = {
    "not_surface": "foliage, wires or other volumes",
    "not_measured": "not measured (NaN, a no-data height, or repeated 0, 0, 0)",
    "withheld": "withheld",
    "key_point": "key points",
    "fixed": "held by --classes or --max-move 0",
    "clean_mesh": "the mesh shows no noise",
}
MOVES = {"median": "median", "95th percentile": "p95", "largest": "max"}
OUTLIER_FATES = {"keep": "kept where they were", "flag": "flagged", "remove": "removed"}


def summary_lines(facts: dict[str, Any], outliers: Outliers) -> list[str]:
    def count(key: str) -> str:
        return f"{facts[key]:,} ({facts[key] / facts['points']:.1%})"

    unit = facts["unit"] or "in the file's unit"
    lines = [f"points   {facts['points']:,}"]
    if facts["noise"] is not None:
        lines.append(f"noise    {facts['noise']:.3g} ({unit})")
    if facts["denoised"] or facts["limited"]:
        moves = (f"{name} {facts[f'move_{key}']:.3g}" for name, key in MOVES.items())
        lines.append(f"moved    {', '.join(moves)}")
    if facts["limited"]:
        lines.append(f"limited  {count('limited')} moved less far than the model wanted")
    lines += [f"alone    {count(key)} left alone: {why}" for key, why in LEFT_ALONE.items() if facts[key]]
    if facts["marked_noise"]:
        fate = OUTLIER_FATES["remove" if outliers is Outliers.REMOVE else "keep"]
        lines.append(f"marked   {count('marked_noise')} that the file classes as noise: {fate}")
    if facts["outlier"]:
        lines.append(f"outliers {count('outlier')} {OUTLIER_FATES[outliers]}")
    if "blocks" in facts:
        resumed = f", {facts['blocks_resumed']:,} of them from an earlier run" if facts["blocks_resumed"] else ""
        lines.append(f"streamed in {facts['blocks']:,} block(s){resumed}")
    return lines
