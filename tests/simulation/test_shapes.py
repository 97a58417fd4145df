import numpy as np
import pytest
from training.training_data import CUBE, TRIANGLES

from pcfix.simulation.raycast import RayCaster, stop_in_crowns
from pcfix.simulation.sampled_meshes import range_scan
from pcfix.simulation.shapes.primitives import block, directions
from pcfix.simulation.shapes.thin_walls import THIN_WALLS


def test_a_range_scan_sees_only_the_near_face():
    points, faces = range_scan(CUBE / 2, TRIANGLES, 40, 40, 3.0)
    assert len(points) > 400 and points[:, 2] == pytest.approx(2.5)
    assert (CUBE[TRIANGLES[faces], 2] == -1).all()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("make", THIN_WALLS)
def test_thin_walled_shapes_are_closed(make, seed):
    corners = np.unique(make(np.random.default_rng(seed)).reshape(-1, 3).round(9) + 0, axis=0, return_inverse=True)[1]
    triangles = corners.reshape(-1, 3)
    edges = np.sort(np.r_[triangles[:, :2], triangles[:, 1:], triangles[:, ::2]])
    assert len(edges) and not (np.unique(edges[edges[:, 0] != edges[:, 1]], axis=0, return_counts=True)[1] % 2).any()


def test_rays_from_inside_a_box_end_on_its_walls():
    box, rays = block((2, 2, 2), (0, 0, -1)), directions(np.random.default_rng(0), 500)
    depths, faces = RayCaster(box).cast(np.zeros(3), rays)
    assert depths == pytest.approx(1 / abs(rays).max(1))
    assert box[faces, 0, abs(rays).argmax(1)] == pytest.approx(np.sign(rays[np.arange(500), abs(rays).argmax(1)]))
    assert np.isinf(RayCaster(box).cast(np.array([0, 0, 5.0]), abs(rays))[0]).all()


def test_a_crown_stops_a_ray_only_within_its_chord():
    origins, down = np.array([[0, 0, 10.0], [0, 0, 10], [2, 0, 10]]), np.tile([0, 0, -1.0], (3, 1))
    stops = stop_in_crowns(np.array([[0, 0, 0, 1, 1, 3.0]]), origins, down, np.array([1, 7, 1.0]))
    assert stops.tolist() == pytest.approx([8, np.inf, np.inf])
