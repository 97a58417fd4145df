"""What a batch needs from denoising, completion or upsampling, and what it gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from pcfix.batch.plan import Task
from pcfix.cloud import Cloud
from pcfix.errors import FileError, PcfixError


@dataclass(frozen=True)
class Product:
    """What a job made of one cloud."""

    cloud: Cloud
    facts: dict[str, Any]  # for the summary and the JSON report
    notes: Sequence[str] = ()  # what the user should hear even when quiet


class Job(Protocol):
    device: str  # for people
    group_points: int  # small clouds are gathered until they have this many

    def __call__(self, clouds: Sequence[Cloud], advance: Callable[[float], None]) -> Sequence[Product | PcfixError]:
        """A product for each cloud, or why it was refused. `advance` is told each further share of the work done."""


@dataclass
class Outcome:
    """What became of one file."""

    task: Task
    status: Literal["done", "skipped", "failed"]
    facts: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    error: str | None = None
    seconds: float = 0  # reading, computing and writing; clouds that shared a batch split its time by their sizes
    input_notes: list[str] = field(default_factory=list)  # how the input was read; `notes` are about the output


def failure(task: Task, error: Exception) -> Outcome:
    if isinstance(error, MemoryError):
        error = PcfixError("not enough memory")
    elif not isinstance(error, PcfixError):
        error = PcfixError(f"unexpected {type(error).__name__}: {' '.join(str(error).split())}")
    named = error if isinstance(error, FileError) else FileError(task.source, str(error))
    return Outcome(task, "failed", error=str(named))
