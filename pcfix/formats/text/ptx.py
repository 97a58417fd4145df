"""Leica's PTX: one or more gridded scans, each placed by its own matrix."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from pcfix.cloud import Cloud, Source, points_from
from pcfix.cloud.fields import COLOURS, NORMALS
from pcfix.formats.scans import merged
from pcfix.formats.streams import FormatError, Input, cut_off, whole_number
from pcfix.formats.text.lines import Text, columns_of, filled, numbers, split, tidy

HEADER_LINES = 10


def read(file: Input) -> Iterator[Cloud]:
    lines, scans = tidy(filled(Text.of(file.stream.read()).lines())), []
    while len(lines):
        columns, rows = (
            whole_number(line, f"line {n}: the grid's size") for n, line in lines[[0, min(1, len(lines) - 1)]].rows()
        )
        if len(lines) < HEADER_LINES + columns * rows:
            raise cut_off(columns * rows, "points", max(len(lines) - HEADER_LINES, 0))
        matrix = np.stack(columns_of(lines[6:HEADER_LINES], [np.float64] * 4), axis=1)
        position = np.stack(columns_of(lines[2:3], [np.float64] * 3), axis=1)
        scan = read_scan(lines.slice(HEADER_LINES, columns * rows), matrix, (columns, rows))
        scans.append(replace(scan, sensors=position if position.any() else matrix[3:, :3]))
        lines = lines.slice(HEADER_LINES + columns * rows)
    if not scans:
        raise FormatError("the file holds no points")
    yield merged(scans, Source(description=f"PTX, {len(scans)} scan(s)", extras=("scanner positions",)))


def read_scan(lines: pl.DataFrame, matrix: np.ndarray, grid: tuple[int, int]) -> Cloud:
    words = split(lines, 10)
    points = points_from([numbers(column, lines["number"]) for column in words[:3]])
    missed = np.count_nonzero(points, axis=1) == 0  # a ray that hit nothing is 0 0 0, often with no colour after it
    points[missed] = np.nan
    fields = {}
    for name, column in zip(("intensity", *COLOURS, *NORMALS), words[3:], strict=False):
        if column.null_count() < len(column):
            column = column.set(column.is_null() & pl.Series(missed), "0")
            fields[name] = numbers(column, lines["number"], np.uint8 if name in COLOURS else np.float32)
    if all(name in fields for name in NORMALS):
        normals = np.stack([fields[name] for name in NORMALS], axis=1) @ matrix[:3, :3]
        fields |= dict(zip(NORMALS, normals.T.astype(np.float32), strict=True))
    points = points @ matrix[:3, :3] + matrix[3, :3]
    return Cloud(points, fields, grid=grid if min(grid) > 1 else None, grid_by_columns=True)
