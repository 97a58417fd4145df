"""Runs a network over clouds of any size, in tiles that are packed into batches that fit the device."""

import logging
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pcfix.errors import PcfixError
from pcfix.geometry.cells import Cells
from pcfix.geometry.tiles import Tile, cut_tiles
from pcfix.kernels.devices import batch_points_for, is_out_of_memory
from pcfix.kernels.packed import Packed
from pcfix.models.pyramid import Levels, Pyramid, coarsest_levels

log = logging.getLogger(__name__)

FEWEST_BATCH_POINTS = 5_000

# Takes a batch, and the length of each point's unit (N,) in the cloud's own. Returns tensors of N rows each.
Forward = Callable[[Pyramid, Tensor], Sequence[Tensor]]


class Query(NamedTuple):
    """A cloud to run a network on."""

    points: np.ndarray  # (N, 3) float64, finite
    wanted: np.ndarray | None = None  # (N,) the other rows are only context, and their outputs are 0
    cells: Cells | None = None  # of the points, if they are at hand


class TiledInference:
    """`batch_points` bounds the memory. It suits the device by default, and shrinks if the device runs out."""

    def __init__(self, device: torch.device, batch_points: int | None = None) -> None:
        self.device, self.batch_points = device, batch_points or batch_points_for(device)

    def run(self, queries: Sequence[Query], forward: Forward, advance: Callable[[int], None]) -> list[list[np.ndarray]]:
        """The outputs of `forward` for each query. `advance` is told how many more points are done."""
        while True:
            outputs, done = [list[np.ndarray]() for _ in queries], 0
            try:
                for batch in self._batches(queries):
                    for (number, tile), values in zip(batch, self._infer(queries, batch, forward), strict=True):
                        _store(outputs[number], len(queries[number].points), tile, values)
                    done += (count := sum(int(tile.core.sum()) for _, tile in batch))
                    advance(count)
                return outputs
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
            advance(-done)
            self._shrink(sum(len(query.points) for query in queries))

    def _shrink(self, points: int) -> None:
        if self.batch_points <= FEWEST_BATCH_POINTS:
            advice = "" if self.device.type == "cpu" else "; try --device cpu"
            raise PcfixError(f"{self.device} is out of memory even for {self.batch_points:,} points{advice}")
        self.batch_points = max(min(self.batch_points, points) // 2, FEWEST_BATCH_POINTS)
        log.info("%s ran out of memory; going on with batches of %s points", self.device, f"{self.batch_points:,}")
        torch.cuda.empty_cache()

    def _batches(self, queries: Sequence[Query]) -> Iterator[list[tuple[int, Tile]]]:
        """Tiles, each with the number of its query."""
        batch: list[tuple[int, Tile]] = []
        size = 0
        for number, query in enumerate(queries):
            for tile in cut_tiles(query.cells or Cells(query.points), self.batch_points, query.wanted):
                if batch and size + len(tile.rows) > self.batch_points:
                    yield batch
                    batch, size = [], 0
                batch.append((number, tile))
                size += len(tile.rows)
        if batch:
            yield batch

    @torch.inference_mode()
    def _infer(
        self, queries: Sequence[Query], batch: list[tuple[int, Tile]], forward: Forward
    ) -> list[list[np.ndarray]]:
        parts = (tile.local(queries[number].points) for number, tile in batch)
        cloud = Packed.of([torch.from_numpy(part).to(self.device) for part in parts])
        levels = Levels.of(cloud, coarsest_levels(np.concatenate([tile.rows for _, tile in batch])))
        units = np.repeat(np.array([tile.unit for _, tile in batch], np.float32), cloud.sizes())
        outputs = forward(Pyramid(cloud.points, levels), torch.from_numpy(units).to(self.device))
        arrays = [values.cpu().numpy() for values in outputs]
        return [[values[rows] for values in arrays] for rows in cloud.spans()]


def _store(outputs: list[np.ndarray], count: int, tile: Tile, values: list[np.ndarray]) -> None:
    if not outputs:
        outputs += [np.zeros((count, *value.shape[1:]), value.dtype) for value in values]
    for output, value in zip(outputs, values, strict=True):
        output[tile.rows[tile.core]] = value[tile.core]
