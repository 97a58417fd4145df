"""The one type that every format is read to and written from."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar, cast

import numpy as np

from pcfix.cloud.arrays import as_array, as_points
from pcfix.cloud.crs import Crs, MetricFrame
from pcfix.cloud.fields import NORMALS, find_field, is_scalar, meaning_of, portable_fields
from pcfix.cloud.lists import Lists
from pcfix.errors import UsageError

Column = TypeVar("Column", bound=np.ndarray | Lists)


@dataclass(frozen=True, eq=False, kw_only=True)
class Source:
    """What a file held besides points, fields and faces. Each format extends it with what it needs to write it back."""

    description: str  # the format, for people
    extensions: tuple[str, ...] = ()  # those under which it is written back as it was
    rows: int = 0
    is_whole: bool = True  # else it is one chunk of its file
    first_row: int = 0  # of a chunk, in its file
    is_repeat: bool = False  # the chunk has been written already, and now brings the rows that were added to it
    sections: tuple[int, ...] = ()  # the file's rows that follow a line which counts rows, as in PTS
    extras: tuple[str, ...] = ()  # what other formats cannot hold
    notes: tuple[str, ...] = ()  # how the file was read, where that was not obvious
    aliases: Mapping[str, str] = dataclasses.field(default_factory=dict)  # unnamed columns that hold colours or normals


@dataclass(frozen=True, eq=False, repr=False)
class Cloud:
    """Points with everything that came with them. The methods return a new cloud and share what did not change."""

    points: np.ndarray  # (N, 3) float64; rows with NaN are kept
    fields: Mapping[str, np.ndarray] = dataclasses.field(default_factory=dict)  # N rows each, named as in the file
    faces: Lists | np.ndarray | None = None  # polygons, or an (F, corners) array, which becomes Lists
    grid: tuple[int, int] | None = None  # height and width of an organised cloud
    crs: Crs | None = None
    sensors: np.ndarray | None = None  # (S, 3) where the sensor stood for each scan; the field `scan` picks the row
    source: Source | None = None
    lineage: np.ndarray | None = None  # (N,) each row's row in the source, ~parent if added; None: the same rows
    single_precision: bool = False  # the coordinates came as float32
    correction: float | None = None  # the mean length of the moves made, which writing must not round away
    moved: int = 0  # how many moves that is the mean of
    furthest_moved: np.ndarray | None = None  # (3, 3) the point that moved most along each axis
    tolerance: float = math.inf  # the furthest that writing may round a point
    grid_by_columns: bool = False  # the points run down the grid's columns, as in PTX, so `grid` is width and height
    keeps_face_normals: bool = False  # else the normals that an OBJ's faces share follow the points that moved

    def __post_init__(self) -> None:
        points = as_points(self.points)
        if str(getattr(self.points, "dtype", None)).lower().endswith("float32"):
            object.__setattr__(self, "single_precision", True)
        object.__setattr__(self, "points", points)
        object.__setattr__(self, "fields", {name: as_array(values) for name, values in self.fields.items()})
        for name, values in self.fields.items():
            if values.shape[:1] != (len(points),):
                raise UsageError(f"field {name!r} has shape {values.shape}, but there are {len(points)} points")
        if self.faces is not None and not isinstance(self.faces, Lists) and len(self.faces):
            object.__setattr__(self, "faces", Lists.of(as_array(self.faces)))
        if self.polygons is not None:
            corners = self.polygons.values
            wrong = corners[(corners < 0) | (corners >= len(points))]
            if len(wrong):
                raise UsageError(f"a face uses point {wrong[0]}, but there are {len(points)} points")

    def __len__(self) -> int:
        return len(self.points)

    def __repr__(self) -> str:
        return f"Cloud({len(self)} points, fields={list(self.fields)}, {len(self.polygons or ())} faces)"

    @property
    def polygons(self) -> Lists | None:
        return self.faces if isinstance(self.faces, Lists) and len(self.faces) else None

    def triangles(self) -> np.ndarray | None:
        """(F, 3) rows of `points`, with polygons triangulated, or None where there are no faces."""
        if not self.polygons or not len(fans := self.polygons.triangles()):
            return None
        if self.polygons.counts.max() <= 3:
            return fans
        from pcfix.geometry.polygons import mend_fans  # only polygons pay for numba

        return mend_fans(self.points, self.polygons.counts, fans)

    def field(self, meaning: str) -> np.ndarray | None:
        """A field by any of its aliases, or None: "classification" also finds Class and scalar_Classification."""
        fields = self.aliased_fields()
        fields = fields if find_field(fields, meaning) else portable_fields(fields, None, [])
        name = find_field(fields, meaning)
        return self.fields.get(meaning) if name is None else fields[name]

    def aliased_fields(self) -> dict[str, np.ndarray]:
        """`fields`, with unnamed columns that hold colours or normals under those names."""
        aliases = self.source.aliases if self.source else {}
        aliases = {name: alias for name, alias in aliases.items() if alias not in self.fields}
        return {aliases.get(name, name): values for name, values in self.fields.items()}

    @property
    def normals(self) -> np.ndarray | None:
        """(N, 3) float64 normals, from whichever fields hold them, or None. Their lengths are as the file has them."""
        if not (names := self._normal_fields()):
            return None
        return np.column_stack([self.fields[name] / _unit_length(self.fields[name].dtype) for name in names]).astype(
            np.float64, copy=False
        )

    def with_normals(self, normals: np.ndarray) -> "Cloud":
        """The same rows with new normals.

        Args:
            normals: (N, 3). They go into the cloud's own normal fields, in their types; a cloud that has none gets
                `nx`, `ny` and `nz` as float32, which each format writes under its usual names.
        """
        normals = as_points(normals)
        if not (names := self._normal_fields()):
            return self.with_fields(**dict(zip(NORMALS, np.ascontiguousarray(normals.T, np.float32), strict=True)))
        fields = {}
        for name, values in zip(names, normals.T if len(names) == 3 else [normals], strict=True):
            dtype = self.fields[name].dtype
            if (length := _unit_length(dtype)) > 1:
                fields[name] = np.rint(np.nan_to_num(values).clip(-1, 1) * length).astype(dtype)
            else:
                fields[name] = values.astype(dtype if dtype.kind == "f" else np.float32)
        return self.with_fields(**fields)

    def _normal_fields(self) -> list[str]:
        """The names of three scalar fields, or of one (N, 3) field, or none."""
        own_names = dict(zip(self.aliased_fields(), self.fields, strict=True))
        names = [own_names[name] for meaning in NORMALS if (name := find_field(own_names, meaning))]
        if len(names) == 3 and all(is_scalar(self.fields[name]) for name in names):
            return names
        vectors = [name for name, values in self.fields.items() if values.shape[1:] == (3,)]
        return [name for name in vectors if meaning_of(name) in ("normal", "normals")][:1]

    def sensor_positions(self) -> np.ndarray | None:
        """Where the sensor stood, in the coordinates of `points`: (3,) for one scan, (N, 3) for several, or None.

        Organised PCD, PTX and E57 files record it.
        """
        if self.sensors is None or (len(self.sensors) > 1 and "scan" not in self.fields):
            return None
        return self.sensors[0] if len(self.sensors) == 1 else self.sensors[self.fields["scan"]]

    def metric_frame(self) -> MetricFrame:
        """A frame in which distances mean the same along every axis. It changes nothing for most clouds."""
        if self.crs is None:
            return MetricFrame()
        if not self.crs.in_degrees:
            return MetricFrame(None, self.crs.height_unit)
        longitude, latitude, _ = np.median(finite_sample(self.points), axis=0)
        if abs(longitude) > 360 or abs(latitude) > 90:  # projected coordinates under a wrong label
            return MetricFrame()
        return MetricFrame((float(longitude), float(latitude)), self.crs.height_unit)

    def with_points(self, points: np.ndarray) -> "Cloud":
        """The same rows at the new (N, 3) positions `points`."""
        points = as_points(points)
        if len(points) != len(self):
            raise UsageError(f"{len(points)} positions were given for {len(self)} points")
        if self.metric_frame() != MetricFrame():  # a trip through the frame must not count as a move
            points = np.where(np.isclose(points, self.points, rtol=1e-15, atol=0), self.points, points)
        return replace(self, points=points, **self._moves(self.points, points))

    def with_fields(self, **arrays: np.ndarray) -> "Cloud":
        """Adds or replaces per-point fields: one array of N rows for each name."""
        return replace(self, fields={**self.fields, **arrays})

    def without_rows(self, mask: np.ndarray) -> "Cloud":
        """Drops the rows where `mask` is true, and the faces that use them. An organised cloud gets NaN there."""
        mask = as_array(mask)
        if mask.dtype != bool or mask.shape != (len(self),):
            raise UsageError(f"the mask must hold one boolean for each of the {len(self)} points")
        if self.grid:
            return replace(self, points=np.where(mask[:, None], np.nan, self.points))
        if not mask.any():
            return self
        faces = self.polygons
        if faces:
            faces = faces[faces.count_where(mask[faces.values]) == 0]
            faces = Lists(faces.counts, (np.cumsum(~mask) - 1)[faces.values])
        fields = {name: values[~mask] for name, values in self.fields.items()}
        return replace(self, points=self.points[~mask], fields=fields, faces=faces, lineage=self._lineage()[~mask])

    def with_added(self, points: np.ndarray, parents: np.ndarray) -> "Cloud":
        """Appends (n, 3) `points`, which take their fields from the (n,) rows `parents`. The result has no grid."""
        points, parents = as_points(points), np.asarray(parents, dtype=np.int64)
        if parents.shape != (len(points),) or ((parents < 0) | (parents >= len(self))).any():
            raise UsageError("each added point needs one existing row as its parent")
        if not len(points):
            return self
        return replace(
            self,
            points=np.concatenate([self.points, points]),
            fields={name: np.concatenate([values, values[parents]]) for name, values in self.fields.items()},
            grid=None,
            lineage=np.concatenate([self._lineage(), ~self.source_rows()[parents]]),
            **self._moves(self.points[parents], points),
        )

    def source_rows(self) -> np.ndarray:
        """For each row, the row of the source that it, or its parent, was read from."""
        lineage = self._lineage()
        return np.where(lineage < 0, ~lineage, lineage)

    def renumbering(self) -> np.ndarray:
        """For each row of the source, its row now, or -1 if it was dropped."""
        assert self.source is not None
        lineage = self._lineage()
        rows = np.full(self.source.rows, -1)
        rows[lineage[lineage >= 0]] = np.flatnonzero(lineage >= 0)
        return rows

    def source_column(self, values: Column) -> Column:
        """A per-row column of the source, for the rows as they are now."""
        return values if self.lineage is None else cast(Column, values[self.source_rows()])

    def _lineage(self) -> np.ndarray:
        return np.arange(len(self)) if self.lineage is None else self.lineage

    def _moves(self, old: np.ndarray, new: np.ndarray) -> dict[str, Any]:
        """What the writers need to know of a move from `old` to `new`, to store it finely enough."""
        with np.errstate(all="ignore"):
            steps = np.square(new - old)
            squares = steps @ self.metric_frame().units() ** 2
        if not (is_move := np.isfinite(squares) & (squares > 0)).any():
            return {}
        if not is_move.all():
            steps, new = steps[is_move], new[is_move]
        return {
            "correction": min(float(np.sqrt(squares[is_move]).mean()), self.correction or np.inf),
            "moved": int(np.count_nonzero(is_move)),
            "furthest_moved": new[[along.argmax() for along in steps.T]],
        }


def _unit_length(dtype: np.dtype) -> int:
    """Normals stored as 8-bit or 16-bit integers use the whole range."""
    return int(np.iinfo(dtype).max) if dtype.kind == "i" and dtype.itemsize <= 2 else 1


def points_from(columns: Sequence[np.ndarray]) -> np.ndarray:
    points = np.empty((len(columns[0]), 3))
    for start in range(0, len(points), 1 << 15):  # a block stays in the cache for its three passes
        for axis, column in enumerate(columns):
            points[start : start + (1 << 15), axis] = column[start : start + (1 << 15)]
    return points


def finite_sample(points: np.ndarray) -> np.ndarray:
    """Up to about 20,000 rows without NaN, spread over the cloud; the origin alone if there are none."""
    for sample in (points[:: len(points) // 20_000 + 1], points):
        finite = sample[np.isfinite(sample).all(axis=1)]
        if len(finite):
            return finite
    return np.zeros((1, 3))
