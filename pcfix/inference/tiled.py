"""Runs a network over clouds of any size, in tiles that are packed into batches that fit the device."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pcfix.errors import PcfixError
from pcfix.geometry.cells import Cells
from pcfix.geometry.tiles import Tile, cut_tiles
from pcfix.kernels.devices import batch_points_for, is_out_of_memory
from pcfix.kernels.packed import Packed
from pcfix.kernels.transfer import start_download, to_device
from pcfix.models.pyramid import Levels, Pyramid, coarsest_levels

log = logging.getLogger(__name__)

FEWEST_BATCH_POINTS = 5_000

# Takes a batch, and the length of each point's unit (N,) in the cloud's own. Returns float32 tensors of N rows each.
Forward = Callable[[Pyramid, Tensor], Sequence[Tensor]]
TileBatch = list[tuple[int, Tile]]  # tiles, each with the number of its query


class Query(NamedTuple):
    """A cloud to run a network on."""

    points: np.ndarray  # (N, 3) float64, finite
    wanted: np.ndarray | None = None  # (N,) the other rows are only context, and their outputs are 0
    cells: Cells | None = None  # of the points, if they are at hand


class TiledInference:
    """`batch_points` bounds the memory. It suits the device by default, and shrinks if the device runs out."""

    def __init__(self, device: torch.device, batch_points: int | None = None) -> None:
        self.device, self.batch_points = device, batch_points or batch_points_for(device)

    @torch.inference_mode()
    def run(self, queries: Sequence[Query], forward: Forward, advance: Callable[[int], None]) -> list[list[np.ndarray]]:
        """The outputs of `forward` for each query. `advance` is told how many more points are done."""
        while True:
            outputs, done = [list[np.ndarray]() for _ in queries], 0
            try:
                for batch, values in self._results(queries, forward):
                    for number, tile in batch:
                        rows = torch.from_numpy(tile.rows[tile.core]).long()
                        _store(outputs[number], len(queries[number].points), rows, [v[: len(rows)] for v in values])
                        values, done = [value[len(rows) :] for value in values], done + len(rows)
                        advance(len(rows))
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

    def _batches(self, queries: Sequence[Query]) -> Iterator[TileBatch]:
        batch: TileBatch = []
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

    def _results(self, queries: Sequence[Query], forward: Forward) -> Iterator[tuple[TileBatch, list[Tensor]]]:
        """Each batch with the outputs of its core rows. A card is given the next before the host waits for this one."""
        queued = deque[tuple[TileBatch, list[Callable[[], Tensor]]]]()
        for batch in chain(self._batches(queries), [None]):
            if batch:
                queued.append((batch, self._infer(queries, batch, forward)))
            while len(queued) > (batch is not None and self.device.type == "cuda"):
                finished, downloads = queued.popleft()
                yield finished, [finish() for finish in downloads]

    def _infer(self, queries: Sequence[Query], batch: TileBatch, forward: Forward) -> list[Callable[[], Tensor]]:
        def uploaded(parts: Iterable[np.ndarray]) -> Tensor:
            return to_device(torch.from_numpy(np.concatenate(list(parts))), self.device)

        tiles = [tile for _, tile in batch]
        points = uploaded(tile.local(queries[number].points) for number, tile in batch)
        cloud = Packed(points, (0, *accumulate(len(tile.rows) for tile in tiles)))
        levels = Levels.of(cloud, coarsest_levels(np.concatenate([tile.rows for tile in tiles])))
        units = uploaded(np.full(len(tile.rows), tile.unit, np.float32) for tile in tiles)
        core = uploaded(span.start + np.flatnonzero(tile.core) for tile, span in zip(tiles, cloud.spans(), strict=True))
        outputs = forward(Pyramid(points, levels), units)
        return [start_download(values if len(core) == len(points) else values[core]) for values in outputs]


def _store(outputs: list[np.ndarray], count: int, rows: Tensor, values: list[Tensor]) -> None:
    if not outputs:
        outputs += [np.zeros((count, *value.shape[1:]), np.float32) for value in values]
    for output, value in zip(outputs, values, strict=True):
        torch.from_numpy(output)[rows] = value
