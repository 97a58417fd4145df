"""What a user can ask of completion."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pcfix.errors import UsageError
from pcfix.models.completion.base import axis_vector

LARGEST_COUNT = 50_000_000


@dataclass(frozen=True)
class CompletionOptions:
    """`pcfix.complete` describes each."""

    count: int | None = None
    up: str | None = None
    viewpoint: Sequence[float] | None = None
    holes: float | None = None
    normals: str = "keep"
    shape_only: bool = False
    keep_floor: bool = False
    force: bool = False

    def __post_init__(self) -> None:
        if self.count is not None and not 1 <= self.count <= LARGEST_COUNT:
            raise UsageError(f"the number of points must be from 1 to {LARGEST_COUNT:,}, not {self.count}")
        if self.up is not None:
            axis_vector(self.up)
        if self.viewpoint is not None and (np.shape(self.viewpoint) != (3,) or not np.isfinite(self.viewpoint).all()):
            raise UsageError(f"the viewpoint must be three finite numbers, not {self.viewpoint}")
        if self.normals not in ("keep", "add"):
            raise UsageError(f"normals must be keep or add, not {self.normals!r}")
        if self.holes is not None and not 0 < self.holes < math.inf:
            raise UsageError(f"the size of holes must be a distance above 0, not {self.holes:g}")
        if self.holes is not None and (self.count is not None or self.shape_only):
            raise UsageError("--holes adds nothing else, so it cannot be combined with --points or --shape-only")

    @property
    def up_vector(self) -> np.ndarray | None:
        return None if self.up is None else axis_vector(self.up).double().numpy()
