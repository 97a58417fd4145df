import numpy as np
import pytest
from evaluation.scenes import SQUARE, box, from_box, joined, on, sheet
from scipy.spatial import ConvexHull, Delaunay
from scipy.spatial.transform import Rotation

import pcfix
from pcfix.geometry.boxtree import point_tree
from pcfix.geometry.distances import BOUNDED, nearest

AROUND = np.random.default_rng(0).uniform(-0.5, 1.5, (3000, 3))


def deviations(points, mesh):
    return pcfix.evaluate(points, mesh=mesh, samples=10).deviations


def soup(vertices, triangles):
    return vertices[triangles].reshape(-1, 3), np.arange(triangles.size).reshape(-1, 3)


def some_turned(vertices, triangles):
    return vertices, np.where(np.arange(len(triangles))[:, None] % 3, triangles[:, ::-1], triangles)


def with_t_junction(vertices, triangles):
    a, b, c = triangles[0]
    return np.vstack([vertices, (vertices[a] + vertices[b]) / 2]), np.vstack([triangles[1:], [a, 8, c], [8, b, c]])


@pytest.mark.parametrize(
    "mesh",
    [
        box(),
        soup(*box()),
        (box()[0], box()[1][:, ::-1]),
        soup(*some_turned(*box())),
        with_t_junction(*box()),
        (soup(*box())[0] + np.random.default_rng(0).normal(0, 1e-7, (36, 3)), soup(*box())[1]),
        (box()[0], np.vstack([box()[1], [0, 0, 1], [3, 3, 3]])),
        (box()[0], np.vstack([box()[1]] * 2)),
    ],
    ids=["welded", "soup", "inside out", "mixed winding", "T-junction", "cracks", "degenerate", "doubled"],
)
def test_a_box_has_its_true_signed_distance_however_it_was_exported(mesh):
    np.testing.assert_allclose(deviations(AROUND, mesh), from_box(AROUND), atol=1e-6)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kind", ["solid", "open", "cracked"])
def test_signs_are_right_around_needles_and_knife_edges(seed, kind):
    rng = np.random.default_rng(seed)
    corners = Rotation.random(rng=rng).apply(rng.normal(size=(6, 3)) * [1, 0.3 ** (seed % 3), 0.03])
    hull = ConvexHull(corners)
    wound = np.einsum(
        "ij,ij->i", np.cross(*np.diff(corners[hull.simplices], axis=1).swapaxes(0, 1)), hull.equations[:, :3]
    )
    vertices, triangles = soup(corners, np.where(wound[:, None] > 0, hull.simplices, hull.simplices[:, ::-1]))
    points = np.vstack([on((vertices, triangles), 1000), corners.repeat(200, axis=0)]) + rng.normal(0, 0.02, (2200, 3))
    mesh = vertices + (kind == "cracked") * rng.normal(0, 1e-7, vertices.shape), triangles
    if kind == "open":  # a loose triangle far away, so that no ray is cast
        mesh = joined(mesh, (np.eye(3) + 9, np.array([[0, 1, 2]])))
    wrong = (deviations(points, mesh) < 0) != (Delaunay(corners).find_simplex(points) >= 0)
    assert wrong.sum() <= (3 if kind == "cracked" else 0)  # where a tip is thinner than the widest crack


def test_a_cavity_is_outside_and_a_mirrored_body_is_not_a_cavity():
    def inward(vertices, triangles):
        return vertices, triangles[:, ::-1]

    mesh = joined(box((3, 3, 3)), inward(*box(low=(1, 1, 1))), inward(*box(low=(5, 0, 0))))
    points = [[1.5, 1.5, 1.1], [1.5, 1.5, 0.9], [5.5, 0.5, 0.1], [5.5, 0.5, -0.1]]
    for each in mesh, inward(*mesh):
        assert deviations(points, each) == pytest.approx([0.1, -0.1, -0.1, 0.1])


def test_a_fold_does_not_turn_the_outside_in():
    vertices, triangles = box()
    # The top as a fan around a point beyond its edge, so that one triangle lies upside down on the others.
    fan = [[1, 5, 8], [5, 7, 8], [7, 3, 8], [3, 1, 8]]
    mesh = np.vstack([vertices, [1.4, 0.5, 1]]), np.vstack([fan, triangles[:10]])
    assert np.array_equal(deviations(AROUND, mesh) < 0, from_box(AROUND) < 0)


def test_an_open_mesh_is_positive_on_the_side_that_it_faces():
    points = [[0.5, 0.5, 0.1], [0.5, 0.5, -0.1], [1.3, 0.5, 0.4], [-0.3, 0, -0.4]]
    assert deviations(points, SQUARE) == pytest.approx([0.1, -0.1, 0.5, -0.5])
    assert deviations(points, (SQUARE.points, [[3, 2, 1, 0]])) == pytest.approx([-0.1, 0.1, -0.5, 0.5])


def test_signed_distances_agree_with_open3d():
    open3d = pytest.importorskip("open3d", exc_type=ImportError)
    torus, scene = open3d.geometry.TriangleMesh.create_torus(0.8, 0.3, 12, 7), open3d.t.geometry.RaycastingScene()
    scene.add_triangles(open3d.t.geometry.TriangleMesh.from_legacy(torus))
    theirs = scene.compute_signed_distance((AROUND - 0.5).astype(np.float32), nsamples=3).numpy()
    np.testing.assert_allclose(
        deviations(AROUND - 0.5, (np.asarray(torus.vertices), np.asarray(torus.triangles))), theirs, atol=1e-5
    )


def ball(count, seed):
    points = np.random.default_rng(seed).normal(size=(count, 3))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


@pytest.mark.parametrize("height", [0, 0.002])
def test_two_samplings_of_one_surface_are_as_far_apart_as_the_surfaces(height):
    plane, square = Rotation.from_rotvec([1, 2, 3]), (SQUARE.points, SQUARE.triangles())
    flat = [plane.apply(on(square, 3000, seed) + np.array([0, 0, seed * height])) + 5e6 for seed in (0, 1)]
    for result, reference in flat, (ball(3000, 0) * (1 + height), ball(3000, 1)):
        metrics = pcfix.evaluate(result, reference=reference).metrics
        assert metrics["to_surface_mean"] == pytest.approx(height, abs=5e-5) and metrics["to_reference_mean"] > 0.008


def test_a_fitted_surface_ends_where_the_reference_does():
    assert pcfix.evaluate([[2, 0.5, 0]], reference=sheet(0, 50)).surface_distances == pytest.approx([1], abs=0.06)


def test_scan_lines_make_a_surface_and_a_single_line_does_not():
    x, y = np.meshgrid(np.linspace(0, 1, 400), np.linspace(0, 1, 21))
    lines = np.column_stack([x.ravel(), y.ravel(), np.random.default_rng(0).normal(0, 1e-4, x.size)])
    between = sheet(0.01) * [0.8, 0.8, 1] + [0.1, 0.11, 0]
    assert pcfix.evaluate(between, reference=lines).surface_distances == pytest.approx(0.01, abs=1e-3)
    found = pcfix.evaluate(between, reference=lines[:400])
    np.testing.assert_allclose(found.surface_distances, found.distances)


def test_a_bounded_search_gives_up_only_where_all_targets_are_equally_near():
    targets = point_tree(ball(100_000, 0))
    near, central = point_tree(ball(20_000, 1)), point_tree(ball(200, 1) / 1000)
    assert np.array_equal(nearest(near, targets, BOUNDED).targets, nearest(near, targets).targets)
    rough, exact = nearest(central, targets, BOUNDED).distances, nearest(central, targets).distances
    assert (rough > exact).any() and (rough >= exact).all() and rough == pytest.approx(exact, rel=3e-3)
