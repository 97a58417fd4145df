"""A run's settings, and their TOML file. Nothing here imports torch."""

import json
import logging
import math
import tomllib
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

from pcfix.atomic import atomic_write
from pcfix.errors import FileError, UsageError

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
CHOICES = {
    "optimiser": ("muon", "adam"),
    "up": ("x", "y", "z", "-x", "-y", "-z"),
    "noise": ("sensor", "gaussian"),
}
MAY_BE_ZERO = ("seed", "weight_decay", "generated", "hard_cases")
DROPPED = {"denoise": ("transport",), "complete": ("generated", "range_scans")}  # stored runs may still name them


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Each recipe's own defaults take the place of these."""

    task: str
    data: list[str]
    arch: str
    start: str | None = None  # the model to fine-tune; "from" in a file
    columns: str | None = None  # of the data's text tables and .bin files
    steps: int | None = None
    minutes: float | None = None
    batch: int = 8  # for each process
    learning_rate: float = 1e-3
    weight_decay: float = 0.0
    optimiser: str = "muon"
    seed: int = 0
    held_out: float = 0.1  # the share of the files
    validations: int = 10
    checkpoint_seconds: float = 60.0
    # Only for the recipes that name them in their `options`:
    unsupervised: bool = False
    noise: str | None = None
    patch: int | None = None
    up: str | None = None
    not_upright: str | None = None  # the name of a folder whose shapes `up` does not hold for
    generated: int | None = None  # thin-walled shapes added to the data
    hard_cases: float | None = None  # the share of patches that come from the scanner simulator
    teacher: str | None = None  # a model whose results on noisy meshes are to be kept
    network: dict[str, Any] = field(default_factory=dict)  # the arguments of the architecture's constructor


RECIPE_OPTIONS = frozenset(
    {"unsupervised", "noise", "patch", "up", "not_upright", "generated", "hard_cases", "teacher"}
)


def check_values(values: dict[str, Any]) -> None:
    """Raises UsageError for the first name or value that no run can have."""
    hints = get_type_hints(Settings)
    for name, value in values.items():
        if name not in hints:
            raise UsageError(f"there is no setting {name!r}; choose from {', '.join(map(_file_name, hints))}")
        kind = get_origin(hints[name]) or hints[name]
        kind = kind if kind in (list, dict, str, int, float, bool) else get_args(hints[name])[0]
        if type(value) is not kind and (type(value), kind) != (int, float):
            raise UsageError(f"{_file_name(name)} must be of type {kind.__name__}, not {value!r}")
        if kind in (int, float) and not (0 < value < math.inf or (value == 0 and name in MAY_BE_ZERO)):
            raise UsageError(f"{name} must be a positive number, not {value}")
        if name in CHOICES and value not in CHOICES[name]:
            raise UsageError(f"{name} must be one of {', '.join(CHOICES[name])}, not {value!r}")
    if values.get("held_out", 0) >= 1:
        raise UsageError("held_out is a share of the files, and must be under 1")
    if values.get("hard_cases", 0) > 1:
        raise UsageError("hard_cases is a share of the patches, and must be at most 1")
    if not all(isinstance(value, str | int | float) for value in values.get("network", {}).values()):
        raise UsageError("the network's settings must be numbers, words, true or false")
    if not all(isinstance(path, str) for path in values.get("data", ())):
        raise UsageError("data must be a list of paths")


def read_settings(path: Path) -> dict[str, Any]:
    """The settings that a file names. Its relative data paths start at its own folder."""
    values, dropped = _read_file(path)
    for name in dropped:
        log.warning("%s: the setting %r no longer exists for this task, and is left out", path, name)
    try:
        check_values(values)
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    if "data" in values:
        values["data"] = [str((path.parent / entry).resolve()) for entry in values["data"]]
    return values


def uses_dropped_settings(path: Path) -> bool:
    return bool(_read_file(path)[1])


def _read_file(path: Path) -> tuple[dict[str, Any], list[str]]:
    """Its values without the DROPPED ones, and the names of those that were in use."""
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise FileError(path, f"cannot read: {error.strerror}") from error
    except ValueError as error:
        raise FileError(path, f"not a TOML file: {error}") from error
    if (version := values.pop("format_version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise FileError(path, f"settings of format {version} need a newer pcfix")
    values = {field_name(name): value for name, value in values.items()}
    dropped = [name for name in DROPPED.get(str(values.get("task")), ()) if values.pop(name, None)]
    return values, dropped


def write_settings(path: Path, settings: Settings) -> None:
    values = {"format_version": FORMAT_VERSION, **asdict(settings)}
    network = values.pop("network")
    lines = [*_assignments({_file_name(name): value for name, value in values.items()}), "", "[network]"]
    with atomic_write(path) as stream:
        stream.write("\n".join([*lines, *_assignments(network), ""]).encode(errors="backslashreplace"))


def _assignments(values: dict[str, Any]) -> list[str]:
    """JSON's strings, numbers and lists are also TOML's."""
    return [f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in values.items() if value is not None]


def field_name(name: str) -> str:
    """From a setting's name as users write it."""
    return "start" if name == "from" else name.replace("-", "_")


def _file_name(name: str) -> str:
    return "from" if name == "start" else name
