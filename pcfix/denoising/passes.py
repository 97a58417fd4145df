"""One pass of the networks over clouds of any size: tiles, packed into batches that fit the device."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from pcfix.errors import PcfixError
from pcfix.geometry.cells import Cells
from pcfix.geometry.tiles import Tile, cut_tiles
from pcfix.kernels.devices import is_out_of_memory
from pcfix.kernels.packed import Packed
from pcfix.models.pyramid import Levels, Pyramid, coarsest_levels

log = logging.getLogger(__name__)

BATCH_POINTS = {"cpu": 330_000, "cuda": 3_000_000, "mps": 120_000}  # halos included
FEWEST_BATCH_POINTS = 5_000

# Given a batch and each point's unit (N,), in the cloud's own unit, returns named values of N rows each.
Look = Callable[[Pyramid, Tensor], dict[str, Tensor]]


@dataclass
class Survey:
    """A cloud to be looked at, and what was found. Rows that are not wanted serve as context, and are found 0."""

    points: np.ndarray  # (N, 3) float64, finite
    wanted: np.ndarray | None = None
    cells: Cells | None = None  # of the points, if they are at hand
    found: dict[str, np.ndarray] = field(default_factory=dict)

    def store(self, tile: Tile, values: dict[str, np.ndarray]) -> None:
        rows = tile.rows[tile.core]
        for name, value in values.items():
            if name not in self.found:
                self.found[name] = np.zeros((len(self.points), *value.shape[1:]), value.dtype)
            self.found[name][rows] = value[tile.core]


class Meter:
    """Turns points done into shares of the work, which may turn out to be more than was planned."""

    def __init__(self, advance: Callable[[float], None], planned: int) -> None:
        self.advance, self.planned, self.done = advance, max(planned, 1), 0

    def __call__(self, points: int, more_planned: int = 0) -> None:
        before = self.done / self.planned
        self.done, self.planned = self.done + points, self.planned + more_planned
        self.advance(self.done / self.planned - before)


class Passes:
    def __init__(self, device: torch.device, batch_points: int | None = None) -> None:
        self.device, self.batch_points = device, batch_points or BATCH_POINTS[device.type]

    def run(self, surveys: Sequence[Survey], look: Look, advance: Callable[[int], None]) -> None:
        """Fills in each survey's findings, and tells `advance` how many more points are done."""
        while True:
            done = 0
            try:
                for batch in self._batches(surveys):
                    self._look_at(batch, look)
                    done += (count := sum(int(tile.core.sum()) for _, tile in batch))
                    advance(count)
                return
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
            advance(-done)
            self._shrink(sum(len(survey.points) for survey in surveys))

    def _shrink(self, points: int) -> None:
        if self.batch_points <= FEWEST_BATCH_POINTS:
            raise PcfixError(f"{self.device} is out of memory even for {self.batch_points:,} points; try --device cpu")
        self.batch_points = max(min(self.batch_points, points) // 2, FEWEST_BATCH_POINTS)
        log.info("%s ran out of memory; going on with batches of %s points", self.device, f"{self.batch_points:,}")
        torch.cuda.empty_cache()

    def _batches(self, surveys: Sequence[Survey]) -> Iterator[list[tuple[Survey, Tile]]]:
        batch: list[tuple[Survey, Tile]] = []
        size = 0
        for survey in surveys:
            for tile in cut_tiles(survey.cells or Cells(survey.points), self.batch_points, survey.wanted):
                if batch and size + len(tile.rows) > self.batch_points:
                    yield batch
                    batch, size = [], 0
                batch.append((survey, tile))
                size += len(tile.rows)
        if batch:
            yield batch

    @torch.inference_mode()
    def _look_at(self, batch: list[tuple[Survey, Tile]], look: Look) -> None:
        cloud = Packed.of([torch.from_numpy(tile.local(survey.points)).to(self.device) for survey, tile in batch])
        levels = Levels.of(cloud, coarsest_levels(np.concatenate([tile.rows for _, tile in batch])))
        units = np.repeat(np.array([tile.unit for _, tile in batch], np.float32), cloud.sizes())
        found = look(Pyramid(cloud.points, levels), torch.from_numpy(units).to(self.device))
        arrays = {name: values.cpu().numpy() for name, values in found.items()}
        for (survey, tile), rows in zip(batch, cloud.spans(), strict=True):
            survey.store(tile, {name: values[rows] for name, values in arrays.items()})
