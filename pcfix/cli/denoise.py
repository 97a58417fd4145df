"""pcfix denoise"""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pcfix.cli import options

if TYPE_CHECKING:
    from pcfix.batch.job import Job
    from pcfix.streaming.job import Assembly


class Outliers(StrEnum):
    KEEP, FLAG, REMOVE = "keep", "flag", "remove"


def denoise(
    inputs: options.Inputs,
    output: options.Output = None,
    fast: Annotated[bool, typer.Option("--fast", help="Two steps instead of four: quicker, less exact.")] = False,
    noise: Annotated[
        float | None,
        typer.Option(metavar="DISTANCE", help="The noise level, in the file's unit. Default: estimated."),
    ] = None,
    max_move: Annotated[
        float | None, typer.Option(metavar="DISTANCE", help="Move no point further than this, in the file's unit.")
    ] = None,
    outliers: Annotated[Outliers, typer.Option(help="What to do with stray points. None is moved.")] = Outliers.KEEP,
    diagnostics: Annotated[
        bool, typer.Option("--diagnostics", help="Write each point's estimated 'noise' and its 'move' as fields.")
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
    """Move noisy points onto their surface. Row order and all other fields are kept.

    pcfix denoise scan.ply -o clean.ply

    pcfix denoise survey.laz -o clean.laz --outliers flag --max-move 0.05

    pcfix denoise scans/ -o clean/ --skip-existing --report run.json
    """
    from pcfix.batch.plan import Request
    from pcfix.cli.files import Spread, process
    from pcfix.streaming.budget import Streaming, budget_for

    budget, fate = budget_for(max_memory, is_local=scheduler is None), outliers.value
    surface_model = options.for_workers(surface_model)

    def make_job() -> "Job":
        from pcfix.batch.denoise import DenoiseJob, Settings

        settings = Settings(fast, noise, max_move, model, surface_model, device)
        return DenoiseJob(settings, fate, diagnostics, budget.batch_points)

    def make_assembly(points: int) -> "Assembly":
        from pcfix.batch.denoise import DenoiseAssembly

        return DenoiseAssembly(fate, diagnostics, points)

    def describe(facts: dict[str, Any]) -> list[str]:
        return summary_lines(facts, outliers)

    request = Request(inputs, output, format, in_place, skip_existing, report, columns)
    streaming = Streaming(budget, scratch, make_assembly)
    process("denoise", request, make_job, describe, threads, quiet, Spread(scheduler, gpus, device), streaming)


LEFT_ALONE = {
    "not_surface": "foliage, wires or other volumes",
    "not_measured": "not measured (NaN, or repeated 0, 0, 0)",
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
    if facts["outlier"]:
        lines.append(f"outliers {count('outlier')} {OUTLIER_FATES[outliers]}")
    if "blocks" in facts:
        resumed = f", {facts['blocks_resumed']:,} of them from an earlier run" if facts["blocks_resumed"] else ""
        lines.append(f"streamed in {facts['blocks']:,} block(s){resumed}")
    return lines
