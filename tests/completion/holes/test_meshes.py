import numpy as np
import pytest
from scipy.spatial import ConvexHull
from shapes import is_closed, sphere, volume_of

import pcfix
from pcfix.geometry.distinct import distinct
from pcfix.simulation.shapes.household import household_things
from pcfix.simulation.shapes.primitives import indexed


def ball():
    points = sphere(3000).points
    faces = ConvexHull(points).simplices
    return points, np.where(np.linalg.det(points[faces])[:, None] > 0, faces, faces[:, ::-1])


@pytest.mark.parametrize("seed", range(4))
def test_ragged_holes_that_touch_are_closed_with_faces_on_the_surface(seed):
    (points, faces), rng = ball(), np.random.default_rng(seed)
    near = (points[faces].mean(1) @ sphere(5, seed + 1).points.T).max(1)
    kept = faces[(near < 0.97) & (rng.random(len(faces)) > 0.03)]
    mesh = pcfix.complete(pcfix.Cloud(points, faces=kept)).to_cloud()
    assert np.array_equal(mesh.triangles()[: len(kept)], kept)
    assert is_closed(mesh.triangles())
    assert np.isin(np.arange(len(points), len(mesh)), mesh.triangles()).all()
    assert np.abs(np.linalg.norm(mesh.points, axis=1) - 1).mean(where=mesh.fields["generated"] == 1) < 0.015


@pytest.mark.parametrize("name", ["box", "cone", "statue"])
def test_a_soup_without_its_base_gets_a_flat_one(name):
    soup = household_things()[name].round(9)
    corners, faces = indexed(soup[soup[..., 2].max(1) > 0])
    result = pcfix.complete(pcfix.Cloud(corners, faces=faces))
    mesh = result.to_mesh()
    welded = distinct(mesh.points)[1][mesh.triangles()]
    assert is_closed(welded[(welded != np.roll(welded, 1, 1)).all(1)])
    assert np.abs(mesh.points[result.new_faces][..., 2]).max() < 1e-9
    assert volume_of(mesh) == pytest.approx(np.linalg.det(soup).sum() / 6, rel=1e-6)


def test_a_size_leaves_larger_holes_open_and_a_closed_mesh_is_complete():
    points, faces = ball()
    height = points[faces].mean(1)[:, 2]
    facts = pcfix.complete(pcfix.Cloud(points, faces=faces[(height > -0.5) & (height < 0.98)]), holes=0.8).summary()
    assert (facts["holes"], facts["left_open"]) == (1, True)
    assert pcfix.complete(pcfix.Cloud(points, faces=faces)).summary()["already_complete"]


@pytest.mark.parametrize("extension", ["ply", "obj", "off", "stl"])
def test_the_new_faces_are_written(command, extension):
    points, faces = ball()
    pcfix.write(f"open.{extension}", pcfix.Cloud(points, faces=faces[points[faces].mean(1)[:, 2] < 0.9]))
    assert command(f"complete open.{extension} -o closed.{extension}").code == 0
    assert is_closed(pcfix.read(f"closed.{extension}").triangles())
