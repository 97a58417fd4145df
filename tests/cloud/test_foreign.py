import pickle

import numpy as np
import pytest
import torch
from shapes import sphere

import pcfix
from pcfix.cloud import Batch, as_cloud, one_or_batch

POINTS = sphere(6).points
FACES = np.array([[0, 1, 2], [3, 4, 5]])


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32, torch.float64])
def test_a_tensor_of_any_precision_may_need_gradients(dtype):
    tensor = torch.tensor(POINTS, dtype=dtype, requires_grad=True)
    cloud = as_cloud((tensor, torch.tensor(FACES)))
    assert np.array_equal(cloud.points, tensor.detach().double()) and np.array_equal(cloud.triangles(), FACES)
    assert cloud.single_precision == (dtype == torch.float32)
    assert np.array_equal(cloud.with_fields(size=tensor[:, 0]).fields["size"], cloud.points[:, 0])


def test_trimeshs_clouds_and_meshes(tmp_path):
    trimesh = pytest.importorskip("trimesh")
    cloud = as_cloud(trimesh.PointCloud(POINTS, colors=np.full((6, 4), 9, np.uint8)))
    assert np.array_equal(cloud.points, POINTS) and cloud.fields["green"].tolist() == [9] * 6
    assert not as_cloud(trimesh.PointCloud(POINTS)).fields
    pcfix.write(tmp_path / "a.ply", trimesh.Trimesh(POINTS, FACES, process=False))
    assert np.array_equal(pcfix.read(tmp_path / "a.ply").triangles(), FACES)
    with pytest.raises(pcfix.UsageError, match="Scene is neither"):
        as_cloud(trimesh.Scene())


def test_open3ds_clouds_and_meshes():
    open3d = pytest.importorskip("open3d", exc_type=ImportError)
    vectors = open3d.utility.Vector3dVector(POINTS)
    cloud = open3d.geometry.PointCloud(vectors)
    cloud.normals = vectors
    mesh = open3d.geometry.TriangleMesh(vectors, open3d.utility.Vector3iVector(FACES))
    for given in cloud, open3d.t.geometry.PointCloud.from_legacy(cloud):
        np.testing.assert_allclose([as_cloud(given).points, as_cloud(given).normals], [POINTS] * 2, atol=1e-7)
    for given in mesh, open3d.t.geometry.TriangleMesh.from_legacy(mesh):
        assert np.array_equal(as_cloud(given).triangles(), FACES)
    for given in vectors, open3d.core.Tensor(POINTS):
        assert np.array_equal(as_cloud(given).points, POINTS)
    with pytest.raises(pcfix.UsageError, match="VoxelGrid is neither"):
        as_cloud(open3d.geometry.VoxelGrid())


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("scan.ply", "pcfix.read"),
        (None, "shape"),
        ({"points": POINTS}, "not this dict"),
        (POINTS * 1j, "real numbers"),
        ([[0, 0, 0], [1, 1]], "cannot be read as one array"),
        ([POINTS, POINTS], "a batch is one array"),
        (torch.eye(3).to_sparse(), "cannot be read as one array"),
        (np.zeros((2, 3, 50)), "swap its last two axes"),
        (np.zeros((0, 50, 3)), "at least 1"),
    ],
)
def test_what_is_no_cloud_gets_one_line(given, message):
    with pytest.raises(pcfix.UsageError, match=message) as refusal:
        one_or_batch(given, lambda clouds: [as_cloud(cloud) for cloud in clouds])
    assert "\n" not in str(refusal.value)


def test_a_batch_stacks_only_what_has_one_length():
    batch = pickle.loads(pickle.dumps(Batch([as_cloud(POINTS), as_cloud(-POINTS)])))
    assert np.array_equal(batch.points, [POINTS, -POINTS]) and batch.grid == [None, None]
    with pytest.raises(pcfix.UsageError, match=r"batch\[i\].points"):
        _ = Batch([as_cloud(POINTS), as_cloud(POINTS[:4])]).points
    with pytest.raises(AttributeError, match=r"batch\[0\].triangles"):
        batch.triangles()
