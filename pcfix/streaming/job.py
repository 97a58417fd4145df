"""What a job provides in order to be streamed. It must work in tiles: a point's result depends only on those near it.

The work on blocks may happen in other processes, and the assembly happens where the file is written.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import inf
from typing import Any, Protocol

import numpy as np

from pcfix.cloud import Cloud
from pcfix.cloud.fields import Fields

PARENT = "parent"


@dataclass(frozen=True)
class BlockResult:
    """A job's result for a block. The names and types of the arrays must be the same for every block."""

    values: Fields  # arrays with a row for each of the block's points, such as its new position
    added: Fields = field(default_factory=dict)  # with a row for each new point; PARENT is the row that it belongs to
    tolerance: float = inf  # the furthest that writing may round a point


@dataclass(frozen=True)
class ChunkResult:
    """The blocks' results for one chunk of the file."""

    rows: np.ndarray  # of the chunk; the others are no measurements, and were in no block
    values: Fields  # for `rows`; empty if there are none
    added: Fields  # with PARENT as a row of the chunk; empty if there are none
    tolerance: float


class TiledJob(Protocol):
    @property
    def fingerprint(self) -> str:
        """Changes with anything that changes the results, so that nothing stale is resumed."""

    @property
    def leaves_cores_free(self) -> bool:
        """Whether another thread may bin and write files while a block is processed."""

    def process_block(self, block: Cloud, advance: Callable[[float], None]) -> BlockResult:
        """`block` holds measured points with their halo. Results for the halo, and its children, are discarded."""


class Assembly(Protocol):
    """Puts one file's results back together. It needs no model."""

    stage: str  # what the report calls the work on the blocks
    fields: tuple[str, ...]  # those that the job reads, by any alias; blocks have the ones that the file has

    def finish(self, chunk: Cloud, result: ChunkResult) -> Cloud:
        """What is written for a chunk. It is called once for each, in the file's order."""

    def summary(self, sample: Cloud) -> tuple[dict[str, Any], list[str]]:
        """The file's facts and notes, after the last chunk. `sample` is a few of its points, with its CRS."""
