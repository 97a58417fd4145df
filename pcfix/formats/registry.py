"""The file formats by extension: the module that reads and writes each, and what each can hold."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from pcfix.cloud import Cloud
from pcfix.errors import UsageError
from pcfix.formats.streams import Input, Output

if TYPE_CHECKING:
    from pcfix.formats.schema import Schema

COPC = ".copc.laz"
NO_COPC = "pcfix writes plain LAZ, which must not be named .copc.laz"


@dataclass(frozen=True)
class Format:
    """A file format. A whole file is simply one chunk, so each has one `read` and one `write`."""

    reader: str  # modules under pcfix.formats
    writer: str | None = None
    in_chunks: bool = False  # else its reader yields one chunk, and its writer is given one
    holds_faces: bool = False
    holds_grid: bool = False
    holds_wkt: bool = False
    colour_bits: int | None = None  # None: colours are numbers like any other

    def read(self, file: Input) -> Iterator[Cloud]:
        chunks: Iterator[Cloud] = import_module(f"pcfix.formats.{self.reader}").read(file)
        return chunks

    def write(self, file: Output, schema: "Schema", chunks: Iterator[Cloud]) -> None:
        import_module(f"pcfix.formats.{self.writer}").write(file, schema, chunks)


LAS = Format("las.reader", "las.writer", in_chunks=True, holds_wkt=True, colour_bits=16)
TABLE = Format("text.reader", "text.writer", in_chunks=True)
FORMATS = {
    ".ply": Format("ply.reader", "ply.writer", in_chunks=True, holds_faces=True, colour_bits=8),
    **dict.fromkeys([".las", ".laz"], LAS),
    ".pcd": Format("pcd.reader", "pcd.writer", holds_grid=True, colour_bits=8),
    ".e57": Format("e57.reader", "e57.writer", holds_grid=True, holds_wkt=True, colour_bits=16),
    **dict.fromkeys([".xyz", ".txt", ".csv", ".tsv", ".asc"], TABLE),
    **dict.fromkeys([".pts", ".xyzn", ".xyzrgb"], Format("text.reader", "text.writer", in_chunks=True, colour_bits=8)),
    ".ptx": Format("text.ptx"),
    ".obj": Format("mesh.obj", "mesh.obj", holds_faces=True, colour_bits=8),
    ".off": Format("mesh.off", "mesh.off", holds_faces=True, colour_bits=8),
    ".stl": Format("mesh.stl", "mesh.stl", holds_faces=True),
    ".npy": Format("npy", "npy"),
    ".bin": Format("raw"),
}
READABLE = set(FORMATS)
WRITABLE = {extension for extension, format in FORMATS.items() if format.writer}


def check_writable(path: str | os.PathLike[str], format: str | None = None) -> str:
    """The extension that `write` would use for `path`, or for `format`. Raises UsageError if it cannot be written."""
    extension = extension_of(path, format)
    if extension not in WRITABLE:
        raise UsageError(f"{path}: {refusal('write', extension, WRITABLE)}")
    if is_named_copc(path):
        raise UsageError(f"{path}: {NO_COPC}; leave out .copc")
    return extension


def is_named_copc(path: str | os.PathLike[str]) -> bool:
    """Other tools take such a file for COPC, and refuse it without its octree."""
    return Path(path).name.lower().endswith(COPC)


def extension_of(path: str | os.PathLike[str], format: str | None) -> str:
    return "." + format.lower().lstrip(".") if format else Path(path).suffix.lower()


def refusal(verb: str, extension: str, known: set[str]) -> str:
    cause = f"cannot {verb} {extension} files" if extension else "no extension tells the format"
    return f"{cause}; use an extension or --format out of {' '.join(sorted(known))}"
