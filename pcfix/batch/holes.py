"""Closing the holes of a streamed file: the work on one block, and putting the blocks' new points into the file."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from pcfix.cloud import Cloud
from pcfix.completion import Completed
from pcfix.completion.assembly import with_holes_filled
from pcfix.completion.options import CompletionOptions
from pcfix.completion.settings import SETTINGS
from pcfix.completion.solids.normals import plane_normals
from pcfix.streaming.budget import Budget, Streaming
from pcfix.streaming.job import PARENT, BlockResult, ChunkResult


def streaming_for(options: CompletionOptions, budget: Budget, scratch: Path | None) -> Streaming:
    """A block's halo holds the largest hole that is to be closed."""
    assert options.holes is not None
    return Streaming(budget, scratch, lambda points: HolesAssembly(options), SETTINGS.halo * options.holes)


def fill_block(block: Cloud, options: CompletionOptions) -> BlockResult:
    """The block has no fields, so only the assembly can turn the new normals to the side of the file's own."""
    result, old = with_holes_filled(block, options), len(block)
    assert result.expected_error is not None
    values = {"holes": np.bincount(result.hole_rows, minlength=old).astype(np.uint8)}
    if (normals := result.normals) is None:
        points = block.metric_frame().to_metric(result.points)
        new_normals = plane_normals(points, points[old:], np.zeros(3)) if len(points) > old else np.zeros((0, 3))
    else:
        values["normals"], new_normals = normals[:old].astype(np.float32), normals[old:]
    added = {PARENT: result.parents, "points": result.points[old:], "error": result.expected_error[old:]}
    return BlockResult(values, added | {"normals": new_normals.astype(np.float32)})


class HolesAssembly:
    """A hole across two blocks may be miscounted, and the median expected error is that of the chunks' medians."""

    stage = "complete"
    fields: tuple[str, ...] = ()

    def __init__(self, options: CompletionOptions) -> None:
        self.options, self.counts, self.errors = options, Counter[str](), list[float]()

    def finish(self, chunk: Cloud, result: ChunkResult) -> Cloud:
        nothing = np.zeros((0, 3), np.float32)
        added = result.added or {
            PARENT: np.zeros(0, int),
            "points": nothing,
            "error": nothing[:, 0],
            "normals": nothing,
        }
        points, error = np.r_[chunk.points, added["points"]], np.pad(added["error"], (len(chunk), 0))
        new_normals, normals = added["normals"], chunk.normals
        if normals is not None:
            new_normals = np.where(
                (new_normals * normals[added[PARENT]]).sum(1)[:, None] < 0, -new_normals, new_normals
            )
        elif self.options.normals == "add":
            normals = np.zeros((len(chunk), 3))
            normals[result.rows] = result.values.get("normals", nothing)
        self.counts.update(points=len(chunk), not_measured=len(chunk) - len(result.rows))
        self.counts.update(added=len(new_normals), added_in_holes=len(new_normals))
        self.counts.update(holes=int(np.sum(result.values.get("holes", 0))))
        self.errors += [float(np.median(added["error"]))] if result.added else []
        completed = Completed(points, added[PARENT], chunk, self.options, error)
        return completed.cloud_with(None if normals is None else np.r_[normals, new_normals])

    def summary(self, sample: Cloud) -> tuple[dict[str, Any], list[str]]:
        facts = Completed(sample.points, np.zeros(0, int), sample, self.options, None).summary()
        return facts | self.counts | {"expected_error": float(np.median(self.errors)) if self.errors else None}, []
