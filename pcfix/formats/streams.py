"""What a format's `read` and `write` are handed, and packed binary records."""

import io
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

import numpy as np

from pcfix.atomic import atomic_write
from pcfix.errors import FileError, UsageError

RECORDS_PER_WRITE = 1 << 15  # stays in the cache
PADDING = b"\0 \t\r\n\x1a"


class FormatError(Exception):
    """Why a file cannot be read or written. `read` and `write` add its name and raise FileError."""


def cut_off(promised: object, what: str, held: object) -> FormatError:
    return FormatError(f"cut off: the header promises {promised} {what}, but the file holds {held}")


def surplus(promised: int, what: str, found: str) -> FormatError:
    """For a count that was not brought up to date. Reading only so many would lose the others."""
    return FormatError(f"the header counts {promised} {what}, but the file holds {found}; correct the header's count")


@dataclass
class Input:
    """An open file, as a format's reader gets it."""

    stream: BinaryIO  # seekable
    path: Path
    extension: str
    columns: tuple[str, ...] | None = None  # the user's names for the columns of a table
    chunk_bytes: int | None = None  # None: the whole file is one chunk

    def remaining(self) -> int:
        here = self.stream.tell()
        end = self.stream.seek(0, os.SEEK_END)
        self.stream.seek(here)
        return max(end - here, 0)

    def records(self, dtype: np.dtype, count: int, what: str = "points") -> np.ndarray:
        """The next `count` records. A count that the file cannot hold is refused before any memory is taken."""
        self.check_holds(dtype.itemsize, count, what)
        memory = np.empty(count * dtype.itemsize, np.uint8)
        self.stream.readinto(memory)  # type: ignore[attr-defined]
        return np.ndarray(count, dtype, memory)

    def check_ends(self, record_size: int, count: int, what: str = "points", end: int | None = None) -> None:
        """Refuses a record's worth of data, or more, between here and `end`. Padding is fine."""
        size = self.remaining() if end is None else min(end - self.stream.tell(), self.remaining())
        fill, blocks = b"", range(0, size if size >= record_size > 0 else 0, 1 << 20)
        for block in (self.stream.read(min(1 << 20, size - start)) for start in blocks):
            fill = fill or block[:1]
            if block.strip(PADDING) and block.strip(fill):
                raise surplus(count, what, f"room for {size // record_size} more")

    def skip(self, record_size: int, count: int, what: str) -> None:
        self.check_holds(record_size, count, what)
        self.stream.seek(record_size * count, os.SEEK_CUR)

    def check_holds(self, record_size: int, count: int, what: str) -> None:
        if count * record_size > self.remaining():
            raise cut_off(count, what, self.remaining() // record_size)


@contextmanager
def open_input(path: str | os.PathLike[str], extension: str) -> Iterator[Input]:
    """A file, or standard input for "-". Whatever goes wrong in the block becomes a FileError that names it."""
    try:
        with io.BytesIO(sys.stdin.buffer.read()) if is_standard_stream(path) else Path(path).open("rb") as opened:
            file = Input(opened if opened.seekable() else io.BytesIO(opened.read()), Path(path), extension)
            if not file.remaining():
                raise FormatError("the file is empty")
            yield file
    except (FormatError, UsageError) as error:
        raise FileError(path, str(error)) from error
    except OSError as error:
        raise FileError(path, f"cannot read: {error.strerror or error}") from error
    except MemoryError as error:
        raise FileError(path, "not enough memory to read it") from error


def is_standard_stream(path: str | os.PathLike[str]) -> bool:
    return os.fspath(path) == "-"


@dataclass
class Output:
    """An open file, as a format's writer gets it, with what the user should be told afterwards."""

    stream: BinaryIO
    path: Path
    extension: str
    lost: list[str] = field(default_factory=list)  # what the format cannot hold
    notes: list[str] = field(default_factory=list)

    def write_records(self, columns: Sequence[np.ndarray], types: Sequence[np.dtype]) -> None:
        record = np.dtype([("", dtype, column.shape[1:]) for column, dtype in zip(columns, types, strict=True)])
        for start in range(0, len(columns[0]), RECORDS_PER_WRITE):
            block = np.empty(min(RECORDS_PER_WRITE, len(columns[0]) - start), record)
            for name, column in zip(record.names or (), columns, strict=True):
                block[name] = column[start : start + len(block)]
            self.stream.write(block.view(np.uint8).data)


@contextmanager
def open_output(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that appears when the block ends without an error, or standard output for "-"."""
    if not is_standard_stream(path):
        with atomic_write(path) as stream:
            yield stream
        return
    whole = io.BytesIO()  # a failure half way must not leave half a file in the pipe
    try:
        yield whole
        sys.stdout.buffer.write(whole.getbuffer())
        sys.stdout.buffer.flush()
    except OSError as error:
        raise FileError(path, f"cannot write: {error.strerror or error}") from error


def native(values: np.ndarray) -> np.ndarray:
    """A contiguous copy in this machine's byte order, which does not keep the whole file in memory."""
    return values.astype(values.dtype.newbyteorder("="), order="C")


def whole_number(word: str, what: str) -> int:
    if not (word.isascii() and word.isdigit() and len(word) < 19):
        raise FormatError(f"{what} is {word[:40]!r}, not a count")
    return int(word)
