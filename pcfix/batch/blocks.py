"""A streamed file's blocks on disk: binning the points, denoising one block, and finding each row's result."""

import hashlib
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pcfix.atomic import atomic_write
from pcfix.batch.denoise import DenoiseJob
from pcfix.cloud import Cloud
from pcfix.cloud.crs import Crs
from pcfix.denoising import Denoised, Status
from pcfix.errors import FileError, PcfixError
from pcfix.streaming.budget import Budget
from pcfix.streaming.density import DensitySample
from pcfix.streaming.partition import Partition
from pcfix.streaming.scratch import FINISHED, naming

FORMAT_VERSION = 1
EVIDENCE = ("classification", "number_of_returns")  # the fields that the denoiser reads
MEMBER = np.dtype([("point", "<3f8"), ("row", "<u4"), ("core", "?"), *((name, "u1") for name in EVIDENCE)])
RESULT = np.dtype([("point", "<3f8"), ("row", "<u4"), ("noise", "<f4"), ("move", "<f4"), ("status", "u1")])
TOLERANCE = np.dtype("<f8")  # a finished block holds this, and then a RESULT for each point of its core


@dataclass(frozen=True)
class Block:
    path: Path  # a MEMBER for each point of the core and the halo, in the file's order
    result: Path  # named by a hash of the points, options and models, so that nothing stale is ever resumed
    points: int
    core_points: int
    crs: Crs | None
    fingerprint: str  # of the options and models

    def is_finished(self) -> bool:
        size = TOLERANCE.itemsize + self.core_points * RESULT.itemsize
        return self.result.is_file() and self.result.stat().st_size == size

    def finish(self, result: bytes) -> None:
        with atomic_write(self.result) as stream:
            stream.write(result)
            stream.flush()
            os.fsync(stream.fileno())  # a run may be resumed after a power cut
        self.path.unlink()


def denoise_block(job: DenoiseJob, block: Block, advance: Callable[[float], None]) -> bytes:
    """The one job that local and distributed runs share. It gives what `Block.finish` takes."""
    if job.fingerprint != block.fingerprint:
        raise PcfixError("the workers differ in their version of pcfix or their models")
    try:
        members = np.fromfile(block.path, MEMBER)
    except OSError as error:
        advice = "workers must see the scratch folder at this path, as the same user"
        raise FileError(block.path, f"cannot read: {error.strerror}; {advice}") from error
    if len(members) != block.points:
        raise FileError(block.path, "the scratch file is cut off")
    cloud = Cloud(members["point"].copy(), {name: members[name] for name in EVIDENCE}, crs=block.crs)
    denoised, core = job.denoiser.denoise_all([cloud], advance)[0], members["core"]
    result = np.empty(block.core_points, RESULT)
    result["row"], result["point"] = members["row"][core], denoised.points[core]
    for name in "noise", "move", "status":
        result[name] = getattr(denoised, name)[core]
    return np.array(denoised.input.tolerance, TOLERANCE).tobytes() + result.tobytes()


class Blocks:
    def __init__(
        self, chunks: Iterable[Cloud], density: DensitySample, budget: Budget, folder: Path, fingerprint: str
    ) -> None:
        """Reads the chunks, and writes each point to the blocks that see it."""
        frame, crs = density.sample.metric_frame(), density.sample.crs
        sample = frame.to_metric(density.sample.points)
        partition = Partition(sample, density.weights, budget.block_points, budget.most_points)
        paths = [folder / f"{block}.points" for block in range(partition.count)]
        hashes = [hashlib.sha256(f"{FORMAT_VERSION} {fingerprint} {crs}".encode()) for _ in paths]
        sizes, cores, self.first_rows = np.zeros(len(paths), int), [np.zeros(len(paths), np.uint32)], [0]
        for chunk in chunks:
            members = _members_of(chunk, self.first_rows[-1])
            if not (usable := density.usable(chunk.points)).all():
                members = members[usable]
            cores.append(cores[-1].copy())
            for block, found in partition.members(frame.to_metric(members["point"])):
                own = members.take(found.rows)
                own["core"] = found.core
                with naming(folder), paths[block].open("ab") as stream:
                    stream.write(own.view(np.uint8).data)
                hashes[block].update(own.view(np.uint8).data)
                sizes[block] += len(own)
                cores[-1][block] += np.count_nonzero(found.core)
            self.first_rows.append(self.first_rows[-1] + len(chunk))
        filled = np.flatnonzero(cores[-1])
        self.places = np.array(cores)[:, filled]  # (chunks + 1, blocks): where a chunk's rows start in each result
        self.all = [
            Block(paths[i], folder / (hashes[i].hexdigest() + FINISHED), int(sizes[i]), int(core), crs, fingerprint)
            for i, core in zip(filled, self.places[-1], strict=True)
        ]

    def denoised(self, number: int, chunk: Cloud) -> Denoised:
        """The results for a chunk, once all blocks are finished."""
        points, status = chunk.points.copy(), np.full(len(chunk), Status.NOT_MEASURED, np.uint8)
        noise, move, tolerance = np.full(len(chunk), np.nan, np.float32), np.zeros(len(chunk), np.float32), np.inf
        for block, start, end in zip(self.all, *self.places[number : number + 2].tolist(), strict=True):
            if start == end:
                continue
            with naming(block.result.parent), block.result.open("rb") as stream:
                tolerance = min(tolerance, float(np.fromfile(stream, TOLERANCE, 1)[0]))
                found = np.fromfile(stream, RESULT, end - start, offset=start * RESULT.itemsize)
            rows = found["row"].astype(np.int64) - self.first_rows[number]
            points[rows], noise[rows], move[rows], status[rows] = (
                found[name] for name in ("point", "noise", "move", "status")
            )
        return Denoised(points, noise, move, status, replace(chunk, tolerance=tolerance))


def _members_of(chunk: Cloud, first_row: int) -> np.ndarray:
    members = np.zeros(len(chunk), MEMBER)
    members["point"], members["row"] = chunk.points, first_row + np.arange(len(chunk))
    for name in EVIDENCE:
        values = chunk.field(name)
        if values is not None and values.ndim == 1 and values.dtype.kind in "iuf":
            members[name] = np.where((values >= 0) & (values <= 255), values, 0)
    return members
