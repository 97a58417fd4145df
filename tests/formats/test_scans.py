"""PCD, NPY, PTX and KITTI."""

import numpy as np
import pytest
from formats.samples import PTX, npy, nudged, pcd, saved, scattered

from pcfix import read, write


@pytest.mark.parametrize("encoding", ["ascii", "binary", "binary_compressed"])
def test_an_organised_pcd_keeps_its_header_and_its_holes(tmp_path, encoding):
    cloud = read(saved(tmp_path, "a.pcd", pcd(encoding)))
    assert (cloud.grid, list(cloud.fields)) == ((2, 3), ["rgb", "pair"])
    assert [cloud.field(colour)[2] for colour in ("red", "green", "blue")] == [0x10, 0x20, 0x32]
    np.testing.assert_array_equal(cloud.points[2:], scattered(6)[2:].astype("f4"))
    write(tmp_path / "a.pcd", cloud.without_rows(np.arange(6) == 4))
    assert np.isnan(read(tmp_path / "a.pcd").points[:, 0]).nonzero()[0].tolist() == [1, 4]
    kept = b"COUNT 1 1 1 1 2\n" if encoding == "ascii" else b"COUNT 1 1 1 4 1 2\n"
    assert kept + b"WIDTH 3\nHEIGHT 2\nVIEWPOINT 1 2 3 1 0 0 0\n" in (tmp_path / "a.pcd").read_bytes()


@pytest.mark.parametrize("packed", ["4279246897", repr(float(np.uint32(0x102031).view("f4")))])
def test_an_old_pcd_with_colours_declared_as_floats(tmp_path, packed):
    path = saved(tmp_path, "a.pcd", f"COLUMNS x y z rgb\nPOINTS 1\nDATA ascii\n1 2 3 {packed}\n")
    write(path, read(path))
    assert [read(path).field(colour)[0] for colour in ("red", "green", "blue")] == [0x10, 0x20, 0x31]


@pytest.mark.parametrize(
    "array",
    [
        scattered().astype("f4"),
        np.hstack([scattered(), scattered(seed=1)]),
        np.asfortranarray(scattered()),
        scattered().T.copy(),
        scattered().reshape(5, 8, 3),
        scattered()[None],
        np.rec.fromarrays([np.arange(40), *scattered().T, np.full(40, "ab")], names="id,x,y,z,tag"),
    ],
)
def test_an_array_keeps_its_shape_and_type(tmp_path, array):
    cloud = read(saved(tmp_path, "a.npy", npy(array)))
    np.testing.assert_allclose(cloud.points, scattered(), atol=1e-6)
    write(tmp_path / "b.npy", cloud)
    np.testing.assert_array_equal(np.load(tmp_path / "b.npy"), np.asarray(array), strict=True)
    write(tmp_path / "b.npy", nudged(cloud))
    np.testing.assert_allclose(read(tmp_path / "b.npy").points, nudged(cloud).points, atol=1e-6)


def test_ptx_scans_are_placed_by_their_matrices(tmp_path):
    cloud = read(saved(tmp_path, "a.ptx", PTX))
    np.testing.assert_array_equal(cloud.points, [[10, 21, 30], [np.nan] * 3, [8, 20, 30], [10, 20, 33]])
    assert (cloud.grid, cloud.fields["blue"].tolist()) == ((2, 2), [3, 0, 6, 9])
    assert read(saved(tmp_path, "b.ptx", PTX * 2)).fields["scan"].tolist() == [0] * 4 + [1] * 4


@pytest.mark.parametrize(("name", "width"), [("a.bin", 4), ("a.pcd.bin", 5)])
def test_kitti_and_nuscenes(tmp_path, name, width):
    rows = np.arange(20, dtype="<f4").reshape(-1, width)
    cloud = read(saved(tmp_path, name, rows.tobytes()))
    assert np.column_stack([cloud.points, *cloud.fields.values()]).tolist() == rows.tolist()


def test_a_pcd_keeps_its_comments_and_a_colour_that_is_printed_as_a_float(tmp_path):
    header = b"# Stra\xdfe\nFIELDS x y z _ rgb\nSIZE 4 4 4 1 4\nTYPE F F F U F\nCOUNT 1 1 1 0 1\nPOINTS 1\nDATA ascii\n"
    write(tmp_path / "b.pcd", read(saved(tmp_path, "a.pcd", header + b"1 2 3 4.2108e+06\n")))
    assert (tmp_path / "b.pcd").read_bytes().startswith(b"# Stra\xdfe\n")
    assert read(tmp_path / "b.pcd").fields["rgb"].tobytes() == np.float32(4.2108e6).tobytes()
