"""Holes in a mesh, closed with faces after Liepa (2003): triangulate each boundary loop, refine, and fair."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from pcfix.completion.holes.planar import PlaneFrame
from pcfix.completion.holes.sheets import span_of
from pcfix.completion.holes.triangulation import refine, triangulate
from pcfix.completion.new_points import NewPoints
from pcfix.completion.settings import SETTINGS
from pcfix.geometry.distinct import distinct
from pcfix.geometry.kdtree import KDTree
from pcfix.geometry.sampling import triangle_normals


class MeshPatches(NamedTuple):
    new: NewPoints  # vertices, which are numbered after the mesh's own
    triangles: np.ndarray  # (F, 3)
    hole_rows: np.ndarray  # (holes,) a vertex of each
    left_open: int  # boundary edges


def close_mesh(vertices: np.ndarray, triangles: np.ndarray, size: float = np.inf) -> MeshPatches:
    """Faces for each hole up to `size` across, oriented as those around it. Vertices at one place count as one."""
    first, place = distinct(vertices)
    triangles = first[place][triangles]
    triangles = triangles[
        (triangles != np.roll(triangles, 1, 1)).all(1) & np.isfinite(vertices).all(1)[triangles].all(1)
    ]
    edges = np.stack([triangles, np.roll(triangles, -1, 1)], 2).reshape(-1, 2)
    _, once, counts = np.unique(np.sort(edges, 1) @ [len(vertices), 1], return_index=True, return_counts=True)
    border = edges[once[counts == 1]]
    links = sparse.coo_array((np.ones(len(once)), edges[once].T), (len(vertices),) * 2).tocsr()
    links += links.T
    face_normals = dict(
        zip(border[:, 0], triangle_normals(vertices, triangles[once[counts == 1] // 3])[0], strict=True)
    )
    parts, faces, total, left_open = [], [np.zeros((0, 3), np.int64)], len(vertices), len(border)
    closed = []
    for loop in _loops(border):
        if span_of(vertices[loop]) > size:
            continue
        points, patch = _patch(vertices, links, loop, np.array([face_normals.get(row, np.zeros(3)) for row in loop]))
        squared, nearest = KDTree(vertices[loop]).query(points, 1)
        error = (SETTINGS.error_slope * np.sqrt(squared[:, 0])).astype(np.float32)
        parts.append(NewPoints(points, loop[nearest[:, 0]], error))
        faces.append(np.r_[loop, total + np.arange(len(points))][patch])
        closed.append(loop[0])
        total, left_open = total + len(points), left_open - len(loop)
    return MeshPatches(NewPoints.joined(parts), np.concatenate(faces), np.array(closed, int), left_open)


def _loops(border: np.ndarray) -> Iterator[np.ndarray]:
    """Loops of vertices against the direction of the `border` edges (E, 2). None passes a vertex twice."""
    onward, backward = defaultdict[int, list[int]](list), defaultdict[int, list[int]](list)
    for start, end in border.tolist():
        onward[end].append(start)
        backward[start].append(end)
    for origin in list(onward):
        path = [origin]
        places = {origin: 0}
        while onward[at := path[-1]] or (len(path) > 1 and backward[at]):
            # An edge runs the wrong way where the faces are not consistently oriented.
            ours, theirs = (onward, backward) if onward[at] else (backward, onward)
            theirs[step := ours[at].pop()].remove(at)
            if step in places:
                yield np.array(loop := path[places[step] :])
                del path[places[step] + 1 :]
                for vertex in loop[1:]:
                    del places[vertex]
            else:
                places[step] = len(path)
                path.append(step)


def _patch(
    vertices: np.ndarray, links: sparse.csr_array, loop: np.ndarray, normals: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """New vertices, and triangles that number the loop's vertices first. `normals` are of the faces along it."""
    frame, taken = PlaneFrame.through(vertices[loop]), links[loop][:, loop].toarray() > 0 if len(loop) < 4000 else None
    corners = vertices[loop] - frame.centre
    points, triangles = refine(corners, triangulate(corners, taken), taken)
    runs_on = np.median(np.abs(normals @ frame.axes[2])) > SETTINGS.steep_wall
    if len(points) > len(loop):
        points[len(loop) :] = _faired(points, triangles, links[loop], vertices - frame.centre if runs_on else None)
    return points[len(loop) :] + frame.centre, triangles


def _faired(points: np.ndarray, triangles: np.ndarray, outer: sparse.csr_array, mesh: np.ndarray | None) -> np.ndarray:
    """The inner points of a membrane over the loop, which is flat if that is.

    Given the `mesh`'s vertices, and the loop's links `outer` to them, it is a thin plate that runs on smoothly instead.
    """
    fixed, ends = outer.shape[0], np.stack([triangles, np.roll(triangles, -1, 1)]).reshape(2, -1)
    ends = ends[:, ends[0] >= fixed]
    ends = np.c_[ends, ends[::-1, ends[1] < fixed]]
    links = sparse.coo_array((np.ones(ends.shape[1]), ends), (len(points),) * 2).tocsr()
    degrees = links.sum(1) + np.pad(outer.sum(1), (0, len(points) - fixed))
    laplacian = (sparse.diags_array(degrees) - links).tocsc()
    pull = laplacian[:, :fixed] @ points[:fixed]
    if mesh is None:
        return spsolve(laplacian[fixed:, fixed:], -pull[fixed:])
    pull[:fixed] -= outer @ mesh
    free = laplacian[:, fixed:]
    return spsolve((free.T @ free).tocsc(), -(free.T @ pull))
