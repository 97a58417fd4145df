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

from pcfix.cloud import Cloud
from pcfix.errors import FileError, UsageError

RECORDS_PER_WRITE = 1 << 15  # stays in the cache
CHUNKS_DIFFER = "its fields need other types in some chunks than in others; raise --max-memory to do it whole"


class FormatError(Exception):
    """Why a file cannot be read or written. `read` and `write` add its name and raise FileError."""


def cut_off(promised: object, what: str, held: object) -> FormatError:
    return FormatError(f"cut off: the header promises {promised} {what}, but the file holds {held}")


@dataclass
class Input:
    stream: BinaryIO  # seekable
    path: Path
    extension: str
    columns: tuple[str, ...] | None = None  # the user's names for the columns of a table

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
    stream: BinaryIO
    path: Path
    extension: str
    lost: list[str] = field(default_factory=list)  # what the format cannot hold
    notes: list[str] = field(default_factory=list)
    overview: Cloud | None = None  # when writing in chunks, what stands for the whole in choosing the precision

    def write_records(self, columns: Sequence[np.ndarray], types: Sequence[np.dtype]) -> None:
        record = np.dtype([("", dtype, column.shape[1:]) for column, dtype in zip(columns, types, strict=True)])
        for start in range(0, len(columns[0]), RECORDS_PER_WRITE):
            block = np.empty(min(RECORDS_PER_WRITE, len(columns[0]) - start), record)
            for name, column in zip(record.names or (), columns, strict=True):
                block[name] = column[start : start + len(block)]
            self.stream.write(block.view(np.uint8).data)


def native(values: np.ndarray) -> np.ndarray:
    """A contiguous copy in this machine's byte order, which does not keep the whole file in memory."""
    return values.astype(values.dtype.newbyteorder("="), order="C")


def whole_number(word: str, what: str) -> int:
    if not (word.isascii() and word.isdigit() and len(word) < 19):
        raise FormatError(f"{what} is {word[:40]!r}, not a count")
    return int(word)
