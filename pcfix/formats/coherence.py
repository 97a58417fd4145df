"""What unnamed numbers are. Of all readings, the one is taken that makes them most like a point cloud.

If two readings do so equally well, the file is refused. Nothing here knows a particular scanner or program.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pcfix.cloud.fields import COLOURS, NORMALS, is_scalar, is_whole_within
from pcfix.formats.streams import FormatError

FEWEST_ROWS = 8  # to tell a trend from
MAP_COORDINATE = 1e4  # and beyond
EARTH_RADII = 6.3e6, 6.4e6
SCATTER = 0.25  # a thickness from which points are no surface
ROW_WIDTHS = range(3, 9)  # floats a point


@dataclass
class Column:
    """Some of a table column's values, in the file's order."""

    values: np.ndarray  # NaN where a cell is no number
    decimals: float  # as it is usually written

    @cached_property
    def known(self) -> np.ndarray:
        finite = self.values[np.isfinite(self.values)]
        return finite if len(finite) else np.zeros(1)

    @cached_property
    def distinct(self) -> np.ndarray:
        return np.unique(self.known)

    @cached_property
    def spread(self) -> float:
        return float(np.ptp(np.quantile(self.known, [0.05, 0.95])))

    @property
    def step(self) -> float:
        return float(np.diff(self.distinct).min(initial=np.inf))

    @property
    def is_whole(self) -> bool:
        return bool((self.known % 1 == 0).all()) and (len(self.distinct) > 1 or not self.decimals)

    @property
    def repeats(self) -> bool:
        return len(self.distinct) < 0.9 * len(self.known)

    @property
    def is_sorted(self) -> bool:
        return int(np.count_nonzero(np.diff(self.known) < 0)) <= len(self.known) // 100

    @property
    def rises(self) -> bool:
        """As point numbers and clocks do."""
        return len(self.known) >= FEWEST_ROWS and self.is_sorted and not self.repeats

    @property
    def is_index(self) -> bool:
        return (
            self.is_whole
            and self.distinct[0] >= 0
            and self.distinct[-1] < 10 * MAP_COORDINATE
            and self.step in (1, np.inf)
        )

    @property
    def is_far(self) -> bool:
        return abs(float(np.median(self.known))) > max(MAP_COORDINATE, 10 * self.spread)


def coordinate_start(columns: Sequence[Column | None]) -> tuple[int, bool]:
    """The first of the three columns that are x, y and z, and whether that was obvious. None stands for text.

    Only columns that could count, clock or label the rows are passed over.
    """
    triples = {start: columns[start : start + 3] for start in range(len(columns) - 2)}
    numeric = {start: [column for column in triple if column] for start, triple in triples.items() if all(triple)}
    first = min(numeric, default=0)
    if len(numeric) < 2 or len(numeric[first][0].values) < 3:
        return first, True
    attributes = [start for start, triple in numeric.items() if start >= first + 3 and _is_attribute(triple)]
    doubts: dict[int, float] = {}
    for start, triple in numeric.items():
        skipped = [column for column in columns[first:start] if column]
        if not all(column.is_whole or column.is_sorted for column in skipped):
            break
        doubts[start] = _doubt(triple) + any(column.is_whole for column in skipped)
        doubts[start] += sum(not column.is_whole for column in skipped)
        doubts[start] += 2 * any(abs(start - other) < 3 for other in attributes)
    if any(not any(column.is_whole for column in numeric[start]) for start in doubts):
        doubts = {
            start: doubt + 2 * all(column.is_whole for column in numeric[start]) for start, doubt in doubts.items()
        }
    best = [start for start, doubt in doubts.items() if doubt == min(doubts.values())]
    is_obvious = best == [first] and (len(doubts) == 1 or doubts[first] < 2)
    if len(best) > 1:  # a surface beats a scatter
        thickness = {start: _thickness(_stacked(numeric[start])) for start in best}
        best = [start for start in best if thickness[start] <= max(2 * min(thickness.values()), SCATTER)]
    if len(best) > 1:
        readings = " or ".join(f"{start + 1} to {start + 3}" for start in best)
        example = ",".join(["_"] * best[1] + ["x", "y", "z"])
        raise FormatError(
            f"x, y and z could be columns {readings}; say which with --columns, such as --columns {example}"
        )
    return best[0], is_obvious


def _doubt(triple: Sequence[Column]) -> int:
    """How unlike coordinates three columns are: measurements in one unit, written alike, and in no fixed order."""
    x, y, z = triple
    is_grid = x.repeats and y.repeats and np.isclose(x.step, y.step)
    is_geocentric = EARTH_RADII[0] < np.linalg.norm([np.median(column.known) for column in triple]) < EARTH_RADII[1]
    signs = (
        (5 if x.is_whole and np.median(np.diff(x.known)) == 1 else 1) if x.rises else 0,  # a counter, or a clock
        3 * (x.is_whole != y.is_whole and not is_grid),
        2 * (z.is_whole and not x.is_whole and not y.is_whole),
        2 * (x.is_whole and y.is_whole and not z.is_whole and (x.is_index or y.is_index)),  # rows and columns
        2 * (x.is_whole and y.is_whole and z.is_whole and z.spread > 10 * max(x.spread, y.spread)),
        not x.is_whole and not y.is_whole and abs(x.decimals - y.decimals) >= 2,
        x.is_far != y.is_far,
        z.is_far and not is_geocentric,
    )
    return int(sum(signs))


def _stacked(triple: Sequence[Column]) -> np.ndarray:
    table = np.column_stack([column.values for column in triple])
    return table[np.isfinite(table).all(axis=1)]


def _is_attribute(triple: Sequence[Column]) -> bool:
    table = _stacked(triple)
    return are_unit_vectors(table) or is_whole_within(table, 0, 255) or bool(((table >= 0) & (table <= 1)).all())


def _thickness(points: np.ndarray) -> float:
    """How far neighbourhoods are from flat, with each axis scaled alike: near 0 for a surface."""
    from scipy.spatial import KDTree

    if len(points) < 4 * FEWEST_ROWS:
        return 1.0
    points = (points - points.mean(axis=0)) / (points.std(axis=0) + 1e-300)
    near = points[KDTree(points).query(points, 12)[1]]
    sizes = np.linalg.svd(near - near.mean(axis=1, keepdims=True), compute_uv=False)
    return float(np.median(sizes[:, 2] / (sizes[:, 0] + 1e-300)))


def are_unit_vectors(vectors: np.ndarray, tolerance: float = 0.02) -> bool:
    """Rows of zeros or NaN, where there was no normal to give, do not count."""
    lengths = np.linalg.norm(vectors.astype(np.float64), axis=1)
    lengths = lengths[lengths > 0]
    return 2 * len(lengths) > len(vectors) and bool(np.mean(np.abs(lengths - 1) < tolerance) > 0.95)


def aliases_of(columns: Mapping[str, np.ndarray]) -> dict[str, str]:
    """Which of the unnamed columns after z are normals (three of unit length) and which colours (three bytes)."""
    rows = max(map(len, columns.values()), default=0)
    sample = {name: values[:: rows // 2000 + 1] for name, values in columns.items()}
    names, aliases = list(sample), dict[str, str]()
    triples = {
        tuple(names[start : start + 3]): np.column_stack([sample[name] for name in names[start : start + 3]])
        for start in range(min(len(names), 12) - 2)
        if all(is_scalar(sample[name]) for name in names[start : start + 3])
    }
    if normals := next((triple for triple, table in triples.items() if are_unit_vectors(table)), None):
        aliases |= zip(normals, NORMALS, strict=True)
    colours = [
        triple
        for triple, table in triples.items()
        if not aliases.keys() & triple
        and np.isfinite(table).mean() > 0.9
        and is_whole_within(np.nan_to_num(table), 0, 255)
    ]
    if colours:  # an intensity may come first, or a label last; the channels of a colour rise and fall together
        likeness = {triple: _likeness(triples[triple]) + 0.3 * (triple == colours[0]) for triple in colours[:2]}
        aliases |= zip(max(likeness, key=likeness.__getitem__), COLOURS, strict=True)
    return aliases


def _likeness(table: np.ndarray) -> float:
    centred = np.nan_to_num(table) - np.nan_to_num(table).mean(axis=0)
    centred /= np.linalg.norm(centred, axis=0) + 1e-300
    return float((centred.T @ centred).min())


def degree_order(triple: Sequence[Column]) -> tuple[int, int] | None:
    """Which of the first two columns are longitude and latitude, or None if they are lengths.

    Degrees beside heights in metres look like a needle. Unlike a pole, it is terrain, or has more decimals across.
    """
    x, y, z = triple
    points, across = _stacked(triple), max(x.spread, y.spread)
    largest = np.quantile(np.abs(points[:, :2]), 0.9, axis=0) if len(points) >= FEWEST_ROWS else np.full(2, np.inf)
    if largest.max() > 360 or largest.min() > 90 or not 0 < across < largest.max() or x.is_whole or y.is_whole:
        return None
    slenderness, finer = z.spread / across, min(x.decimals, y.decimals) - z.decimals
    is_written_so = min(x.decimals, y.decimals) >= 5 and slenderness > (
        1 if finer >= 3 else 10 if finer >= 2 else np.inf
    )
    if is_written_so or slenderness > 2000 or (slenderness > 30 and _is_height_field(points)):
        return (1, 0) if largest[1] > 90 else (0, 1)
    if slenderness > 200:
        raise FormatError("x and y could be degrees or lengths; say which with --columns lon,lat,z or --columns x,y,z")
    return None


def _is_height_field(points: np.ndarray) -> bool:
    """Whether points that are neighbours in plan have about the same height, and the plan is an area."""
    from scipy.spatial import KDTree

    steps = np.abs(points[KDTree(points[:, :2]).query(points[:, :2], 2)[1][:, 1], 2] - points[:, 2])
    sides = np.linalg.svd(points[:, :2] - points[:, :2].mean(axis=0), compute_uv=False)
    return bool(np.median(steps) < points[:, 2].std() / 4 and sides[1] > sides[0] / 20)


def row_widths(values: np.ndarray, total: int) -> list[int]:
    """How many floats a point a headerless file may have: one width, or several if it is ambiguous.

    At the right width each column is one quantity, so a value is like the one a row above it.

    Args:
        values: the file's first floats.
        total: how many it has. Where widths fit equally well, one that divides this is preferred.
    """
    ranks = np.searchsorted(np.sort(values), values) / len(values)
    steps = {width: float(np.abs(ranks[width:] - ranks[:-width]).mean()) for width in ROW_WIDTHS}
    least, noise = min(steps.values()), 1.2 / np.sqrt(len(values))
    fitting = [
        width
        for width in ROW_WIDTHS
        if steps[width] <= least + max(noise, (np.median(list(steps.values())) - least) / 2)
    ]
    for width in 6, 8:  # lasers that fire in turns make two points look like one row
        if width in fitting or width // 2 in fitting:
            first, second = (np.nan_to_num(_rows(values, width)[:, start : start + 3]) for start in (0, width // 2))
            is_one_point = _is_attribute_of(second, first) and (width == 6 or second.any())
            is_one_point |= width == 6 and width in fitting and not _is_same_cloud(second, first)
            fitting = [other for other in fitting if other not in (width, width // 2)]
            fitting.append(width if is_one_point else width // 2)
    fitting = sorted({width for width in fitting if total % width == 0}) or fitting[:1]
    if len(fitting) > 1:  # as for a shuffled shape at the origin; wrong widths scatter it
        gaps = {width: _typical_gap(_rows(values, width)[: len(values) // max(fitting), :3]) for width in fitting}
        fitting = [width for width in fitting if gaps[width] <= 1.15 * min(gaps.values())]
    return fitting


def _is_attribute_of(second: np.ndarray, first: np.ndarray) -> bool:
    """Whether three columns are normals or colours in a way that the coordinates are not."""

    def kinds(table: np.ndarray) -> np.ndarray:
        return np.array([are_unit_vectors(table, 1e-3), (table % 1 == 0).all(), ((table >= 0) & (table <= 1)).all()])

    return bool((kinds(second) & ~kinds(first)).any())


def _is_same_cloud(second: np.ndarray, first: np.ndarray) -> bool:
    """Whether two sets of points are spread alike, or lie pair by pair in one direction from the sensor."""
    quartiles = np.quantile([first, second], [0.25, 0.5, 0.75], axis=1)
    size = float(np.linalg.norm(quartiles[2, 0] - quartiles[0, 0]))
    if np.abs(quartiles[:, 0] - quartiles[:, 1]).max() <= size * (0.02 + 3 / np.sqrt(len(first))):
        return True
    turns = np.arctan2(first[:, 1], first[:, 0]) - np.arctan2(second[:, 1], second[:, 0])
    return bool(np.median(np.cos(turns)) > 0.98)


def _rows(values: np.ndarray, width: int) -> np.ndarray:
    return values[: len(values) // width * width].reshape(-1, width)


def _typical_gap(points: np.ndarray) -> float:
    from scipy.spatial import KDTree

    points = np.nan_to_num(points.astype(np.float64), posinf=0, neginf=0)
    return float(np.median(KDTree(points).query(points, 2)[0][:, 1]))
