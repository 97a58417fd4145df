"""Headerless .bin: rows of float32, as in KITTI (x, y, z, intensity) and nuScenes (which adds the ring)."""

from collections.abc import Iterator

import numpy as np

from pcfix.cloud import Cloud, Source, points_from
from pcfix.cloud.crs import DEGREES
from pcfix.cloud.fields import unnamed
from pcfix.formats.coherence import aliases_of, row_widths
from pcfix.formats.columns import named_axes
from pcfix.formats.streams import FormatError, Input

LONGEST_RANGE = 1e7
FEWEST_VALUES, SAMPLE_VALUES = 240, 50_400  # to tell the width from
KITTI, NUSCENES = ("x", "y", "z", "intensity"), ("x", "y", "z", "intensity", "ring")


def read(file: Input) -> Iterator[Cloud]:
    if file.stream.read(3) == b"CCB":
        raise FormatError("a CloudCompare project, not a KITTI scan; save the cloud as PLY, LAS or E57")
    file.stream.seek(0)
    size, usual = file.remaining(), NUSCENES if file.path.name.lower().endswith(".pcd.bin") else KITTI
    values = file.records(np.dtype("<f4"), size // 4)
    names = file.columns or names_for(values, usual)
    if size % (4 * len(names)):
        raise FormatError(
            f"cut off, or not {len(names)} floats a point: its size is no multiple of {4 * len(names)} bytes"
        )
    rows, axes = values.reshape(-1, len(names)), named_axes(names)
    assert axes is not None
    fields = {
        name or unnamed(index): rows[:, index].copy() for index, name in enumerate(names) if index not in axes.columns
    }
    note = f"read as {len(names)} floats a point, with x, y and z first; --columns says otherwise"
    source = Source(
        description="KITTI scan" if names == usual else f"{len(names)} floats a point",
        notes=() if file.columns or names == usual else (note,),
        aliases=aliases_of({name: column for name, column in fields.items() if name not in names}),
    )
    points = points_from([rows[:, column] for column in axes.columns])
    yield Cloud(points, fields, crs=DEGREES if axes.in_degrees else None, source=source, single_precision=True)


def names_for(values: np.ndarray, usual: tuple[str, ...]) -> tuple[str, ...]:
    """A name for each float of a point; the empty one where its meaning is unknown."""
    sample = (
        values[len(values) // 2 // 840 * 840 :] if len(values) > 3 * SAMPLE_VALUES else values
    )  # frames start with misses
    sample = sample[:SAMPLE_VALUES]
    widths = [len(usual)] if len(sample) < FEWEST_VALUES else row_widths(sample, len(values))
    coordinates = sample[np.arange(len(sample)) % widths[0] < 3]
    if len(sample) and ((np.abs(coordinates) > LONGEST_RANGE) & np.isfinite(coordinates)).mean() > 0.01:
        raise FormatError("not a KITTI scan, nor other rows of float32: its numbers are no coordinates")
    if len(widths) > 1:
        told = " or ".join(map(str, widths))
        raise FormatError(
            f"it could have {told} floats a point; name them with --columns, such as --columns x,y,z,intensity"
        )
    return usual if widths[0] == len(usual) else (*KITTI[: 4 if widths[0] < 6 else 3], *[""] * 5)[: widths[0]]
