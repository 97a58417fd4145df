"""OBJ, OFF and STL."""

from dataclasses import replace

import numpy as np
import pytest
from formats.samples import BINARY_STL, OBJ, OFF, SURVEY_ORIGIN, TEXT_STL, nudged, saved

from pcfix import Cloud, FileError, read, write


def lines_of(path, *keywords):
    return [line for line in path.read_text().splitlines() if line.split()[0] in keywords]


def test_only_the_v_lines_of_an_obj_change(tmp_path):
    cloud = read(saved(tmp_path, "a.obj", OBJ))
    assert cloud.triangles().tolist() == [[0, 1, 2], [0, 2, 3]]
    write(tmp_path / "a.obj", replace(nudged(cloud), keeps_face_normals=True))
    pairs = zip(OBJ.splitlines(), (tmp_path / "a.obj").read_text().splitlines(), strict=True)
    assert [new.split()[4:] for old, new in pairs if old != new] == [["0", "1", "0", "#", "second"], ["1", "1", "1"]]


def test_dropping_a_point_mends_faces_lines_and_points(tmp_path):
    write(tmp_path / "a.obj", read(saved(tmp_path, "a.obj", OBJ)).without_rows(np.arange(5) == 1))
    assert lines_of(tmp_path / "a.obj", "f", "l", "p") == ["f 1/1/1 2/2/1 3/1/1", "l 1 4"]


def test_normals_that_belong_to_points_follow_them(tmp_path):
    content = "".join(f"vn 0 0 {row}\nv {row} 0 0\n" for row in range(4)) + "f 2//2 3//3 \\\n4//4\n"
    cloud = read(saved(tmp_path, "a.obj", content))
    write(tmp_path / "a.obj", cloud.without_rows(np.arange(4) == 0).with_added(np.ones((1, 3)), [0]))
    assert lines_of(tmp_path / "a.obj", "vn", "f") == [
        "vn 0 0 1",
        "vn 0 0 2",
        "vn 0 0 3",
        "f 1//1 2//2 3//3",
        "vn 0 0 1",
    ]


def test_shared_normals_follow_the_faces_that_moved(tmp_path):
    content = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nv 5 0 0\nv 6 0 0\nv 5 1 0\nv 9 9 9\n"
    content += "vn 0 0 -1 # under\nvn  0.1 0 1\nf 1//1 2//-2 3//1 4//1\nf 5//2 6//2 7//2\nf 1//1 2//1 8//1\nvn 1 0 0\n"
    cloud = read(saved(tmp_path, "a.obj", content))
    tilted = cloud.points + np.outer([0, 0.75, 0.75, 0, 0, 0, 0, 0], [0, 0, 1])
    write(tmp_path / "b.obj", cloud.with_points(tilted).without_rows(np.arange(8) == 7))
    assert lines_of(tmp_path / "b.obj", "vn") == ["vn 0.6 0 -0.8 # under", "vn  0.1 0 1", "vn 1 0 0"]


def test_materials_follow_an_obj_to_another_folder(tmp_path):
    (tmp_path / "in/maps").mkdir(parents=True)
    saved(tmp_path, "in/square.mtl", "newmtl paper\r\nmap_Kd -s 1 1 1 maps\\old paper.png\r\nbump ../far.png\r\n")
    saved(tmp_path, "in/maps/old paper.png", "pixels")
    saved(tmp_path, "far.png", "pixels")
    notes = write(tmp_path / "out/deep/a.obj", read(saved(tmp_path, "in/a.obj", OBJ)))
    written = {path.relative_to(tmp_path / "out").as_posix() for path in (tmp_path / "out").rglob("*.*")}
    assert written == {"deep/a.obj", "deep/square.mtl", "deep/maps/old paper.png"}
    assert len(notes) == 1 and "far.png" in notes[0]


def test_other_materials_of_the_same_name_are_not_overwritten(tmp_path):
    (tmp_path / "in").mkdir()
    saved(tmp_path, "in/square.mtl", "newmtl paper\n")
    theirs = saved(tmp_path, "square.mtl", "newmtl stone\n")
    notes = write(tmp_path / "a.obj", read(saved(tmp_path, "in/a.obj", OBJ)))
    assert theirs.read_text() == "newmtl stone\n"
    assert "square.mtl" in notes[0]


def test_dropping_a_point_keeps_the_colours_of_off_faces(tmp_path):
    write(tmp_path / "a.off", read(saved(tmp_path, "a.off", OFF)).without_rows(np.arange(4) == 1))
    assert lines_of(tmp_path / "a.off", "3") == ["3 1 0", "3 0 1 2 0.1 0.2 0.3"]


@pytest.mark.parametrize("header", ["OFF\n3 1 0", "OFF3 1 0", "OFF 3 1 0", "3 1 0", "# first\noff\n\n3 1"])
def test_off_headers(tmp_path, header):
    cloud = read(saved(tmp_path, "a.off", header + "\n0 0 0\n1 0 0\n0 1 0\n3 2 1 0\n"))
    assert cloud.triangles().tolist() == [[2, 1, 0]]


@pytest.mark.parametrize("content", [TEXT_STL, TEXT_STL.upper(), BINARY_STL])
def test_stl(tmp_path, content):
    cloud = read(saved(tmp_path, "a.stl", content))
    assert cloud.points[cloud.triangles()].tolist() == [[[0, 0, 0], [1, 0, 0], [0, 1, 0]]]


@pytest.mark.parametrize(("origin", "start"), [(0, b"binary"), (SURVEY_ORIGIN, b"solid")])
def test_stl_is_welded_and_its_facet_normals_follow_the_points(tmp_path, origin, start):
    square = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [9, 9, 9]]) + origin + 0.001
    notes = write(tmp_path / "a.stl", Cloud(square, faces=np.array([[0, 1, 2, 3]])))
    assert notes[-1] == ".stl cannot hold: 1 points that are in no face"
    cloud = read(tmp_path / "a.stl")
    assert cloud.triangles().tolist() == [[0, 1, 2], [0, 2, 3]]
    write(tmp_path / "a.stl", cloud.with_points(square[:4] + np.array([[0], [1], [1], [0]]) * [0, 0, 1]))
    data = (tmp_path / "a.stl").read_bytes()
    normal = np.frombuffer(data, "<f4", 3, 84) if start == b"binary" else np.array(data.split()[3:6], float)
    assert data.startswith(start) and normal == pytest.approx([-(0.5**0.5), 0, 0.5**0.5], abs=1e-6)


def test_the_solids_of_a_text_stl_stay_apart(tmp_path):
    cloud = read(saved(tmp_path, "a.stl", TEXT_STL + TEXT_STL.replace("solid a", "solid b").replace(" 0\n", " 5\n")))
    write(tmp_path / "a.stl", nudged(cloud))
    assert lines_of(tmp_path / "a.stl", "solid", "endfacet") == [
        "solid a",
        "endfacet",
        "solid b",
        "endfacet",
    ]


def test_a_cloud_without_faces_is_no_stl(tmp_path):
    with pytest.raises(FileError, match="no faces"):
        write(tmp_path / "a.stl", np.eye(3))


@pytest.mark.parametrize("rest", ["f 1 2 3\nf 2 3 4\n", "vn 1 0 0\n" * 4 + "f 1//3 2//4 3//1\nf 2//4 3//1 4//2\n", ""])
def test_each_point_of_an_obj_gets_its_own_normal(tmp_path, rest):
    cloud = read(saved(tmp_path, "a.obj", "".join(f"v {row} {row % 2} 0\n" for row in range(4)) + rest))
    normals = np.eye(4, 3) - np.eye(4, 3, -3)
    for dropped in np.zeros(4, bool), np.arange(4) == 0:
        assert write(tmp_path / "b.obj", cloud.with_normals(normals).without_rows(dropped)) == []
        np.testing.assert_array_equal(read(tmp_path / "b.obj").normals, normals[~dropped])
        assert all("//" in line for line in lines_of(tmp_path / "b.obj", "f"))
