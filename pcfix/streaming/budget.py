"""How a bound on memory is shared between the networks and the points. The figures are measured, and rounded up."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pcfix.errors import UsageError
from pcfix.streaming.job import Assembly

MB, GB = 10**6, 10**9
USUAL, LEAST = 3 * GB, 700 * MB
AT_REST = 520 * MB  # the libraries and the models
PER_BATCH_POINT, PER_POINT = 2500, 400  # bytes
AT_REST_COPYING, PER_COPIED_POINT = 200 * MB, 130
PER_FILE_BYTE = 4  # the file's records, its fields, and both again while it is written
MOST_BLOCK_POINTS, MOST_CHUNK_BYTES = 2_000_000, 8 * MB
HALO_ROOM = 1.3
TYPICAL = 0.5  # of the worst case, which is a cloud too crowded for its noise


@dataclass(frozen=True)
class Budget:
    """Nothing here depends on what is free at the moment, so that runs repeat."""

    bound: int = USUAL  # files that need more are streamed
    ceiling: int | None = None  # files that need more, and cannot be streamed, are refused
    has_model: bool = True  # else the points are only copied

    @property
    def batch_points(self) -> int:
        return (self.bound - AT_REST) // 3 // PER_BATCH_POINT

    @property
    def most_points(self) -> int:
        """In one block, with its halo."""
        return (self.bound - AT_REST - self.batch_points * PER_BATCH_POINT) // PER_POINT

    @property
    def block_points(self) -> int:
        return min(int(self.most_points / HALO_ROOM), MOST_BLOCK_POINTS)

    @property
    def largest_sample(self) -> int:
        return min(self.most_points // 2, MOST_BLOCK_POINTS)

    @property
    def chunk_bytes(self) -> int:
        return min(2 * self.most_points, MOST_CHUNK_BYTES)

    def needed(self, points: int, file_bytes: int) -> int:
        """To do a file whole, at worst."""
        if not self.has_model:
            return AT_REST_COPYING + points * PER_COPIED_POINT + file_bytes * PER_FILE_BYTE
        batch = min(points, self.batch_points, USUAL // 3 // PER_BATCH_POINT)
        return AT_REST + batch * PER_BATCH_POINT + points * PER_POINT + file_bytes * PER_FILE_BYTE

    def excess(self, points: int, file_bytes: int) -> str | None:
        """Why a file cannot be done whole. A bound that was asked for must hold; else what may fit is tried."""
        share = 1 if self.ceiling == self.bound else TYPICAL
        needed = self.needed(int(points * share), int(file_bytes * share))
        if self.ceiling is None or needed <= self.ceiling:
            return None
        limit = format_size(self.ceiling)
        return f"about {points:,} points need {format_size(needed)} of memory, and the limit is {limit}"


@dataclass(frozen=True)
class Streaming:
    """How to do the files that are over the budget."""

    budget: Budget
    scratch: Path | None = None
    assembly: Callable[[int], Assembly] | None = None  # made for each file, from about how many points it has
    least_halo: float = 0  # how far a block must see beyond its core, in the metric frame, however dense the points


def budget_for(max_memory: str | None, is_local: bool) -> Budget:
    """From the value of --max-memory or, where the work is done on this machine, from its memory."""
    if max_memory is not None:
        return Budget(bound := parse_size(max_memory), bound)
    if not is_local:
        return Budget()
    installed = installed_memory()
    return Budget(max(min(USUAL, installed * 3 // 4), LEAST), installed)


def parse_size(text: str) -> int:
    size = re.fullmatch(r"(\d+\.?\d*) *([MGT])(i?)B?", text.strip(), re.IGNORECASE)
    if size is None:
        raise UsageError(f"--max-memory {text}: give a size with its unit, such as 800MB or 4GB")
    bound = int(float(size[1]) * (1024 if size[3] else 1000) ** ("MGT".index(size[2].upper()) + 2))
    if bound < LEAST:
        raise UsageError(f"--max-memory {text}: the libraries and models alone need {format_size(LEAST)}")
    return bound


def installed_memory() -> int:
    """The machine's, or its container's."""
    import psutil

    limit = Path("/sys/fs/cgroup/memory.max")
    told = limit.read_text().strip() if limit.is_file() else ""
    total: int = psutil.virtual_memory().total
    return min(total, int(told)) if told.isdigit() else total


def format_size(size: float) -> str:
    return f"{size / GB:.1f} GB" if size >= GB else f"{size / MB:.0f} MB"
