"""Points on a triangle mesh. Each sampler returns the points, (N, 3), and the triangle that each lies on, (N,)."""

import numpy as np

from pcfix.jit import jit

# For so many darts a sample, the exclusion radius that keeps about 1% too many, in units of sqrt(area / count).
DARTS = (2, 3, 4, 8, 16, 32, 64)
RADII = (0.55, 0.636, 0.675, 0.734, 0.766, 0.786, 0.801)
RUN = 8192  # darts shuffled together: few enough that the cells they hit stay in the cache


def shuffled(rows: np.ndarray, most: int) -> np.ndarray:
    """At most `most` of `rows`, in a random order that is the same each time. Every n-th row would make stripes."""
    return rows[np.random.default_rng(0).choice(len(rows), min(most, len(rows)), replace=False)]


def triangle_normals(vertices: np.ndarray, triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Unit normals, (F, 3), and areas, (F,). A triangle without area has a zero normal."""
    a, b, c = (vertices[corner] for corner in triangles.T)
    cross = np.cross(b - a, c - a)
    length = np.linalg.norm(cross, axis=1)
    return cross / np.where(length > 0, length, 1)[:, None], length / 2


def vertex_normals(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """Unit normals, (V, 3), from the triangles around each vertex by their areas. Zero where there are none."""
    normals, areas = triangle_normals(vertices, triangles)
    sums = np.stack([np.bincount(triangles.ravel(), (axis * areas).repeat(3), len(vertices)) for axis in normals.T], 1)
    return sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(1e-300)


def uniform(
    vertices: np.ndarray, triangles: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Independent samples, equally likely anywhere on the surface. Raises ValueError if it has no area."""
    vertices, triangles, areas = _prepare(vertices, triangles)
    faces = rng.permutation(np.repeat(np.arange(len(areas)), rng.multinomial(count, areas / areas.sum())))
    return _place(vertices, triangles, faces, rng.random((count, 2))), faces


def poisson_disk(
    vertices: np.ndarray, triangles: np.ndarray, count: int, rng: np.random.Generator, darts: int = 16
) -> tuple[np.ndarray, np.ndarray]:
    """Exactly `count` samples, no two close together. Raises ValueError if the surface has no area.

    `darts` (2 or more) are thrown for each sample: more take longer and give a more even spread. The samples come
    roughly in the order of their triangles, so shuffle them before taking a part.
    """
    vertices, triangles, areas = _prepare(vertices, triangles)
    radius = np.interp(np.log(darts), np.log(DARTS), RADII) * np.sqrt(areas.sum() / max(count, 1))
    ends, total = np.cumsum(areas), count * darts
    points, faces = np.empty((total, 3)), np.empty(total, np.int64)  # only the kept part is ever touched
    while True:
        heads, links = np.full(1 << (2 * count).bit_length(), -1, np.int32), np.empty(total, np.int32)
        kept, phase = 0, rng.random()
        for start in range(0, total, RUN):
            # One dart for each equal share of the area.
            shares = (np.arange(start, min(start + RUN, total)) + phase) * (ends[-1] / total)
            hit = _faces_at(ends, shares)
            rng.shuffle(hit)
            thrown = _place(vertices, triangles, hit, rng.random((len(hit), 2)))
            kept = _keep_apart(thrown, hit, radius, points, faces, heads, links, kept)
        if kept >= count:
            wanted = np.ones(kept, bool)
            wanted[rng.choice(kept, kept - count, replace=False)] = False
            return points[:kept][wanted], faces[:kept][wanted]
        # Thin walls and doubled faces hold fewer samples than their area promises.
        radius *= 0.99 * (kept / count) ** 0.56


def _prepare(vertices: np.ndarray, triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    vertices, triangles = np.require(vertices, np.float64, ("C", "W")), np.require(triangles, np.int64, ("C", "W"))
    areas = _areas(vertices, triangles)
    if not 0 < areas.sum() < np.inf:
        raise ValueError("the mesh has no area")
    return vertices, triangles, areas


@jit()
def _areas(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    areas = np.empty(len(triangles))
    for face in range(len(triangles)):
        a, b, c = vertices[triangles[face, 0]], vertices[triangles[face, 1]], vertices[triangles[face, 2]]
        square = 0.0
        for i, j in ((0, 1), (1, 2), (2, 0)):
            square += ((b[i] - a[i]) * (c[j] - a[j]) - (b[j] - a[j]) * (c[i] - a[i])) ** 2
        areas[face] = np.sqrt(square) / 2
    return areas


@jit()
def _faces_at(ends: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """`searchsorted` for rising `shares`."""
    faces, face = np.empty(len(shares), np.int64), min(np.searchsorted(ends, shares[0]), len(ends) - 1)
    for i in range(len(shares)):
        while ends[face] <= shares[i] and face < len(ends) - 1:
            face += 1
        faces[i] = face
    return faces


@jit()
def _place(vertices: np.ndarray, triangles: np.ndarray, faces: np.ndarray, random: np.ndarray) -> np.ndarray:
    points = np.empty((len(faces), 3))
    for i in range(len(faces)):
        a, b, c = triangles[faces[i], 0], triangles[faces[i], 1], triangles[faces[i], 2]
        u, v = min(random[i, 0], random[i, 1]), abs(random[i, 0] - random[i, 1])
        for axis in range(3):
            corner = vertices[a, axis]
            points[i, axis] = corner + (u * (vertices[b, axis] - corner) + v * (vertices[c, axis] - corner))
    return points


@jit()
def _keep_apart(
    thrown: np.ndarray,
    hit: np.ndarray,
    radius: float,
    points: np.ndarray,
    faces: np.ndarray,
    heads: np.ndarray,
    links: np.ndarray,
    kept: int,
) -> int:
    """Appends each dart that is `radius` from all kept ones, and returns their new number.

    `heads` and `links` chain the kept points of each hashed cell. Cells are two radii wide, so eight cover a dart.
    """
    mask, scale = len(heads) - 1, 0.5 / max(radius, 1e-150)
    for i in range(len(thrown)):
        x, y, z = thrown[i, 0], thrown[i, 1], thrown[i, 2]
        (cx, nx), (cy, ny), (cz, nz) = _cells(x * scale), _cells(y * scale), _cells(z * scale)
        free = True
        for corner in range(8):
            j = heads[_slot(nx if corner & 1 else cx, ny if corner & 2 else cy, nz if corner & 4 else cz) & mask]
            while free and j >= 0:
                free = (x - points[j, 0]) ** 2 + (y - points[j, 1]) ** 2 + (z - points[j, 2]) ** 2 >= radius**2
                j = links[j]
            if not free:
                break
        if free:
            slot = _slot(cx, cy, cz) & mask
            points[kept, 0], points[kept, 1], points[kept, 2], faces[kept] = x, y, z, hit[i]
            links[kept], heads[slot] = heads[slot], kept
            kept += 1
    return kept


@jit()
def _cells(position: float) -> tuple[int, int]:
    """The cell that holds a position, and its nearer neighbour."""
    cell = np.floor(position)
    return int(cell), int(cell) + 2 * int(position - cell >= 0.5) - 1


@jit()
def _slot(x: int, y: int, z: int) -> int:
    return x * 73856093 ^ y * 19349663 ^ z * 83492791
