"""A file that is read a chunk at a time, as often as needed."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import numpy as np

from pcfix.cloud import Cloud
from pcfix.formats.streams import FormatError, Input, open_input

T = TypeVar("T")


class NotChunkableError(Exception):
    """This variant of a format can only be read whole. The argument names it."""


class Chunked(ABC):
    """Yields consecutive rows as clouds, each as if it were a small file of its own, but without faces."""

    count: int  # of points; for text an estimate
    size: int  # in bytes, uncompressed
    extensions: tuple[str, ...]  # those under which it is written back as it was

    def __init__(self, file: Input, chunk_bytes: int) -> None:
        self.path, self.chunk_bytes, self.stamp = file.path, chunk_bytes, stamp(file.path)

    @abstractmethod
    def clouds(self, file: Input) -> Iterator[Cloud]: ...

    def __iter__(self) -> Iterator[Cloud]:
        with self.reopened() as file:
            yield from ahead(self.clouds(file))

    @contextmanager
    def reopened(self) -> Iterator[Input]:
        with open_input(self.path, self.path.suffix.lower()) as file:
            self._check_unchanged()
            yield file
            self._check_unchanged()

    def _check_unchanged(self) -> None:
        if stamp(self.path) != self.stamp:
            raise FormatError("the file changed while it was being worked on")


def stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def ahead(items: Iterator[T]) -> Iterator[T]:
    """Makes the next item on another thread while this one is used."""

    def following() -> list[T]:
        with np.errstate(all="ignore"):
            return next(([item] for item in items), [])

    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(following)
        while made := coming.result():
            coming = pool.submit(following)
            yield made.pop()
