"""pcfix upsample"""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from pcfix.cli import options

if TYPE_CHECKING:
    from pcfix.batch.job import Job


def upsample(
    inputs: options.Inputs,
    output: options.Output = None,
    factor: Annotated[float, typer.Option(metavar="N", help="How many times as many points to end with.")] = 4,
    format: options.Format = None,
    columns: options.Columns = None,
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
    """Make a cloud denser. Measured points are kept, and new ones are marked 'generated'.

    pcfix upsample sparse.ply -o dense.ply

    pcfix upsample scans/ -o dense/ --factor 8
    """
    from pcfix.batch.plan import Request
    from pcfix.cli.files import Spread, process

    def make_job() -> "Job":
        from pcfix.batch.upsample import UpsampleJob
        from pcfix.upsampling import Upsampler

        return UpsampleJob(Upsampler(factor=factor, model=model, device=device))

    request = Request(inputs, output, format, in_place, skip_existing, report, columns)
    process("upsample", request, make_job, summary_lines, threads, quiet, Spread(scheduler, gpus, device))


def summary_lines(facts: dict[str, Any]) -> list[str]:
    strays = [f"strays   {facts['strays']:,} kept, with nothing added beside them"] if facts["strays"] else []
    return [f"points   {facts['points']:,}", f"added    {facts['added']:,}", *strays]
