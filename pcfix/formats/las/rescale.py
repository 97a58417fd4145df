"""Putting a LAS file's points on a finer grid, without moving any."""

from collections.abc import Iterator
from pathlib import Path

import laspy
import numpy as np

from pcfix.errors import FileError
from pcfix.formats.las.header import LasHeader, read_header
from pcfix.formats.las.points import point_blocks, point_format_of, write_points
from pcfix.formats.las.scale import REACH
from pcfix.formats.streams import FormatError, Output, open_input, open_output

POINTS_PER_BLOCK = 1 << 20


def header_of(path: Path) -> LasHeader:
    with open_input(path, path.suffix.lower()) as file:
        return read_header(file)


def can_refine(header: LasHeader, axis: int, scale: float) -> bool:
    """Whether the file's grid is part of one with this scale, on which its extent fits."""
    fields = header.fields()
    ratio = fields["scales"][axis] / scale
    return bool(
        ratio > 0.5 and np.isclose(ratio, np.rint(ratio)) and np.ptp(fields["bounds"][axis]) < 1.9 * REACH * scale
    )


def refine(path: Path, scales: np.ndarray) -> None:
    """Rewrites a file whose header has true bounds. `can_refine` must hold for each of the three scales."""
    header = header_of(path)
    fields, point_format = header.fields(), point_format_of(header)
    ratios = np.rint(fields["scales"] / scales).astype(np.int64)
    middles = np.rint((fields["bounds"].mean(axis=1) - fields["offsets"]) / scales / 1e6).astype(np.int64) * 10**6
    shifts = np.where(np.abs(fields["bounds"] - fields["offsets"][:, None]).max(axis=1) < REACH * scales, 0, middles)
    fields["scales"], fields["offsets"] = scales, fields["offsets"] + shifts * scales

    def blocks() -> Iterator[laspy.PackedPointRecord]:
        with open_input(path, path.suffix.lower()) as file:
            for records in point_blocks(file, read_header(file), point_format.dtype(), POINTS_PER_BLOCK):
                for axis, ratio, shift in zip("XYZ", ratios, shifts, strict=True):
                    records[axis] = records[axis].astype(np.int64) * ratio - shift
                yield laspy.PackedPointRecord(records, point_format)

    try:
        with open_output(path) as stream:
            write_points(Output(stream, path, path.suffix.lower()), header, fields, point_format, blocks())
    except FormatError as error:
        raise FileError(path, f"cannot write: {error}") from error
