"""A streamed file's blocks on disk: binning the points, working on one block, and finding each chunk's results."""

import hashlib
import io
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.lib import format as npy

from pcfix.atomic import atomic_write
from pcfix.cloud import Cloud
from pcfix.cloud.crs import Crs
from pcfix.cloud.fields import Fields, is_scalar
from pcfix.errors import FileError, PcfixError
from pcfix.streaming.budget import Budget
from pcfix.streaming.density import DensitySample
from pcfix.streaming.job import PARENT, ChunkResult, TiledJob
from pcfix.streaming.partition import Partition
from pcfix.streaming.scratch import FINISHED, naming

FORMAT_VERSION = 2
MEMBER = [("point", "<3f8"), ("row", "<u4"), ("core", "?")]  # and then the fields that the job reads


class BlockTable(NamedTuple):
    """Where one array of a finished block lies in its file."""

    start: int
    dtype: np.dtype
    rows: int


@dataclass(frozen=True)
class Block:
    """A box of space with its halo. Its result is three .npy arrays end to end: tolerance, core rows, added rows."""

    path: Path  # a `member` record for each point of the core and the halo, in the file's order
    result: Path  # named by a hash of the points, options and models, so that nothing stale is ever resumed
    member: np.dtype
    points: int
    core_points: int
    crs: Crs | None
    fingerprint: str  # of the options and models

    def tables(self) -> list[BlockTable] | None:
        """None unless the block is finished."""
        tables = []
        try:
            with self.result.open("rb") as stream:
                for _ in range(3):
                    npy.read_magic(stream)
                    (rows,), _, dtype = npy.read_array_header_1_0(stream)
                    tables.append(BlockTable(stream.tell(), dtype, rows))
                    stream.seek(rows * dtype.itemsize, os.SEEK_CUR)
                is_whole = stream.tell() == self.result.stat().st_size and tables[1].rows == self.core_points
        except (FileNotFoundError, ValueError):
            return None
        return tables if is_whole else None

    def finish(self, result: bytes) -> None:
        with atomic_write(self.result) as stream:
            stream.write(result)
            stream.flush()
            os.fsync(stream.fileno())  # a run may be resumed after a power cut
        self.path.unlink()


def work_on_block(job: TiledJob, block: Block, advance: Callable[[float], None]) -> bytes:
    """What local and distributed runs share. It gives what `Block.finish` takes."""
    if job.fingerprint != block.fingerprint:
        raise PcfixError("the workers differ in their version of pcfix or their models")
    try:
        members = np.fromfile(block.path, block.member)
    except OSError as error:
        advice = "workers must see the scratch folder at this path, as the same user"
        raise FileError(block.path, f"cannot read: {error.strerror}; {advice}") from error
    if len(members) != block.points:
        raise FileError(block.path, "the scratch file is cut off")
    fields = {name: members[name] for name in (block.member.names or ())[len(MEMBER) :]}
    result = job.process_block(Cloud(members["point"].copy(), fields, crs=block.crs), advance)
    added = dict(result.added)
    parents = added.pop(PARENT, np.zeros(0, int))
    own = np.flatnonzero(members["core"][parents])
    own = own[np.argsort(parents[own], kind="stable")]
    stream = io.BytesIO()
    np.save(stream, np.array([result.tolerance], "<f8"))
    np.save(stream, _records(members["row"], result.values, members["core"]))
    np.save(stream, _records(members["row"][parents], added, own))
    return stream.getvalue()


def _records(rows: np.ndarray, arrays: Fields, chosen: np.ndarray) -> np.ndarray:
    arrays = {"row": rows, **arrays}
    records = np.empty(len(rows[chosen]), [(name, array.dtype, array.shape[1:]) for name, array in arrays.items()])
    for name, array in arrays.items():
        records[name] = array[chosen]
    return records


class Blocks:
    """All blocks of a file."""

    def __init__(
        self,
        chunks: Iterable[Cloud],
        density: DensitySample,
        budget: Budget,
        folder: Path,
        fingerprint: str,
        least_halo: float,
    ) -> None:
        """Reads the chunks, and writes each point to the blocks that see it."""
        frame, crs = density.sample.metric_frame(), density.sample.crs
        sample, member = frame.to_metric(density.sample.points), np.dtype([*MEMBER, *density.field_types.items()])
        partition = Partition(sample, density.weights, budget.block_points, budget.most_points, least_halo)
        paths = [folder / f"{block}.points" for block in range(partition.count)]
        hashes = [hashlib.sha256(f"{FORMAT_VERSION} {fingerprint} {crs} {member}".encode()) for _ in paths]
        sizes, cores, self.first_rows = np.zeros(len(paths), int), [np.zeros(len(paths), np.uint32)], [0]
        for chunk in chunks:
            members = _members_of(chunk, self.first_rows[-1], member, list(density.field_types))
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
            Block(
                paths[i],
                folder / (hashes[i].hexdigest() + FINISHED),
                member,
                int(sizes[i]),
                int(core),
                crs,
                fingerprint,
            )
            for i, core in zip(filled, self.places[-1], strict=True)
        ]

    def in_order_of_need(self) -> list[Block]:
        """By the first chunk that each holds points of, so that writing can begin early."""
        return [self.all[i] for i in np.argsort((self.places == 0).sum(0), kind="stable")]

    def holding(self, number: int) -> list[Block]:
        """The blocks that answer for points of that chunk."""
        return [self.all[i] for i in np.flatnonzero(self.places[number + 1] > self.places[number])]

    def result(self, number: int) -> ChunkResult:
        """For the chunk of that number, once the blocks `holding` it are finished."""
        (first, last), values, added, tolerance = self.first_rows[number : number + 2], [], [], np.inf
        for block, start, end in zip(self.all, *self.places[number : number + 2].tolist(), strict=True):
            if start == end:
                continue
            with naming(block.result.parent):
                if (tables := block.tables()) is None:
                    raise FileError(block.result, "the scratch file is cut off")
                limit, core, new = (
                    np.memmap(block.result, table.dtype, "r", table.start, table.rows)
                    if table.rows
                    else np.zeros(0, table.dtype)
                    for table in tables
                )
                tolerance = min(tolerance, float(limit[0]))
                values.append(np.array(core[start:end]))
                added.append(np.array(new[slice(*np.searchsorted(new["row"], [first, last]))]))
        (rows, own), (parents, children) = _arrays(values, first), _arrays(added, first)
        return ChunkResult(rows, own, children | {PARENT: parents} if len(parents) else {}, tolerance)


def _arrays(parts: Sequence[np.ndarray], first_row: int) -> tuple[np.ndarray, Fields]:
    """The records' rows within their chunk, and their other columns."""
    if not (parts := [part for part in parts if len(part)]):
        return np.zeros(0, np.int64), {}
    arrays = {name: np.concatenate([part[name] for part in parts]) for name in parts[0].dtype.names or ()}
    return arrays.pop("row").astype(np.int64) - first_row, arrays


def _members_of(chunk: Cloud, first_row: int, member: np.dtype, fields: list[str]) -> np.ndarray:
    members = np.zeros(len(chunk), member)
    members["point"], members["row"] = chunk.points, first_row + np.arange(len(chunk))
    for name in fields:
        if (values := chunk.field(name)) is not None and is_scalar(values):
            members[name] = values
    return members
