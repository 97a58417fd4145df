"""Which file becomes which. Whatever could lose data is refused here, before any work."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pcfix.atomic import check_owner_can_stay
from pcfix.batch.sidecars import sidecar_kind
from pcfix.errors import FileError, UsageError
from pcfix.folders import identity, walk
from pcfix.formats import READABLE, WRITABLE, check_writable
from pcfix.formats.registry import COPC, NO_COPC, is_named_copc

STREAM = Path("-")
FALLBACK_FORMAT = ".ply"  # for inputs in a format that cannot hold the result


@dataclass(frozen=True)
class Task:
    """One input and the output that it becomes."""

    source: Path
    target: Path
    format: str | None = None  # of a stream, or of a target whose extension does not tell
    columns: str | None = None  # the names of the source's columns, if it is a table

    def size(self) -> int:
        return self.source.stat().st_size if self.source != STREAM and os.path.isfile(self.source) else 0

    def output_format(self) -> str | None:
        return None if self.target.suffix.lower() in WRITABLE else self.format


@dataclass
class Plan:
    """What a run will do, and what it will leave alone."""

    tasks: list[Task] = field(default_factory=list)
    skipped: list[Task] = field(default_factory=list)  # their outputs exist
    failures: list[FileError] = field(default_factory=list)  # folders without clouds, and files that must not be done
    ignored: list[Path] = field(default_factory=list)  # other files in the folders
    sidecars: dict[Path, str] = field(
        default_factory=dict
    )  # tables in the folders that are no clouds, and what they are
    notes: dict[Task, str] = field(default_factory=dict)  # on outputs whose names are not the expected ones


@dataclass(frozen=True)
class Request:
    """The options about files that a command was given."""

    inputs: Sequence[Path]
    output: str | None = None  # text, because a trailing slash means a folder
    format: str | None = None
    in_place: bool = False
    skip_existing: bool = False
    report: Path | None = None
    columns: str | None = None
    adds_points: bool = False  # so that a format which holds only faces will not do


def make_plan(request: Request) -> Plan:
    _check_options(request)
    plan = Plan()
    if request.output is not None and _names_one_file(request, request.output):
        tasks = [_single_task(request, Path(request.output))]
    else:
        folder = None if request.output is None else Path(request.output)
        tasks = list(dict.fromkeys(_mirrored_tasks(request, folder, plan)))
    _check_names(tasks, request)
    for task in tasks:
        done = request.skip_existing and task.target != STREAM and os.path.isfile(task.target)
        try:
            if not done:
                _check_safe(task, request)
            (plan.skipped if done else plan.tasks).append(task)
        except FileError as error:
            plan.failures.append(error)
    return plan


def _check_options(request: Request) -> None:
    if request.in_place == (request.output is not None):
        raise UsageError("give either -o OUTPUT or --in-place")
    if request.in_place and (request.format or request.skip_existing):
        raise UsageError("--in-place cannot be combined with --format or --skip-existing")
    if request.report and request.report.suffix.lower() != ".json":
        raise UsageError(f"{request.report}: a report's name must end in .json")
    if (STREAM in request.inputs or request.output == "-") and not request.format:
        raise UsageError("- needs --format, such as --format ply")
    if STREAM in request.inputs and not (request.output and _names_one_file(request, request.output)):
        raise UsageError("standard input must be the only input, and -o must name a file or -")


def _names_one_file(request: Request, output: str) -> bool:
    path, one_input = Path(output), len(request.inputs) == 1 and not os.path.isdir(request.inputs[0])
    if output != "-" and (output.endswith(("/", os.sep)) or os.path.isdir(path)):
        return False
    plainly_a_file = output == "-" or path.suffix.lower() in READABLE or os.path.lexists(path)
    if plainly_a_file and not one_input:
        raise UsageError(f"{output}: several inputs or a folder need a folder as their output")
    return one_input and (plainly_a_file or bool(path.suffix))


def _single_task(request: Request, target: Path) -> Task:
    source, format, told_by_name = request.inputs[0], request.format, target.suffix.lower() in WRITABLE
    extension = check_writable(target, None if told_by_name else format)
    if format and source != STREAM and extension != check_writable("--format", format):
        raise UsageError(f"{target}: its extension contradicts --format {format}")
    return Task(source, target, format, request.columns)


def _mirrored_tasks(request: Request, folder: Path | None, plan: Plan) -> Iterator[Task]:
    extension = request.format and check_writable("--format", request.format)
    unfit = (READABLE - WRITABLE) | ({".stl"} if request.adds_points else set())
    for given in request.inputs:
        is_folder = os.path.isdir(given)
        for source in _clouds_in(given, folder, plan) if is_folder else [given]:
            if folder is None:
                yield Task(source, source, columns=request.columns)
                continue
            target = folder / (source.relative_to(given) if is_folder else source.name)
            if extension or target.suffix.lower() in unfit:
                target = target.with_suffix(extension or FALLBACK_FORMAT)
            if is_copc := is_named_copc(target):
                target = target.with_name(target.name[: -len(COPC)] + target.suffix)
            yield (task := Task(source, target, columns=request.columns))
            if is_copc:
                plan.notes[task] = f".copc is left out of the name: {NO_COPC}"


def _clouds_in(folder: Path, output: Path | None, plan: Plan) -> list[Path]:
    try:
        files = list(
            walk(folder, frozenset({output.resolve()} - {folder.resolve()} if output else ()), with_pipes=True)
        )
    except FileError as error:
        plan.failures.append(error)
        return []
    clouds = []
    for path in files:
        if path.suffix.lower() not in READABLE:
            plan.ignored.append(path)
        elif kind := sidecar_kind(path):
            plan.sidecars[path] = kind
        else:
            clouds.append(path)
    if not clouds:
        plan.failures.append(FileError(folder, "holds no point clouds"))
    return clouds


def _check_safe(task: Task, request: Request) -> None:
    """Raises FileError if doing this one file would destroy something that nobody asked to have replaced."""
    if request.in_place:
        if is_named_copc(task.source):
            raise FileError(task.source, f"cannot be done in place: {NO_COPC}; give -o instead")
        if os.path.isfile(task.source):
            check_owner_can_stay(task.source)
        return
    is_named_by_user = request.output is not None and Path(request.output) == task.target
    if (
        not is_named_by_user
        and os.path.lexists(task.target)
        and identity(task.target.parent) == identity(task.source.parent)
    ):
        raise FileError(
            task.source, f"its output would replace {task.target} beside it; name that with -o if you mean to"
        )


def _check_names(tasks: list[Task], request: Request) -> None:
    sources = {identity(task.source): task.source for task in tasks if task.source != STREAM}
    targets: dict[object, Task] = {}
    for task in (task for task in tasks if task.target != STREAM):
        name = identity(task.target)
        if name in sources and not request.in_place:
            raise UsageError(f"{task.target}: the output would overwrite an input; choose another, or use --in-place")
        if (other := targets.setdefault(name, task)) is not task:
            raise UsageError(f"{other.source} and {task.source} would both be written to {task.target}")
    if request.report and identity(request.report) in sources.keys() | targets.keys():
        raise UsageError(f"{request.report}: the report would overwrite an input or an output")
