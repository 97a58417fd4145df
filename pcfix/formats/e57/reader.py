"""Reading E57: all scans as one cloud."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from pcfix.cloud import Cloud, Source
from pcfix.cloud.crs import Crs
from pcfix.cloud.wkt import crs_from_wkt
from pcfix.formats.e57.scan import Scan
from pcfix.formats.e57.tree import Document, Vector, library, load
from pcfix.formats.scans import merged
from pcfix.formats.streams import FormatError, Input, cut_off


@dataclass(frozen=True, eq=False, kw_only=True)
class E57Source(Source):
    document: Document
    scans: list[Scan]
    white: int  # the scans' colours have one range in the cloud, from 0 to this


def read(file: Input) -> Iterator[Cloud]:
    library("reading E57")
    size, start = file.remaining(), file.stream.read(24)
    if not start.startswith(b"ASTM-E57"):
        raise FormatError("not an E57 file: it does not start with ASTM-E57")
    if (promised := int.from_bytes(start[16:], "little")) > size:
        raise cut_off(promised, "bytes", size)
    with tempfile.TemporaryDirectory() as folder:
        path = file.path
        if not path.is_file():  # the library opens files by name
            path = Path(folder, "piped.e57")
            path.write_bytes(start + file.stream.read())
        document = load(path)
    data, images = (getattr(document.root.get(name, Vector([])), "children", []) for name in ("data3D", "images2D"))
    if not (scans := [Scan(elements) for elements in data if isinstance(elements, dict)]):
        return
    white = 255 if all(limits == (0, 255) for scan in scans for limits in scan.colour_limits.values()) else 65535
    clouds = [scan.cloud(white) for scan in scans]
    source = E57Source(
        description=f"E57, {len(scans)} scan(s)",
        extensions=(".e57",),
        rows=sum(map(len, clouds)),
        extras=(*["scanner positions"] * any("pose" in scan.elements for scan in scans), *["images"] * bool(images)),
        document=document,
        scans=scans,
        white=white,
    )
    yield replace(merged(clouds, source), crs=crs_of(str(document.root.get("coordinateMetadata", "")).strip()))


def crs_of(text: str) -> Crs | None:
    """E57's coordinates are metres, whichever system it names."""
    crs = crs_from_wkt(text) or (Crs(text) if text else None)
    return crs and replace(crs, in_degrees=False, height_unit=1.0)
