"""Writing a cloud, whole or a chunk at a time, in its own format or in another."""

import os
import pickle
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np

from pcfix.cloud import Cloud, CloudLike, as_cloud
from pcfix.cloud.fields import ABOVE_SURFACE, COLOURS, Fields, is_whole_within, portable_fields
from pcfix.cloud.foreign import is_geometry
from pcfix.errors import FileError
from pcfix.formats.forks import fork_safely
from pcfix.formats.reader import ChunkReader, ahead
from pcfix.formats.registry import FORMATS, LAS, TABLE, Format, check_writable
from pcfix.formats.schema import Schema, joined
from pcfix.formats.streams import FormatError, Output, open_output


def write(
    path: str | os.PathLike[str],
    cloud: CloudLike | Iterable[Cloud],
    format: str | None = None,
    scratch: str | os.PathLike[str] | None = None,
) -> list[str]:
    """Writes a file whole or not at all. Returns one-line notes, such as what the format could not hold.

    Args:
        path: the file, or "-" for standard output.
        cloud: a cloud, or chunks: what `read_chunks` gave, or any iterable of clouds. Their rows may have been moved
            or dropped, and fields and rows added; added rows go to the end of the file.
        format: an extension such as "ply", to be used instead of the file's own.
        scratch: the folder in which chunks wait until the last has settled the file's types. Default: the file's.

    Raises:
        FileError: if the file cannot be written, with the cause.
    """
    extension = check_writable(path, format)
    if isinstance(cloud, Cloud) or is_geometry(cloud) or _is_array(cloud):
        return fork_safely(_write_file, path, as_cloud(cloud), extension, scratch)
    return _write_file(path, cloud, extension, scratch)


def _write_file(
    path: str | os.PathLike[str], cloud: Cloud | Iterable[Cloud], extension: str, scratch: str | os.PathLike[str] | None
) -> list[str]:
    try:
        with open_output(path) as stream, ExitStack() as spools, np.errstate(all="ignore"):

            def spool() -> Spool:
                folder = scratch or (None if os.fspath(path) == "-" else Path(os.path.realpath(path)).parent)
                return Spool(spools.enter_context(tempfile.TemporaryFile(dir=folder, prefix=".pcfix-")))

            chunks: Iterable[Cloud]
            if isinstance(cloud, ChunkReader) and cloud.can_reread and cloud.chunk_bytes:
                schema, chunks = Schema.of_chunks(cloud), cloud
            elif isinstance(cloud, Cloud):
                schema, chunks = Schema.of(cloud), [cloud]
            else:
                chunks = waiting = spool()
                schema = Schema.of_chunks(map(waiting.add, _added_rows_last(cloud, spool())))
            _write(file := Output(stream, Path(path), extension), schema, iter(chunks))
    except FormatError as error:
        raise FileError(path, f"cannot write: {error}") from error
    lost = [f"{extension} cannot hold: {', '.join(dict.fromkeys(file.lost))}"] if file.lost else []
    return [*dict.fromkeys(file.notes), *lost]


def _write(file: Output, schema: Schema, chunks: Iterator[Cloud]) -> None:
    target, source = FORMATS[file.extension], schema.source
    is_own_format = source is not None and file.extension in source.extensions and schema.is_in_order
    if schema.chunks == 1:
        cloud = next(chunks)
        cloud = _without_hints(cloud if is_own_format else Conversion(file, schema)(cloud), target)
        target.write(file, Schema.of(cloud), iter([cloud]))
        return
    if not is_own_format:
        conversion = Conversion(file, schema)
        chunks = map(conversion, map(schema.conformed, chunks))
        chunks = chain([next(chunks)], chunks)  # so that what is lost is told in the same order as for a whole cloud
        schema = replace(schema, fields=conversion.fields(dict(schema.fields)), source=None)
    elif target.writer != TABLE.writer:  # text has no types, and keeps each cell as it was typed
        chunks = map(schema.conformed, chunks)
    chunks = (_without_hints(chunk, target) for chunk in chunks)
    if target.in_chunks:
        target.write(file, replace(schema, fields=_stored(dict(schema.fields), target)), ahead(chunks))
    else:
        whole = joined(list(chunks), schema.sample)
        target.write(file, Schema.of(whole), iter([whole]))


class Conversion:
    """Takes from chunks what only their own format can hold, and gives their fields the common names and ranges."""

    def __init__(self, file: Output, schema: Schema) -> None:
        self.target, self.lost = FORMATS[file.extension], file.lost
        aliases = dict(schema.source.aliases if schema.source and self.target.colour_bits else {})
        channels = [schema.fields[name] for name in aliases if aliases[name] in COLOURS and name in schema.fields]
        if not all(
            channel.dtype.kind in "iuf" and is_whole_within(np.nan_to_num(channel), 0, 255) for channel in channels
        ):  # the aliases were told from the first rows alone
            aliases = {name: alias for name, alias in aliases.items() if alias not in COLOURS}
        self.aliases = {name: alias for name, alias in aliases.items() if alias not in schema.fields}
        self.span = self._renamed(dict(schema.fields))

    def __call__(self, cloud: Cloud) -> Cloud:
        if cloud.polygons and not self.target.holds_faces:
            self.lost.append("faces")
        if cloud.grid and not self.target.holds_grid:
            self.lost.append(f"the {cloud.grid[1]} x {cloud.grid[0]} grid")
        if cloud.crs and not (cloud.crs.wkt and self.target.holds_wkt):
            self.lost.append("the coordinate system")
        if cloud.source:
            self.lost.extend(cloud.source.extras)
        return replace(cloud, fields=self.fields(dict(cloud.fields)), source=None, lineage=None)

    def fields(self, fields: Fields) -> Fields:
        return portable_fields(self._renamed(fields), self.target.colour_bits, self.lost, self.span)

    def _renamed(self, fields: Fields) -> Fields:
        return {self.aliases.get(name, name): values for name, values in fields.items()}


def _without_hints(cloud: Cloud, target: Format) -> Cloud:
    return replace(cloud, fields=_stored(dict(cloud.fields), target))


def _stored(fields: Fields, target: Format) -> Fields:
    return {name: values for name, values in fields.items() if name != ABOVE_SURFACE or target is LAS}


def _is_array(value: object) -> bool:
    is_rows = isinstance(value, list | tuple) and not any(isinstance(item, Cloud) for item in value[:1])
    return is_rows or hasattr(value, "__array__")


class Spool:
    """Chunks that wait in a temporary file, which has no name and so cannot outlive the process."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.stream, self.count = stream, 0

    def add(self, chunk: Cloud) -> Cloud:
        pickle.dump(chunk, self.stream, protocol=5)
        self.count += 1
        return chunk

    def __iter__(self) -> Iterator[Cloud]:
        self.stream.seek(0)
        return (pickle.load(self.stream) for _ in range(self.count))


def _added_rows_last(chunks: Iterable[Cloud], waiting: Spool) -> Iterator[Cloud]:
    """The order of a whole cloud, in which the faces' numbers stay right."""
    for chunk in chunks:
        is_added = np.zeros(0, bool) if chunk.lineage is None else chunk.lineage < 0
        if is_added.any() and chunk.source and not chunk.source.is_whole:
            waiting.add(replace(chunk.without_rows(~is_added), source=replace(chunk.source, is_repeat=True), moved=0))
            chunk = chunk.without_rows(is_added)
        yield chunk
    yield from waiting
