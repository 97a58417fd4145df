"""Writing LAS and LAZ: back with the source's header and records, or as a new LAS 1.4 file."""

import filecmp
import io
import os
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import laspy
import numpy as np

from pcfix.atomic import atomic_write
from pcfix.cloud import Cloud
from pcfix.cloud.fields import COLOURS, find_field
from pcfix.formats.las.crs import WKT
from pcfix.formats.las.dimensions import Dimensions
from pcfix.formats.las.header import LasHeader, Record
from pcfix.formats.las.points import write_points
from pcfix.formats.las.reader import LasSource
from pcfix.formats.las.scale import choose_grid
from pcfix.formats.schema import Schema
from pcfix.formats.streams import FormatError, Output, is_standard_stream
from pcfix.formats.text.encoding import encode

EXTERNAL_WAVEFORMS = 4  # a bit of the header's global encoding


def write(file: Output, schema: Schema, chunks: Iterator[Cloud]) -> None:
    source = schema.source if isinstance(schema.source, LasSource) else None
    dimensions = Dimensions(file, source.header if source else new_header(schema), dict(schema.fields), not source)
    fields = dimensions.header.fields()
    choose_grid(file, located(schema.sample), fields, is_new=not source)
    waveforms = waveforms_to_copy(file, source) if source else None

    def encoded(chunk: Cloud) -> laspy.PackedPointRecord:
        chunk = located(chunk)
        old = chunk.source_column(chunk.source.records) if isinstance(chunk.source, LasSource) else None
        points = dimensions.records(old, dict(chunk.fields), len(chunk))
        for axis, values, scale, offset in zip("XYZ", chunk.points.T, fields["scales"], fields["offsets"], strict=True):
            steps = values - offset
            steps /= scale
            points.array[axis] = np.rint(steps, out=steps)
        return points

    if missing := schema.count - write_points(
        file, dimensions.header, fields, dimensions.point_format, map(encoded, chunks)
    ):
        file.lost.append(f"{missing} rows without coordinates")
    if waveforms:
        with waveforms[0].open("rb") as original, atomic_write(waveforms[1]) as copy:
            shutil.copyfileobj(original, copy)


def located(cloud: Cloud) -> Cloud:
    if np.isfinite(cloud.points).all():
        return cloud
    return replace(cloud, grid=None).without_rows(~np.isfinite(cloud.points).all(axis=1))


def new_header(schema: Schema) -> LasHeader:
    has_colours = all(name in schema.fields for name in COLOURS)
    header = laspy.LasHeader(version="1.4", point_format=8 if find_field(schema.fields, "nir") else 6 + has_colours)
    header.scales, header.generating_software, header.global_encoding.wkt = np.full(3, 0.001), "pcfix", True
    header.write_to(block := io.BytesIO())
    wkt = schema.sample.crs and schema.sample.crs.wkt
    records = [Record(WKT[0].encode(), WKT[1], encode(wkt) + b"\0", b"OGC WKT")] if wkt else []
    is_long = bool(records) and len(records[0].data) > 0xFFFF
    return LasHeader(block.getvalue(), [] if is_long else records, b"", records if is_long else [])


def waveforms_to_copy(file: Output, source: LasSource) -> tuple[Path, Path] | None:
    """The points refer to waveforms in a .wdp file of the same name. Gives the source's, and where it must go."""
    if not source.header.fields()["global_encoding"] & EXTERNAL_WAVEFORMS:
        return None
    original = next(filter(os.path.isfile, map(source.path.with_suffix, (".wdp", ".WDP", ".wdz"))), None)
    if original is None or is_standard_stream(file.path):
        file.notes.append(
            "its waveforms are in a .wdp file, which " + ("is not copied" if original else "was not found")
        )
        return None
    copy = file.path.with_suffix(original.suffix)
    if not copy.exists():
        return original, copy
    if not copy.samefile(original) and not filecmp.cmp(original, copy, shallow=False):
        raise FormatError(
            f"its waveforms would go to {copy}, which holds others; remove that file or choose another name"
        )
    return None
