"""Runs a job over files for a command: progress, a summary of each file, the report and the exit code."""

import os
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import typer

from pcfix.atomic import check_target
from pcfix.batch.job import Job, Outcome
from pcfix.batch.plan import Plan, Request, Task, make_plan
from pcfix.batch.report import write_report
from pcfix.batch.run import run
from pcfix.cli.console import complain, progress_bar, say, show_log
from pcfix.errors import InterruptError

Describe = Callable[[dict[str, Any]], list[str]]


def process(
    command: str, request: Request, make_job: Callable[[], Job], describe: Describe, threads: int | None, quiet: bool
) -> None:
    """`describe` turns a file's facts into the lines of its summary."""
    start = time.perf_counter()
    show_log(quiet)
    plan = make_plan(request)
    if request.report:
        check_target(request.report)
    outcomes, device = _settled_beforehand(plan, quiet), None
    try:
        if plan.tasks:
            _limit_threads(threads)
            job = make_job()
            device = job.device
            with progress_bar(command, quiet) as advance:
                for outcome in run(plan.tasks, job, advance):
                    outcomes.append(outcome)
                    _show(outcome, describe, device, quiet)
    except KeyboardInterrupt:
        ended = {outcome.task for outcome in outcomes}
        raise InterruptError(next((task.source for task in plan.tasks if task not in ended), None)) from None
    finally:
        seconds = time.perf_counter() - start
        if request.report and outcomes:
            write_report(request.report, command, outcomes, device=device, seconds=round(seconds, 3))
    failed = [outcome for outcome in outcomes if outcome.status == "failed"]
    if not quiet and (len(outcomes) > 1 or plan.skipped):
        counts = Counter(outcome.status for outcome in outcomes)
        say(f"{', '.join(f'{count} {status}' for status, count in sorted(counts.items()))} in {seconds:.1f} s")
        for outcome in failed:
            say(f"failed: {outcome.task.source}")
    if failed:
        raise typer.Exit(1)


def _settled_beforehand(plan: Plan, quiet: bool) -> list[Outcome]:
    if plan.ignored and not quiet:
        say(f"note: ignored {len(plan.ignored)} file(s) of unknown format, such as {plan.ignored[0]}")
    outcomes = [Outcome(task, "skipped") for task in plan.skipped]
    for error in plan.failures:
        complain(str(error))
        outcomes.append(Outcome(Task(Path(error.path), Path()), "failed", error=str(error)))
    return outcomes


def _limit_threads(threads: int | None) -> None:
    if threads:
        for variable in "POLARS_MAX_THREADS", "RAYON_NUM_THREADS":  # text tables and LAZ
            os.environ[variable] = str(threads)
        from pcfix.kernels.devices import use_threads

        use_threads(threads)


def _show(outcome: Outcome, describe: Describe, device: str, quiet: bool) -> None:
    if outcome.error:
        complain(outcome.error)
        return
    if not quiet:
        say(f"{outcome.task.source} -> {outcome.task.target}")
        for line in [*describe(outcome.facts), f"time     {outcome.seconds:.2f} s on {device}"]:
            say(f"  {line}")
    for note in outcome.notes:  # what a format could not hold is worth hearing even when quiet
        say(f"note: {outcome.task.target}: {note}")
