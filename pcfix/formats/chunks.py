"""Files too large for memory: reading them in chunks, and writing them as `write` would have written the whole."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from pcfix.cloud import Cloud
from pcfix.formats import FORMATS, check_writable, converted, without_hints, writing
from pcfix.formats.chunked import Chunked, NotChunkableError, ahead
from pcfix.formats.overview import overview_of
from pcfix.formats.streams import open_input

# Each has a Chunks class, and write(Output, Iterator[Cloud], Overview, spare_rows, Chunked).
MODULES = {"las": "las.chunks", "ply": "ply.chunks", "text.table": "text.chunks"}
CHUNKABLE = {extension for extension, format in FORMATS.items() if format.module in MODULES}

Change = Callable[[int, Cloud], Cloud]  # from a chunk's number and the chunk, to what is written for it


def open_chunks(path: Path, chunk_bytes: int) -> Chunked:
    extension = path.suffix.lower()
    if extension not in CHUNKABLE:
        raise NotChunkableError(f"{extension} input")
    with open_input(path, extension) as file:
        chunks: Chunked = import_module(_module(extension)).Chunks(file, chunk_bytes)
    return chunks


def write_chunks(path: Path, source: Chunked, change: Change, format: str | None = None) -> list[str]:
    """`change` may move and drop rows, and add fields. It sees each chunk twice: to choose types, and to write."""
    extension, notes = check_writable(path, format), list[str]()

    def changes() -> Iterator[tuple[Cloud, Cloud]]:
        return ahead((cloud, change(number, cloud)) for number, cloud in enumerate(source))

    overview = overview_of(changes(), source.count)
    with writing(path, extension, notes) as file:
        file.overview = overview.cloud
        is_converted = extension not in source.extensions

        def prepared(cloud: Cloud) -> Cloud:
            cloud = replace(cloud, correction=overview.cloud.correction, tolerance=overview.cloud.tolerance)
            cloud = converted(overview.padded(cloud), FORMATS[extension], file.lost) if is_converted else cloud
            return without_hints(cloud, FORMATS[extension])

        clouds = (prepared(cloud) for _, cloud in changes())
        import_module(_module(extension)).write(file, clouds, overview, overview.spare_rows * is_converted, source)
    return notes


def _module(extension: str) -> str:
    return f"pcfix.formats.{MODULES[FORMATS[extension].module]}"
