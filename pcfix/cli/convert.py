"""pcfix convert"""

from dataclasses import replace
from typing import Any

from pcfix.cli import options
from pcfix.errors import UsageError


def convert(
    inputs: options.Inputs,
    output: options.Output = None,
    format: options.Format = None,
    columns: options.Columns = None,
    skip_existing: options.SkipExisting = False,
    report: options.Report = None,
    quiet: options.Quiet = False,
    threads: options.Threads = None,
    max_memory: options.MaxMemory = None,
) -> None:
    """Write clouds and meshes in another format. No point moves, and a note names what the format cannot hold.

    pcfix convert scan.e57 -o scan.laz

    pcfix convert scan.xyz -o scan.laz --columns y,x,z

    pcfix convert scans/ -o ply/ --format ply
    """
    from pcfix.batch.convert import ConvertJob
    from pcfix.batch.plan import Request
    from pcfix.cli.files import Spread, limit_reader_threads, process
    from pcfix.streaming.budget import Streaming, budget_for

    if output is None:
        raise UsageError("give -o OUTPUT")
    limit_reader_threads(threads)
    request = Request(inputs, output, format, skip_existing=skip_existing, report=report, columns=columns)
    streaming = Streaming(replace(budget_for(max_memory, is_local=True), has_model=False))
    process("convert", request, ConvertJob, summary_lines, None, quiet, Spread(), streaming)


def summary_lines(facts: dict[str, Any]) -> list[str]:
    return [f"points   {facts['points']:,}", *["streamed in chunks"] * ("streamed" in facts)]
