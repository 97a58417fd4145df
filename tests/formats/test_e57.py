import sys

import laspy
import numpy as np
import pytest
from formats.samples import PTX, PTX_HEADER, nudged, pcd, saved, scattered

from pcfix import Cloud, FileError, PcfixError, read, write

pye57 = pytest.importorskip("pye57")
e57 = pye57.libe57
WKT = 'PROJCS["ETRS89 / UTM zone 32N",GEOGCS["ETRS89"],UNIT["metre",1]]'
PICTURE = bytes(range(256)) * 9


def survey(path):
    """A gridded scan in millimetre steps with 12-bit colours, a spherical one with 8-bit ones, and an image."""
    image = e57.ImageFile(str(path), "w")
    image.extensionsAdd("", e57.E57_V1_0_URI)
    image.extensionsAdd("nor", "http://www.libe57.org/E57_NOR_surface_normals.txt")

    def structure(**children):
        node = e57.StructureNode(image)
        for name, child in children.items():
            kind = {str: e57.StringNode, int: e57.IntegerNode, float: e57.FloatNode}.get(type(child))
            node.set(name, kind(image, child) if kind else child)
        return node

    def whole(top):
        return e57.IntegerNode(image, 0, 0, top)

    root, row = image.root(), np.arange(40.0)
    for name, text in {"formatName": "ASTM E57 3D Imaging Data File", "guid": "a", "coordinateMetadata": WKT}.items():
        root.set(name, e57.StringNode(image, text))
    root.set("versionMajor", e57.IntegerNode(image, 1))
    root.set("versionMinor", e57.IntegerNode(image, 0))
    root.set("data3D", scans := e57.VectorNode(image, True))
    root.set("images2D", images := e57.VectorNode(image, True))
    gridded = {
        f"cartesian{a}": (e57.ScaledIntegerNode(image, 0, 0, 10_000, 0.001), x)
        for a, x in zip("XYZ", scattered().T, strict=True)
    }
    gridded |= {"rowIndex": (whole(7), row % 8), "columnIndex": (whole(4), row // 8)}
    gridded |= {"cartesianInvalidState": (whole(2), 1.0 * (row == 5))}
    gridded |= {f"nor:normal{a}": (e57.FloatNode(image, 0.0, e57.E57_SINGLE), 0 * row + (a == "X")) for a in "XYZ"}
    turning = {"Range": 5 + row / 7, "Azimuth": row / 20, "Elevation": row / 90}
    turning = {
        f"spherical{name}": (e57.FloatNode(image, 0.0, e57.E57_SINGLE), values) for name, values in turning.items()
    }
    for columns, white in (gridded, 4095), (turning, 255):
        columns |= {f"color{name}": (whole(white), 0 * row + white) for name in ("Red", "Green", "Blue")}
        limits = {
            f"color{n}{end}": white * (end == "Maximum")
            for n in ("Red", "Green", "Blue")
            for end in ("Minimum", "Maximum")
        }
        turn = structure(w=0.5**0.5, x=0.0, y=0.0, z=0.5**0.5)
        pose = structure(rotation=turn, translation=structure(x=5e5, y=float(white), z=0.0))
        prototype = structure(**{name: node for name, (node, _) in columns.items()})
        points = e57.CompressedVectorNode(image, prototype, e57.VectorNode(image, True))
        scans.append(
            structure(guid=f"s{white}", name="Halle Süd", pose=pose, colorLimits=structure(**limits), points=points)
        )
        buffers, arrays = e57.VectorSourceDestBuffer(), {name: values.copy() for name, (_, values) in columns.items()}
        for name, values in arrays.items():
            buffers.append(e57.SourceDestBuffer(image, name, values, 40, True, True))
        writer = points.writer(buffers)
        writer.write(40)
        writer.close()
    blob = e57.BlobNode(image, len(PICTURE))
    images.append(structure(guid="i", visualReferenceRepresentation=structure(jpegImage=blob, imageWidth=4)))
    blob.write(np.frombuffer(PICTURE, np.uint8).copy(), 0, len(PICTURE))
    image.close()
    return path


def test_only_the_moved_points_change(tmp_path):
    before = read(survey(tmp_path / "a.e57"))
    moved = nudged(before, 0.0005).with_normals(np.tile([0.0, 0.6, 0.8], (80, 1)))
    assert write(tmp_path / "b.e57", moved.with_fields(outlier=np.arange(80) == 3)) == []
    after = read(tmp_path / "b.e57")
    np.testing.assert_allclose(after.points, moved.points, rtol=0, atol=1e-4)
    np.testing.assert_allclose(after.points[::2], before.points[::2], rtol=0, atol=1e-9)
    np.testing.assert_allclose(after.normals[:40], moved.normals[:40], atol=1e-6)
    for name in "rowIndex", "columnIndex", "cartesianInvalidState", "colorRed", "scan":
        np.testing.assert_array_equal(after.fields[name], before.fields[name], strict=True)
    assert np.flatnonzero(after.fields["outlier"]).tolist() == [3] and after.crs.wkt == WKT
    np.testing.assert_array_equal(after.sensor_positions()[[0, -1]], [[5e5, 4095, 0], [5e5, 255, 0]])
    with pye57.E57(str(tmp_path / "b.e57")) as file:
        first = file.root["data3D"][0]
        assert first["name"].value() == "Halle Süd" and first["colorLimits"]["colorRedMaximum"].value() == 4095
        assert "sphericalRange" in file.get_header(1).point_fields
        assert bytes(file.root["images2D"][0]["visualReferenceRepresentation"]["jpegImage"].read_buffer()) == PICTURE


def test_dropped_rows_leave_their_scan_and_added_ones_get_their_own(tmp_path):
    cloud = read(survey(tmp_path / "a.e57")).without_rows(np.arange(80) % 9 == 0)
    cloud = cloud.with_added(cloud.points[:2] + 1, [0, 1])
    write(tmp_path / "b.e57", cloud)
    after = read(tmp_path / "b.e57")
    np.testing.assert_allclose(after.points, cloud.points, rtol=0, atol=1e-9)
    assert np.bincount(after.fields["scan"]).tolist() == [35, 36, 2] and after.field("red").min() == 65535


def test_las_gets_white_as_white_the_scan_numbers_and_the_wkt(tmp_path):
    cloud = read(survey(tmp_path / "a.e57"))
    notes = write(tmp_path / "a.laz", cloud)
    las = laspy.read(tmp_path / "a.laz")
    assert set(las.red) == {65535} and list(las.point_source_id) == [0] * 39 + [1] * 40
    assert las.header.vlrs.get("WktCoordinateSystemVlr")[0].string == WKT and "coordinate system" not in notes[0]
    write(tmp_path / "a.ply", cloud)
    assert set(read(tmp_path / "a.ply").fields["blue"]) == {255}
    write(tmp_path / "b.e57", read(tmp_path / "a.laz"))
    assert read(tmp_path / "b.e57").crs.wkt == WKT


@pytest.mark.parametrize(
    ("name", "content"), [("a.ptx", PTX + PTX.replace("10 20", "50 20")), ("a.pcd", pcd("binary"))], ids=["ptx", "pcd"]
)
def test_other_scans_keep_their_stations(tmp_path, name, content):
    cloud = read(saved(tmp_path, name, content))
    write(tmp_path / "a.e57", cloud)
    np.testing.assert_array_equal(read(tmp_path / "a.e57").sensor_positions(), cloud.sensor_positions())
    np.testing.assert_array_equal(read(tmp_path / "a.e57").field("blue"), cloud.field("blue"))


def test_e57_scans_are_placed_by_their_poses(tmp_path):
    points = scattered(5)
    data = {f"cartesian{axis}": column.copy() for axis, column in zip("XYZ", points.T, strict=True)}
    data |= {"intensity": np.arange(5, dtype="f4"), "cartesianInvalidState": np.array([0, 0, 0, 0, 2], "i1")}
    with pye57.E57(str(tmp_path / "a.e57"), "w") as file:
        file.write_scan_raw(data)
        file.write_scan_raw(data, rotation=np.array([1, 0, 0, 1]) / 2**0.5, translation=np.array([5e6, 0, 0]))
    cloud = read(tmp_path / "a.e57")
    points[4] = np.nan
    turned = np.column_stack([5e6 - points[:, 1], points[:, 0], points[:, 2]])
    np.testing.assert_allclose(cloud.points, np.vstack([points, turned]), rtol=0, atol=1e-6)
    assert cloud.fields["intensity"].tolist() == [0, 1, 2, 3, 4] * 2
    whole = (tmp_path / "a.e57").read_bytes()
    for damaged, cause in ((whole[:-100], "cut off"), (whole[:100] + bytes(20) + whole[120:], "damaged")):
        with pytest.raises(FileError, match=cause):
            read(saved(tmp_path, "b.e57", damaged))


def test_e57_without_its_extra_gives_the_install_line(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pye57", None)
    with pytest.raises(PcfixError, match="pip install pye57"):
        read(saved(tmp_path, "a.e57", "ASTM-E57"))


def test_a_ptx_runs_down_its_columns_and_a_pcd_along_its_rows(tmp_path):
    header = PTX_HEADER.replace("2\n2\n", "3\n2\n", 1)  # three columns of two rows
    content = header + "".join(f"1 {column} {row} 0.5\n" for column in range(3) for row in range(2))
    write(tmp_path / "a.e57", cloud := read(saved(tmp_path, "a.ptx", content)))
    fields = read(tmp_path / "a.e57").fields
    assert (fields["rowIndex"].tolist(), fields["columnIndex"].tolist()) == ([0, 1] * 3, [0, 0, 1, 1, 2, 2])
    write(tmp_path / "b.e57", Cloud(cloud.points, grid=(2, 3)))
    assert read(tmp_path / "b.e57").fields["rowIndex"].tolist() == [0, 0, 0, 1, 1, 1]
