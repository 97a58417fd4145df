"""Which file becomes which. Whatever could lose data is refused here, before any work."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pcfix.errors import FileError, UsageError
from pcfix.folders import identity, walk
from pcfix.formats import READABLE, WRITABLE, check_writable

STREAM = Path("-")
FALLBACK_FORMAT = ".ply"  # for inputs in a format that can only be read


@dataclass(frozen=True)
class Task:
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
    tasks: list[Task] = field(default_factory=list)
    skipped: list[Task] = field(default_factory=list)  # their outputs exist
    failures: list[FileError] = field(default_factory=list)  # folders that cannot be listed, or hold no cloud
    ignored: list[Path] = field(default_factory=list)  # other files in the folders


@dataclass(frozen=True)
class Request:
    inputs: Sequence[Path]
    output: str | None = None  # text, because a trailing slash means a folder
    format: str | None = None
    in_place: bool = False
    skip_existing: bool = False
    report: Path | None = None
    columns: str | None = None


def make_plan(request: Request) -> Plan:
    _check_options(request)
    plan = Plan()
    if request.output is not None and _names_one_file(request, request.output):
        tasks = [_single_task(request.inputs[0], Path(request.output), request.format)]
    else:
        folder = None if request.output is None else Path(request.output)
        tasks = list(dict.fromkeys(_mirrored_tasks(request, folder, plan)))
    tasks = [replace(task, columns=request.columns) for task in tasks]
    _check_names(tasks, request)
    for task in tasks:
        done = request.skip_existing and task.target != STREAM and os.path.isfile(task.target)
        (plan.skipped if done else plan.tasks).append(task)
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


def _single_task(source: Path, target: Path, format: str | None) -> Task:
    told_by_name = target.suffix.lower() in WRITABLE
    extension = check_writable(target, None if told_by_name else format)
    if format and source != STREAM and extension != check_writable("--format", format):
        raise UsageError(f"{target}: its extension contradicts --format {format}")
    return Task(source, target, format)


def _mirrored_tasks(request: Request, folder: Path | None, plan: Plan) -> Iterator[Task]:
    extension = request.format and check_writable("--format", request.format)
    for given in request.inputs:
        is_folder = os.path.isdir(given)
        for source in _clouds_in(given, folder, plan) if is_folder else [given]:
            if folder is None:
                yield Task(source, source)
                continue
            target = folder / (source.relative_to(given) if is_folder else source.name)
            if extension or target.suffix.lower() in READABLE - WRITABLE:
                target = target.with_suffix(extension or FALLBACK_FORMAT)
            yield Task(source, target)


def _clouds_in(folder: Path, output: Path | None, plan: Plan) -> list[Path]:
    try:
        files = list(walk(folder, frozenset({output.resolve()} - {folder.resolve()} if output else ())))
    except FileError as error:
        plan.failures.append(error)
        return []
    plan.ignored += [path for path in files if path.suffix.lower() not in READABLE]
    clouds = [path for path in files if path.suffix.lower() in READABLE]
    if not clouds:
        plan.failures.append(FileError(folder, "holds no point clouds"))
    return clouds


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
