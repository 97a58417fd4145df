"""Distances from the surface that a cloud samples, by a quadric fitted around each query's nearest point."""

from functools import cached_property

import numpy as np

from pcfix.geometry.boxtree import BoxTree
from pcfix.geometry.distances import BOUNDED, Nearest, in_chunks, nearest
from pcfix.geometry.kdtree import KDTree
from pcfix.geometry.neighbourhoods import fit_planes
from pcfix.geometry.sampling import shuffled
from pcfix.geometry.vectors import TINY, cross, dot, minus, row_of, square, unit
from pcfix.jit import jit

NEIGHBOURS = (16, 128)  # in a fit; the second where the first lie along one scan line
LEAST_WIDTH = 0.2  # of a neighbourhood, over its length, for it to span a surface
RIM = 1.2  # of the neighbourhood's radius: how far from its centroid a fit counts as surface
RIDGE = 1e-3  # keeps the curvature at 0 in a direction that the neighbours say nothing about
MOST_NEIGHBOURS = 1 << 22  # held at a time


class CloudSurface:
    """The surface through the points of `tree`. It has no outside."""

    def __init__(self, tree: BoxTree) -> None:
        self.tree = tree

    @cached_property
    def _neighbours(self) -> KDTree:
        return KDTree(self.tree.points)

    def samples(self, count: int) -> np.ndarray:
        """At most `count` of the points, in random order."""
        return shuffled(self.tree.points, count)

    def distances(self, queries: BoxTree, found: Nearest) -> np.ndarray:
        """Each query's distance to the surface. It is never more than `found.distances`, to the nearest point."""
        return self._fit(queries, found)[0]

    def offsets(self, queries: BoxTree) -> tuple[np.ndarray, np.ndarray]:
        """Each query's distance (N,), and the unit direction (N, 3) in which that grows fastest."""
        return self._fit(queries, nearest(queries, self.tree, BOUNDED))

    def _fit(self, queries: BoxTree, found: Nearest) -> tuple[np.ndarray, np.ndarray]:
        distances, directions = found.distances.copy(), queries.points - self.tree.points.take(found.targets, axis=0)
        directions /= np.maximum(distances, TINY)[:, None]
        # Queries that share a nearest point share a fit, and neighbours are found fastest in the tree's order.
        pending = np.flatnonzero(distances > 0)
        pending = pending[np.argsort(found.targets[pending])]
        for count in NEIGHBOURS:
            parts = np.array_split(pending, len(pending) * count // MOST_NEIGHBOURS + 1)
            left = [
                self._fit_some(queries.points, part, found.targets[part], count, distances, directions)
                for part in parts
            ]
            pending = np.concatenate(left)
        return distances, directions

    def _fit_some(
        self,
        points: np.ndarray,
        rows: np.ndarray,
        centres: np.ndarray,
        count: int,
        distances: np.ndarray,
        directions: np.ndarray,
    ) -> np.ndarray:
        """Lowers `distances` at `rows`, whose `centres` are sorted. Returns the rows whose neighbours form a line."""
        if not len(rows):
            return rows
        cloud, starts = self.tree.points, np.flatnonzero(np.diff(centres, prepend=-1, append=-1))
        neighbours = self._neighbours.query(cloud.take(centres[starts[:-1]], axis=0), min(count, len(cloud)))[1]
        centroids, normals, spreads = fit_planes(cloud, neighbours)
        normals[spreads[:, 1] <= LEAST_WIDTH * spreads[:, 2]] = 0

        def fit(chunk: slice) -> None:
            spans = starts[chunk.start : chunk.stop + 1]
            _fit_quadrics(
                cloud, neighbours[chunk], centroids[chunk], normals[chunk], spans, rows, points, distances, directions
            )

        in_chunks(fit, len(neighbours))
        return rows[np.repeat(~normals.any(axis=1), np.diff(starts))]


@jit(fastmath=True, error_model="numpy")
def _fit_quadrics(
    cloud: np.ndarray,
    neighbours: np.ndarray,
    centroids: np.ndarray,
    normals: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    points: np.ndarray,
    distances: np.ndarray,
    directions: np.ndarray,
) -> None:
    """Fits each neighbourhood's height over its plane, and measures `points[rows[starts[i] : starts[i + 1]]]` by it."""
    system = np.empty((6, 7))
    for i in range(len(neighbours)):
        centroid, up = row_of(centroids, i), row_of(normals, i)
        if square(up) < 0.5:
            continue
        east = unit(cross(up, (1.0, 0.0, 0.0) if abs(up[0]) < 0.7 else (0.0, 1.0, 0.0)))
        north = cross(up, east)
        radius = np.sqrt(square(minus(row_of(cloud, neighbours[i, -1]), row_of(cloud, neighbours[i, 0]))))
        scale = 1 / radius
        system[:] = 0
        for j in range(neighbours.shape[1]):
            offset = minus(row_of(cloud, np.uint64(neighbours[i, j])), centroid)
            x, y = dot(offset, east) * scale, dot(offset, north) * scale
            terms = 1.0, x, y, x * x, x * y, y * y, dot(offset, up) * scale
            for row in range(6):
                for column in range(row, 7):
                    system[row, column] += terms[row] * terms[column]
        c, cx, cy, cxx, cxy, cyy = _solve(system)
        for row in rows[starts[i] : starts[i + 1]]:
            offset = minus(row_of(points, row), centroid)
            qx, qy, qz = dot(offset, east) * scale, dot(offset, north) * scale, dot(offset, up) * scale
            x, y = qx, qy
            for step in range(3):  # towards the foot of the perpendicular, but not past the rim
                shrink = min(1.0, RIM / np.sqrt(max(x * x + y * y, TINY)))
                x, y = x * shrink, y * shrink
                z = c + x * (cx + cxx * x + cxy * y) + y * (cy + cyy * y)
                away = qx - x, qy - y, qz - z
                normal = unit((-cx - 2 * cxx * x - cxy * y, -cy - 2 * cyy * y - cxy * x, 1.0))
                if step < 2:
                    x, y, _ = minus((qx, qy, qz), normal, dot(away, normal))
            if shrink == 1:
                away = minus((0.0, 0.0, 0.0), normal, -dot(away, normal))
            distances[row] = min(distances[row], np.sqrt(square(away)) * radius)
            away = unit(away) if square(away) > 1e-20 else normal
            for axis in range(3):
                directions[row, axis] = away[0] * east[axis] + away[1] * north[axis] + away[2] * up[axis]


@jit(forceinline=True, fastmath=True, error_model="numpy")
def _solve(system: np.ndarray) -> tuple[float, float, float, float, float, float]:
    """Gaussian elimination on the upper half of six normal equations, with their right side as a seventh column."""
    for row in range(3, 6):
        system[row, row] += RIDGE
    for pivot in range(6):
        inverse = 1 / max(system[pivot, pivot], 1e-12)
        for row in range(pivot + 1, 6):
            factor = system[pivot, row] * inverse
            for column in range(row, 7):
                system[row, column] -= factor * system[pivot, column]
        system[pivot, pivot] = inverse
    for row in range(5, -1, -1):
        for column in range(row + 1, 6):
            system[row, 6] -= system[row, column] * system[column, 6]
        system[row, 6] *= system[row, row]
    return system[0, 6], system[1, 6], system[2, 6], system[3, 6], system[4, 6], system[5, 6]
