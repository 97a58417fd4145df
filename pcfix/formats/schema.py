"""The output schema: what a writer must know about all of a cloud before it stores the first chunk."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pcfix.cloud import Cloud, Source
from pcfix.cloud.fields import Fields, is_packed_colour, is_scalar
from pcfix.formats.streams import FormatError

SAMPLE_POINTS = 100_000
SPAN_ROWS = 4


@dataclass(frozen=True)
class Schema:
    """Writers settle their types, scales and headers from this, and never from a chunk."""

    sample: Cloud  # positions, with the outermost and the furthest moved among them, and the whole's correction
    fields: Mapping[str, np.ndarray]  # for each field, values that span its type and its range
    source: Source | None  # of the first chunk
    count: int
    source_rows: int
    dropped: np.ndarray  # rows of the source, in order
    sections: tuple[int, ...]
    is_in_order: bool  # the rows are those of one file, so that it can be written back as it was
    chunks: int = 1

    @classmethod
    def of(cls, cloud: Cloud) -> Self:
        """A whole cloud is its own sample, and its fields span themselves."""
        source, is_in_order = cloud.source, _follows(cloud, 0)
        rows, sections = (source.rows, source.sections) if source else (0, ())
        dropped = _dropped(cloud) if is_in_order else np.zeros(0, int)
        return cls(cloud, cloud.fields, source, len(cloud), rows, dropped, sections, is_in_order)

    @classmethod
    def of_chunks(cls, chunks: Iterable[Cloud]) -> Self:
        """Takes one pass, and memory that does not grow with the file, but for the numbers of dropped rows."""
        sample, stride, notable = list[np.ndarray](), 1, list[np.ndarray]()
        span, dropped, sections = Fields(), [np.zeros(0, int)], list[int]()
        first: Cloud | None = None
        count = source_rows = moved = number = 0
        distance, tolerance, is_in_order, is_single = 0.0, np.inf, True, True
        for number, chunk in enumerate(chunks, 1):  # noqa: B007
            first = chunk if first is None else first
            sample.append(chunk.points[-count % stride :: stride].copy())
            while sum(map(len, sample)) > 2 * SAMPLE_POINTS:
                sample, stride = [np.concatenate(sample)[::2]], 2 * stride
            notable += [_outermost(chunk.points), *([] if chunk.furthest_moved is None else [chunk.furthest_moved])]
            if len(chunk):
                own = _span_of(chunk.fields)
                span = _span_of(_end_to_end([(span, SPAN_ROWS), (own, SPAN_ROWS)])) if count else own
            is_in_order = is_in_order and _follows(chunk, source_rows)
            if is_in_order and chunk.source and not chunk.source.is_repeat:
                dropped.append(source_rows + _dropped(chunk))
                sections += chunk.source.sections
                source_rows += chunk.source.rows
            count, tolerance = count + len(chunk), min(tolerance, chunk.tolerance)
            moved, distance = moved + chunk.moved, distance + chunk.moved * (chunk.correction or 0)
            is_single &= chunk.single_precision
        if first is None:
            raise FormatError("there are no points to write")
        points = np.concatenate([*sample, *notable])
        positions = Cloud(
            points[np.isfinite(points).all(axis=1)],
            crs=first.crs,
            single_precision=is_single,
            correction=distance / moved if distance else None,
            tolerance=tolerance,
        )
        span = span if count else dict(first.fields)
        rest = np.concatenate(dropped), tuple(sections), is_in_order, number
        return cls(positions, span, first.source, count, source_rows, *rest)

    def conformed(self, chunk: Cloud) -> Cloud:
        """With every field in the schema's type. A text column may be empty, and so absent, for a whole chunk."""
        fields = {
            name: chunk.fields[name].astype(span.dtype, copy=False) if name in chunk.fields else _gap(span, len(chunk))
            for name, span in self.fields.items()
        }
        return replace(chunk, fields=fields)


def joined(chunks: Sequence[Cloud], like: Cloud) -> Cloud:
    """Chunks as one cloud, with the coordinate system and the correction of `like`."""
    fields = _end_to_end([(chunk.fields, len(chunk)) for chunk in chunks])
    return replace(like, points=np.concatenate([chunk.points for chunk in chunks]), fields=fields)


def _follows(chunk: Cloud, source_rows: int) -> bool:
    if (source := chunk.source) is None or not (source.is_repeat or source.first_row == source_rows):
        return False
    return len(chunk) == (source.rows if chunk.lineage is None else len(chunk.lineage))


def _dropped(chunk: Cloud) -> np.ndarray:
    return np.zeros(0, int) if chunk.lineage is None else np.flatnonzero(chunk.renumbering() < 0)


def _outermost(points: np.ndarray) -> np.ndarray:
    points = points if np.isfinite(points).all() else points[np.isfinite(points).all(axis=1)]
    return points[[end for axis in points.T for end in (axis.argmin(), axis.argmax())]] if len(points) else points


def _span_of(fields: Mapping[str, np.ndarray]) -> Fields:
    """Of each field the least, the greatest and, where there are any, a fraction and a value that is not finite."""

    def telling(name: str, values: np.ndarray) -> np.ndarray:
        if values.ndim > 1 and values.size:
            columns = [telling(name, column) for column in values.reshape(len(values), -1).T]
            return np.stack(columns, axis=1).reshape(SPAN_ROWS, *values.shape[1:])
        if not is_scalar(values):
            return values[[0] * SPAN_ROWS]
        numbers = values.view(np.uint32) if is_packed_colour(name, values) else values
        if numbers.dtype.kind != "f":
            return values[[numbers.argmin(), numbers.argmax()] * 2]
        numbers = np.where(is_finite := np.isfinite(values), values, 0)
        return values[[numbers.argmin(), numbers.argmax(), (np.rint(numbers) != numbers).argmax(), is_finite.argmin()]]

    return {name: telling(name, values) for name, values in fields.items()}


def _end_to_end(parts: Sequence[tuple[Mapping[str, np.ndarray], int]]) -> Fields:
    """Fields, each with its number of rows, joined in types that hold them all."""
    examples: Fields = {}
    for fields, _ in sorted(parts, key=lambda part: -len(part[0])):
        examples |= fields
    return {
        name: np.concatenate([fields[name] if name in fields else _gap(example, rows) for fields, rows in parts])
        for name, example in examples.items()
    }


def _gap(example: np.ndarray, rows: int) -> np.ndarray:
    shape = (rows, *example.shape[1:])
    if example.dtype.kind not in "biuf":
        return np.full(shape, "", example.dtype)
    return np.full(shape, np.nan, example.dtype if example.dtype.kind == "f" else np.float64)
