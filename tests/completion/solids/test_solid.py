import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from shapes import cube, is_closed, sphere, volume_of

import pcfix
from pcfix.completion.solids.grid import Grid
from pcfix.completion.solids.volume import Samples, enclosed_by
from pcfix.simulation.shapes.household import depth_frame, household_things, mug, surface_points, table_top
from pcfix.simulation.shapes.primitives import block, random_rotation


def pieces(mesh):
    triangles = mesh.triangles()
    links = coo_array((np.ones(triangles.size), (triangles.ravel(), np.roll(triangles, 1, 1).ravel())))
    return connected_components(links, directed=False)[0]


@pytest.mark.parametrize(("seed", "name"), [(0, "statue"), (1, "mug")])
def test_the_mesh_is_closed_hollow_where_the_thing_is_and_within_the_noise_of_the_points(seed, name):
    soup, rng, noise = household_things()[name], np.random.default_rng(seed), 0.001
    points, turn = surface_points(soup, 30_000, rng), random_rotation(rng)
    scan = rng.normal(points[points[:, 2] > 1e-9], noise) @ turn + 1e5
    mesh = pcfix.complete(scan).to_mesh()
    assert is_closed(mesh.triangles())
    assert pieces(mesh) == 1
    assert volume_of(mesh) == pytest.approx(abs(np.linalg.det(soup).sum()) / 6, rel=0.02)
    assert pcfix.evaluate(scan[::10], mesh=mesh, samples=10).metrics["to_mesh_mean"] < noise


def test_each_thing_on_a_table_is_a_solid_that_stands_on_it_and_a_mug_stays_open():
    table, things = table_top([household_things()["can"], mug()], np.random.default_rng(0))
    frame = depth_frame(np.concatenate([table, *things]), np.array([0, -5, 6.0]), np.zeros(3), 3, 300)
    mesh = pcfix.complete(pcfix.Cloud(frame.reshape(-1, 3), grid=(300, 300))).to_mesh()
    assert is_closed(mesh.triangles())
    assert pieces(mesh) == len(np.unique(mesh.fields["object"])) == 2
    assert -0.005 < mesh.points[:, 2].min() < 0.03
    for thing, has_lid in zip(things, (True, False), strict=True):
        middle = np.append(thing.mean((0, 1))[:2], 1)
        assert (np.linalg.norm(mesh.points - middle, axis=1).min() < 0.1) == has_lid


def test_added_normals_face_outward_on_measured_and_new_points():
    points = sphere(20_000).points
    cloud = pcfix.complete(points[points[:, 2] > -0.6], normals="add").to_cloud()
    base = cloud.fields["generated"] == 1
    assert np.quantile((cloud.normals * cloud.points).sum(1)[~base], 0.01) > 0.9
    assert np.quantile(cloud.normals[base, 2], 0.9) < -0.95
    assert pcfix.complete(points).to_cloud().normals is None


def test_the_space_over_a_seat_stays_outside_and_the_inside_of_an_open_box_does_not():
    seat = surface_points(
        np.r_[block((1, 1, 0.3)), block((1, 0.2, 0.7), (0, 0.4, 0.3))], 20_000, np.random.default_rng(0)
    )
    box = cube(20_000).points
    for points, place, is_inside in (seat, (0, 0.2, 0.42), False), (box[box[:, 2] < 1], (0, 0, 0.4), True):
        grid = Grid.around(points, 60)
        samples = Samples(grid.enter(points), np.full(len(points), 0.3), np.zeros(len(points)))
        assert enclosed_by(grid, samples, is_dense=False)[tuple(grid.enter(np.array(place)).astype(int))] == is_inside
