import pickle

import numpy as np
import pytest
from formats.samples import FILES, saved, scattered

from pcfix import Cloud, UsageError, read
from pcfix.cloud.crs import Crs
from pcfix.cloud.lists import Lists


def test_polygons_become_fans():
    cloud = Cloud(scattered(5), faces=Lists(np.array([4, 2, 3]), np.array([0, 1, 2, 3, 0, 1, 2, 3, 4])))
    assert cloud.triangles().tolist() == [[0, 1, 2], [0, 2, 3], [2, 3, 4]]
    assert Cloud(scattered(5)).triangles() is None


def test_dropping_rows_renumbers_faces():
    cloud = Cloud(scattered(5), {"id": np.arange(5)}, np.array([[0, 1, 2], [2, 3, 4]]))
    fewer = cloud.without_rows(np.arange(5) == 1)
    assert fewer.fields["id"].tolist() == [0, 2, 3, 4]
    assert fewer.triangles().tolist() == [[1, 2, 3]]


def test_an_organised_cloud_keeps_its_grid_until_rows_are_added():
    cloud = Cloud(scattered(6), {"id": np.arange(6)}, grid=(2, 3)).without_rows(np.arange(6) == 4)
    assert np.isnan(cloud.points).all(axis=1).tolist() == [False] * 4 + [True, False]
    more = cloud.with_added(scattered(2), [5, 0])
    assert (cloud.grid, more.grid) == ((2, 3), None)
    assert more.fields["id"].tolist() == [0, 1, 2, 3, 4, 5, 5, 0]


@pytest.mark.parametrize("name", ["number_of_returns", "NumberOfReturns", "scalar_Number_Of_Returns", "NUM_RETURNS"])
def test_a_field_is_found_by_its_meaning(name):
    cloud = Cloud(scattered(3), {"return_number": np.zeros(3), name: np.arange(3)})
    assert cloud.field("number_of_returns").tolist() == [0, 1, 2]
    assert cloud.field("classification") is None


def test_degrees_become_metres_and_come_back():
    degrees = np.array([[10.0, 60.0, 5.0], [10.001, 60.0, 5.0], [10.0, 60.001, 7.0]])
    cloud = Cloud(degrees, crs=Crs("WGS 84", in_degrees=True))
    frame = cloud.metric_frame()
    metres = frame.to_metric(degrees)
    assert frame.in_degrees
    np.testing.assert_allclose(metres[1:] - metres[0], [[55.800, 0, 0], [0, 111.412, 2]], atol=1e-3)
    assert cloud.with_points(frame.from_metric(metres)).points.tobytes() == degrees.tobytes()


def test_projected_coordinates_labelled_as_degrees_are_left_alone():
    assert not Cloud(scattered() + 5e5, crs=Crs("WGS 84", in_degrees=True)).metric_frame().in_degrees


@pytest.mark.parametrize(
    "misuse",
    [
        lambda cloud: Cloud(np.zeros((4, 2))),
        lambda cloud: Cloud(cloud.points, faces=np.array([[0, 1, 4]])),
        lambda cloud: cloud.with_points(np.zeros((3, 3))),
        lambda cloud: cloud.with_fields(noise=np.zeros(3)),
        lambda cloud: cloud.without_rows(np.array([0, 1, 2, 3])),
        lambda cloud: cloud.with_added(np.zeros((1, 3)), [4]),
    ],
)
def test_arrays_that_do_not_fit_are_refused(misuse):
    with pytest.raises(UsageError):
        misuse(Cloud(scattered(4)))


@pytest.mark.parametrize("name", FILES)
def test_a_cloud_can_go_to_another_process(tmp_path, name):
    cloud = read(saved(tmp_path, name, FILES[name]))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(cloud)).points, cloud.points)


@pytest.mark.parametrize(
    "fields",
    [
        {},
        dict.fromkeys(["NormalX", "NormalY", "NormalZ"], np.zeros(2)),
        dict.fromkeys(["nx", "ny", "nz"], np.zeros(2, np.int16)),
        {"normal": np.zeros((2, 3), np.float32)},
    ],
)
def test_normals_go_back_into_the_fields_that_held_them(fields):
    normals, cloud = np.array([[0, 0.6, 0.8], [-1, 0, 0]]), Cloud(scattered(2), fields)
    assert (cloud.normals is None) == (not fields)
    after = cloud.with_normals(normals)
    np.testing.assert_allclose(after.normals, normals, atol=1e-4)
    types = {name: values.dtype for name, values in fields.items()} or dict.fromkeys(["nx", "ny", "nz"], np.float32)
    assert {name: values.dtype for name, values in after.fields.items()} == types


def test_sensor_positions_follow_their_rows(tmp_path):
    assert read(saved(tmp_path, "a.pcd", FILES["binary.pcd"])).sensor_positions().tolist() == [1, 2, 3]
    assert read(saved(tmp_path, "a.xyz", FILES["a.xyz"])).sensor_positions() is None
    cloud = read(saved(tmp_path, "a.ptx", FILES["a.ptx"] + FILES["a.ptx"].replace(b"10 20", b"50 20")))
    assert cloud.without_rows(np.arange(8) < 3).sensor_positions()[:, 0].tolist() == [10, 50, 50, 50, 50]
