"""Runs a job over files for a command: progress, a summary of each file, the report and the exit code."""

import os
import time
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import typer

from pcfix.atomic import check_target
from pcfix.batch.executors.base import Executor, JobSpec
from pcfix.batch.executors.local import LocalExecutor
from pcfix.batch.job import Job, Outcome
from pcfix.batch.las_scales import even_out, tile_sets
from pcfix.batch.plan import STREAM, Plan, Request, Task, make_plan
from pcfix.batch.report import write_report
from pcfix.batch.routing import Routes, route
from pcfix.cli.console import complain, progress_bar, say, show_log
from pcfix.errors import InterruptError, UsageError
from pcfix.streaming.budget import Streaming

Describe = Callable[[dict[str, Any]], list[str]]


@dataclass(frozen=True)
class Spread:
    """Where the work is done, if not in this process."""

    scheduler: str | None = None
    gpus: int | None = None
    device: str = "auto"

    def check(self, request: Request) -> None:
        if self.gpus and (self.scheduler is not None or self.device not in ("auto", "cuda")):
            raise UsageError("--gpus cannot be combined with --scheduler or --device")
        if self.scheduler == "":
            raise UsageError("--scheduler needs an address, such as tcp://host:8786")
        if (self.gpus or self.scheduler) and (STREAM in request.inputs or request.output == "-"):
            raise UsageError("workers need files, so - cannot be combined with --scheduler or --gpus")

    def executor(self, spec: JobSpec) -> AbstractContextManager[Executor]:
        if self.scheduler:
            from pcfix.batch.executors.dask import dask_executor

            return dask_executor(self.scheduler, spec)
        if self.gpus:
            from pcfix.batch.executors.gpus import gpu_executor, gpu_names

            return gpu_executor(gpu_names(self.gpus), spec)
        return nullcontext(LocalExecutor(spec))


def process(
    command: str,
    request: Request,
    make_job: Callable[[], Job],
    describe: Describe,
    threads: int | None,
    quiet: bool,
    spread: Spread,
    streaming: Streaming | None = None,
) -> None:
    """`describe` turns a file's facts into the lines of its summary. Without `streaming`, every file is done whole."""
    start = time.perf_counter()
    show_log(quiet)
    limit_reader_threads(threads)
    spread.check(request)
    plan = make_plan(replace(request, adds_points=command in ("complete", "upsample")))
    if request.report:
        check_target(request.report)
    outcomes, device = _settled_beforehand(plan, quiet), None
    try:
        routes = route(plan.tasks, streaming) if streaming else Routes(plan.tasks)
        for outcome in routes.refused:
            outcomes.append(outcome)
            complain(str(outcome.error))
        if routes.tasks:
            las_sets = tile_sets([*routes.tasks, *plan.skipped])
            with (
                _compile_helper(command, threads, spread),
                spread.executor(JobSpec(make_job, threads)) as executor,
                progress_bar(command, quiet) as advance,
            ):
                device = executor.device
                for outcome in routes.run(executor, advance):
                    if outcome.task in plan.notes and not outcome.error:
                        outcome.notes.append(plan.notes[outcome.task])
                    outcomes.append(outcome)
                    _show(outcome, describe, device, quiet)
            _even_out_scales(las_sets, outcomes)
    except KeyboardInterrupt:
        ended = {outcome.task for outcome in outcomes}
        raise InterruptError(next((task.source for task in plan.tasks if task not in ended), None)) from None
    finally:
        seconds = time.perf_counter() - start
        if request.report and outcomes:
            places = {task: place for place, task in enumerate(plan.tasks)}
            outcomes.sort(key=lambda outcome: places.get(outcome.task, -1))  # workers finish in any order
            write_report(request.report, command, outcomes, device=device, seconds=round(seconds, 3))
    failed = [outcome for outcome in outcomes if outcome.status == "failed"]
    if not quiet and (len(outcomes) > 1 or plan.skipped):
        counts = Counter(outcome.status for outcome in outcomes)
        say(f"{', '.join(f'{count} {status}' for status, count in sorted(counts.items()))} in {seconds:.1f} s")
        for outcome in failed:
            say(f"failed: {outcome.task.source}")
    if failed:
        raise typer.Exit(1)


def _compile_helper(command: str, threads: int | None, spread: Spread) -> AbstractContextManager[None]:
    """Only commands start one: in a program that embeds Python, `sys.executable` may be that program."""
    if command not in ("denoise", "upsample") or threads == 1 or spread.scheduler or spread.gpus:
        return nullcontext()
    from pcfix.jit.helper import compiling_ahead

    return compiling_ahead()


def limit_reader_threads(threads: int | None) -> None:
    """For text tables and LAZ. It must come before their libraries are imported."""
    if threads:
        os.environ["POLARS_MAX_THREADS"] = os.environ["RAYON_NUM_THREADS"] = str(threads)


def _even_out_scales(sets: list[list[Task]], outcomes: list[Outcome]) -> None:
    ended = {outcome.task: outcome for outcome in outcomes}
    for tiles in sets:
        written, earlier = ([task for task in tiles if ended[task].status == status] for status in ("done", "skipped"))
        for task, note in even_out(written, earlier):
            ended[task].notes.append(note)
            say(f"note: {task.target}: {note}")


def _settled_beforehand(plan: Plan, quiet: bool) -> list[Outcome]:
    for path, kind in plan.sidecars.items():
        say(f"note: {path}: left alone, as it is {kind}" + "; name it as an input if it is a cloud" * path.is_file())
    if plan.ignored and not quiet:
        say(f"note: ignored {len(plan.ignored)} file(s) of unknown format, such as {plan.ignored[0]}")
    outcomes = [Outcome(task, "skipped") for task in plan.skipped]
    for error in plan.failures:
        complain(str(error))
        outcomes.append(Outcome(Task(Path(error.path), Path()), "failed", error=str(error)))
    return outcomes


def _show(outcome: Outcome, describe: Describe, device: str, quiet: bool) -> None:
    for note in outcome.input_notes:
        say(f"note: {outcome.task.source}: {note}")
    if outcome.error:
        complain(outcome.error)
        return
    if not quiet:
        say(f"{outcome.task.source} -> {outcome.task.target}")
        for line in [*describe(outcome.facts), f"time     {outcome.seconds:.2f} s on {device}"]:
            say(f"  {line}")
    for note in outcome.notes:  # what a format could not hold is worth hearing even when quiet
        say(f"note: {outcome.task.target}: {note}")
