"""Reading a file, whole or a chunk at a time."""

import logging
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import numpy as np

from pcfix.cloud import Cloud
from pcfix.errors import FileError, UsageError
from pcfix.formats.columns import column_names
from pcfix.formats.forks import fork_safely
from pcfix.formats.registry import FORMATS, READABLE, extension_of, refusal
from pcfix.formats.streams import FormatError, is_standard_stream, open_input

log = logging.getLogger(__name__)
T = TypeVar("T")
CHUNK_BYTES = 8_000_000
MOST_NOTES = 10


def read(path: str | os.PathLike[str], format: str | None = None, columns: str | Sequence[str] | None = None) -> Cloud:
    """Reads a point cloud or a mesh. If it was not obvious where the coordinates are, a warning is logged.

    Args:
        path: the file, or "-" for standard input.
        format: an extension such as "ply", to be used instead of the file's own.
        columns: the names of the columns of a text table or a .bin file, such as "id,x,y,z". `lon,lat,z` means
            degrees, and `_` leaves a column unnamed. Formats that name their own fields ignore it.

    Raises:
        FileError: if the file cannot be read, with the cause.
    """
    cloud, notes = fork_safely(_read_whole, path, format, columns)
    for note in notes:
        log.warning("%s: %s", path, note, extra={"label": "note"})
    return cloud


def _read_whole(
    path: str | os.PathLike[str], format: str | None, columns: str | Sequence[str] | None
) -> tuple[Cloud, list[str]]:
    (cloud,) = reader = read_chunks(path, format, columns, chunk_bytes=None)
    return cloud, list(reader.notes)


def read_chunks(
    path: str | os.PathLike[str],
    format: str | None = None,
    columns: str | Sequence[str] | None = None,
    chunk_bytes: int | None = CHUNK_BYTES,
) -> "ChunkReader":
    """Reads a file as consecutive clouds, each of which keeps the file's fields. `write` takes them back.

    LAS, LAZ, binary PLY and text tables come in chunks, without their faces; any other file is one chunk.

    Args:
        path, format, columns: as for `read`.
        chunk_bytes: about how much of the uncompressed file a chunk holds. None: all of it.
    """
    extension = extension_of(path, format)
    if extension not in READABLE:
        raise FileError(path, refusal("read", extension, READABLE))
    if chunk_bytes is not None and chunk_bytes < 1:
        raise UsageError(f"chunk_bytes must be 1 or more, not {chunk_bytes}")
    return ChunkReader(path, extension, column_names(columns), chunk_bytes)


class ChunkReader:
    """A file's chunks. Each iteration reads the file again, and refuses it if it has changed meanwhile."""

    def __init__(
        self, path: str | os.PathLike[str], extension: str, columns: tuple[str, ...] | None, chunk_bytes: int | None
    ) -> None:
        self.path, self.extension, self.columns = path, extension, columns
        self.can_reread = not is_standard_stream(path) and os.path.isfile(path)
        self.chunk_bytes, self.stamp = chunk_bytes if self.can_reread else None, stamp(Path(path))
        self.notes: list[str] = []  # on how the chunks so far were read, where that was not obvious
        self.rows = 0  # read so far

    def __iter__(self) -> Iterator[Cloud]:
        return ahead(self._chunks()) if self.chunk_bytes else self._chunks()

    def _chunks(self) -> Iterator[Cloud]:
        with open_input(self.path, self.extension) as file:
            file.columns, file.chunk_bytes, self.rows = self.columns, self.chunk_bytes, 0
            self._check_unchanged()
            chunks = FORMATS[self.extension].read(file)
            while (chunk := following(chunks)) is not None:
                self.rows += len(chunk)
                new = [note for note in (chunk.source.notes if chunk.source else ()) if note not in self.notes]
                self.notes += new[: MOST_NOTES - len(self.notes)]
                if len(chunk):
                    yield chunk
            self._check_unchanged()
            if not self.rows:
                raise FormatError("the file holds no points")

    def _check_unchanged(self) -> None:
        if self.can_reread and stamp(Path(self.path)) != self.stamp:
            raise FormatError("the file changed while it was being worked on")


def stamp(path: Path) -> tuple[int, int] | None:
    """A file's size and time of change, or None if it is not there."""
    with suppress(OSError):
        status = path.stat()
        return status.st_size, status.st_mtime_ns
    return None


def following(items: Iterator[T]) -> T | None:
    with np.errstate(all="ignore"):  # a file may hold any bit pattern
        return next(items, None)


def ahead(items: Iterator[T]) -> Iterator[T]:
    """Makes the next item on another thread while this one is used."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(following, items)
        while (item := coming.result()) is not None:
            coming = pool.submit(following, items)
            yield item
