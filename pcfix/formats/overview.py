"""What a writer must know about a whole cloud before it stores the first chunk."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from pcfix.cloud import Cloud
from pcfix.cloud.fields import Fields, is_scalar

SAMPLE_POINTS = 100_000
WITNESSES = 3


@dataclass(frozen=True)
class Overview:
    cloud: Cloud  # a sample with the outermost and the furthest moved points; it decides how finely they are stored
    witnesses: Fields  # a few values of each field, which span its type and range
    count: int
    missing: int  # rows without coordinates
    dropped: np.ndarray  # rows of the source, in order

    def padded(self, cloud: Cloud) -> Cloud:
        """With the witnesses as spare rows at the end, so that every chunk's fields are converted alike."""
        points = np.concatenate([cloud.points, np.zeros((self.spare_rows, 3))])
        return replace(cloud, points=points, fields=_joined(cloud.fields, len(cloud), self.witnesses), lineage=None)

    @property
    def spare_rows(self) -> int:
        return WITNESSES if self.witnesses else 0


def overview_of(changes: Iterable[tuple[Cloud, Cloud]], about_rows: int) -> Overview:
    """From each chunk as it was read and as it is to be written."""
    stride, witnesses = about_rows // SAMPLE_POINTS + 1, Fields()
    sample, dropped, notable = [], [], np.zeros((0, 6))
    read = count = missing = moved = 0
    distance, tolerance = 0.0, np.inf
    for before, after in changes:
        sample.append(after.points[-count % stride :: stride].copy())
        rows = np.hstack([after.points, np.abs(after.points - after.source_column(before.points))])
        if not np.isfinite(rows).all():
            rows = rows[np.isfinite(after.points).all(axis=1)]
        notable = _extremes(np.concatenate([notable, _extremes(rows)]))
        moves = int(np.count_nonzero(rows[:, 3:] @ np.ones(3)))
        moved, distance = moved + moves, distance + moves * (after.correction or 0)
        if len(after):
            own = _witnesses(after.fields)
            witnesses = _witnesses(_joined(own, WITNESSES, witnesses)) if count else own
        if after.lineage is not None:
            dropped.append(read + np.flatnonzero(after.renumbering() < 0))
        read, count, missing = read + len(before), count + len(after), missing + len(after) - len(rows)
        tolerance = min(tolerance, after.tolerance)
    points = np.concatenate([*sample, notable[:, :3]])
    cloud = Cloud(
        points[np.isfinite(points).all(axis=1)],
        crs=after.crs,
        single_precision=after.single_precision,
        correction=distance / moved if distance else None,
        tolerance=tolerance,
    )
    return Overview(cloud, witnesses, count, missing, np.concatenate([np.zeros(0, int), *dropped]))


def _extremes(rows: np.ndarray) -> np.ndarray:
    return rows[[end for column in rows.T for end in (column.argmin(), column.argmax())]] if len(rows) else rows


def _witnesses(fields: Mapping[str, np.ndarray]) -> Fields:
    """Of each field the least, the greatest and, if there is one, a value that is not a whole number."""

    def telling(values: np.ndarray) -> list[np.intp] | list[int]:
        if not is_scalar(values):
            return [0] * WITNESSES
        if values.dtype.kind != "f":
            return [values.argmin(), values.argmax(), values.argmax()]
        numbers = np.where(np.isfinite(values), values, 0)
        return [numbers.argmin(), numbers.argmax(), (np.rint(numbers) != values).argmax()]

    return {name: values[telling(values)] for name, values in fields.items()}


def _joined(fields: Mapping[str, np.ndarray], rows: int, witnesses: Fields) -> Fields:
    """End to end, in a type that holds both. A text column may be empty, and so absent, for a whole chunk."""
    parts = ((fields, rows), (witnesses, WITNESSES))
    return {
        name: np.concatenate([part[name] if name in part else np.full(size, np.nan) for part, size in parts])
        for name in ({**fields, **witnesses} if len(fields) > len(witnesses) else {**witnesses, **fields})
    }
