"""What the other elements of a PLY file say about its vertices: faces, edges, index lists and PCL's grid."""

import re
from dataclasses import replace

import numpy as np

from pcfix.cloud.lists import Lists
from pcfix.formats.ply.binary import Columns
from pcfix.formats.ply.header import Element, Property

INDEX_NAME = re.compile(
    r"(vertex|point)_?(ind(ex|ices))?_?\d*|vertex_?ids?|vertices|indices|corners|v\d", re.IGNORECASE
)


def renumbered(rows: np.ndarray, dropped: np.ndarray) -> np.ndarray:
    """What `rows` are called once the sorted rows `dropped` are gone; -1 for those themselves."""
    if not len(dropped):
        return rows.astype(np.int64)
    earlier = np.searchsorted(dropped, rows)
    return np.where(dropped.take(earlier, mode="clip") == rows, -1, rows.astype(np.int64) - earlier)


def is_index(property: Property) -> bool:
    return property.dtype.kind != "f" and INDEX_NAME.fullmatch(property.name) is not None


def faces_of(element: Element, columns: Columns) -> Lists | None:
    for property, column in zip(element.properties, columns, strict=True):
        if isinstance(column, Lists) and is_index(property) and element.name.lower() in ("face", "tristrips"):
            return column if element.name.lower() == "face" else Lists.of(strip_triangles(column))
    return None


def strip_triangles(strips: Lists) -> np.ndarray:
    """A strip starts anew with each row and after each -1, and every second triangle in it is wound backwards."""
    corners = np.insert(strips.values.astype(np.int64), strips.starts(), -1)
    place = np.arange(len(corners))
    backwards = ((place - np.maximum.accumulate(np.where(corners < 0, place, 0))) % 2 == 0)[:-2, None]
    triangles = np.stack([corners[:-2], corners[1:-1], corners[2:]], axis=1)
    return np.where(backwards, triangles[:, [1, 0, 2]], triangles)[(triangles >= 0).all(axis=1)]


def mended(element: Element, columns: Columns, vertices: int, gone: np.ndarray) -> tuple[Element, Columns]:
    """A face or edge goes when one of its vertices does; any other list only loses that entry."""
    columns, keep = list(columns), np.ones(element.count if columns else 0, bool)
    for index, (property, column) in enumerate(zip(element.properties, columns, strict=True)):
        if not is_index(property):
            continue
        if element.name.lower() == "tristrips" and isinstance(column, Lists):
            columns[index] = mended_strips(column, gone)
            continue
        old = column if isinstance(column, Lists) else Lists.of(column[:, None])
        known = (old.values >= 0) & (old.values < vertices)
        rows = renumbered(old.values, gone)
        new, dropped = Lists(old.counts, np.where(known, rows, old.values.astype(np.int64))), known & (rows < 0)
        if isinstance(column, Lists) and element.name.lower() not in ("face", "edge"):
            columns[index] = new.where(~dropped)
        else:
            columns[index] = new if isinstance(column, Lists) else new.values
            keep &= new.count_where(dropped) == 0
    if keep.all():
        return element, columns
    return replace(element, count=int(keep.sum())), [column[keep] for column in columns]


def mended_strips(strips: Lists, gone: np.ndarray) -> Lists:
    """Each triangle that stays becomes a strip of its own."""
    if not len(gone):
        return strips
    rows = []
    for row in range(len(strips)):
        triangles = renumbered(strip_triangles(strips[np.array([row])]), gone)
        rows.append(np.insert(triangles[(triangles >= 0).all(axis=1)], 3, -1, axis=1).ravel())
    return Lists(np.array([len(row) for row in rows], int), np.concatenate([np.zeros(0, int), *rows]))


def viewport(element: Element, columns: Columns) -> tuple[int, int] | None:
    """The height and width that PCL keeps in its camera element."""
    values = dict(zip([property.name for property in element.properties], columns, strict=True))
    sides = [values.get(name) for name in ("viewporty", "viewportx")]
    found = [int(side[0]) for side in sides if isinstance(side, np.ndarray) and side.dtype.kind in "iu" and len(side)]
    return (found[0], found[1]) if len(found) == 2 and element.name == "camera" else None


def with_one_row_viewport(element: Element, columns: Columns, width: int) -> Columns:
    sides = {"viewportx": np.full(element.count, width), "viewporty": np.full(element.count, 1)}
    return [sides.get(property.name, column) for property, column in zip(element.properties, columns, strict=True)]
