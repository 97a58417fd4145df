"""Reading and writing point clouds. Nothing here imports torch, and a format's library loads when it is used."""

import io
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import BinaryIO

import numpy as np

from pcfix.atomic import atomic_write
from pcfix.cloud import Cloud
from pcfix.cloud.fields import ABOVE_SURFACE, portable_fields
from pcfix.errors import FileError, UsageError
from pcfix.formats.columns import column_names
from pcfix.formats.streams import FormatError, Output, is_standard_stream, open_input

__all__ = ["READABLE", "WRITABLE", "check_writable", "read", "write"]


@dataclass(frozen=True)
class Format:
    module: str  # has read(Input) -> Cloud and, if writable, write(Output, Cloud)
    writable: bool = True
    holds_faces: bool = False
    holds_grid: bool = False
    colour_bits: int | None = None  # None: colours are numbers like any other


FORMATS = {
    ".ply": Format("ply", holds_faces=True, colour_bits=8),
    ".obj": Format("mesh.obj", holds_faces=True, colour_bits=8),
    ".off": Format("mesh.off", holds_faces=True, colour_bits=8),
    ".pcd": Format("pcd", holds_grid=True, colour_bits=8),
    ".npy": Format("npy"),
    ".pts": Format("text.table", colour_bits=8),
    **dict.fromkeys([".xyz", ".txt", ".csv", ".tsv", ".asc"], Format("text.table")),
    **dict.fromkeys([".las", ".laz"], Format("las", colour_bits=16)),
    ".stl": Format("mesh.stl", writable=False),
    ".ptx": Format("text.ptx", writable=False),
    ".bin": Format("raw", writable=False),
    ".e57": Format("e57", writable=False),
}
READABLE = set(FORMATS)
WRITABLE = {extension for extension, format in FORMATS.items() if format.writable}


def read(path: str | os.PathLike[str], format: str | None = None, columns: str | Sequence[str] | None = None) -> Cloud:
    """Reads a file, or standard input for "-". The extension, or `format`, says how."""
    extension = extension_of(path, format)
    if extension not in READABLE:
        raise FileError(path, refusal("read", extension, READABLE))
    names = column_names(columns)
    with open_input(path, extension) as file, np.errstate(all="ignore"):
        file.columns = names
        cloud: Cloud = import_module(f"{__name__}.{FORMATS[extension].module}").read(file)
    if not len(cloud):
        raise FileError(path, "the file holds no points")
    return cloud


def write(path: str | os.PathLike[str], cloud: Cloud | np.ndarray, format: str | None = None) -> list[str]:
    """Writes a file whole or not at all, or to standard output for "-". Returns one-line notes for the user."""
    extension = check_writable(path, format)
    target = FORMATS[extension]
    cloud = cloud if isinstance(cloud, Cloud) else Cloud(cloud)
    notes: list[str] = []
    with writing(path, extension, notes) as file:
        if not goes_back_as_read(cloud, extension):
            cloud = converted(cloud, target, file.lost)
        import_module(f"{__name__}.{target.module}").write(file, without_hints(cloud, target))
    return notes


@contextmanager
def writing(path: str | os.PathLike[str], extension: str, notes: list[str]) -> Iterator[Output]:
    """Afterwards `notes` holds what the user should hear, each thing once."""
    try:
        with open_output(path) as stream, np.errstate(all="ignore"):
            yield (file := Output(stream, Path(path), extension))
    except FormatError as error:
        raise FileError(path, f"cannot write: {error}") from error
    notes += dict.fromkeys(file.notes)
    if file.lost:
        notes.append(f"{extension} cannot hold: {', '.join(dict.fromkeys(file.lost))}")


def check_writable(path: str | os.PathLike[str], format: str | None = None) -> str:
    """The extension that `write` would use. Raises UsageError if that format cannot be written."""
    extension = extension_of(path, format)
    if extension not in WRITABLE:
        raise UsageError(f"{path}: {refusal('write', extension, WRITABLE)}")
    return extension


def goes_back_as_read(cloud: Cloud, extension: str) -> bool:
    if cloud.source is None or extension not in cloud.source.extensions:
        return False
    return len(cloud) == (cloud.source.rows if cloud.lineage is None else len(cloud.lineage))


def without_hints(cloud: Cloud, target: Format) -> Cloud:
    fields = {name: values for name, values in cloud.fields.items() if name != ABOVE_SURFACE or target.module == "las"}
    return replace(cloud, fields=fields)


def converted(cloud: Cloud, target: Format, lost: list[str]) -> Cloud:
    """The cloud without what only its own format can hold, and with its fields under their common names."""
    if cloud.polygons and not target.holds_faces:
        lost.append("faces")
    if cloud.grid and not target.holds_grid:
        lost.append(f"the {cloud.grid[1]} x {cloud.grid[0]} grid")
    if cloud.crs:
        lost.append("the coordinate system")
    if cloud.source:
        lost.extend(cloud.source.extras)
    return replace(cloud, fields=portable_fields(cloud.fields, target.colour_bits, lost), source=None, lineage=None)


@contextmanager
def open_output(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    if not is_standard_stream(path):
        with atomic_write(path) as stream:
            yield stream
        return
    whole = io.BytesIO()  # a failure half way must not leave half a file in the pipe
    yield whole
    try:
        sys.stdout.buffer.write(whole.getbuffer())
        sys.stdout.buffer.flush()
    except OSError as error:
        raise FileError(path, f"cannot write: {error.strerror or error}") from error


def extension_of(path: str | os.PathLike[str], format: str | None) -> str:
    return "." + format.lower().lstrip(".") if format else Path(path).suffix.lower()


def refusal(verb: str, extension: str, known: set[str]) -> str:
    cause = f"cannot {verb} {extension} files" if extension else "no extension tells the format"
    return f"{cause}; use an extension or --format out of {' '.join(sorted(known))}"
