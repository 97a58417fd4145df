import numpy as np
import pytest
from formats.samples import FILES, nudged, saved, scattered
from plyfile import PlyData

from pcfix import Cloud, read, write

pytestmark = pytest.mark.filterwarnings("ignore:loadtxt")  # plyfile, on an empty list
MESHES = ["text.ply", "little.ply", "big.ply"]


def text_ply(vertices, rest="", body="", kind="float"):
    axes = "".join(f"property {kind} {axis}\n" for axis in "xyz")
    rows = "".join(" ".join(map(str, row)) + "\n" for row in vertices)
    return f"ply\nformat ascii 1.0\nelement vertex {len(vertices)}\n{axes}{rest}end_header\n{rows}{body}"


def rows_of(element):
    return [[np.asarray(value).tolist() for value in row] for row in element.data]


@pytest.mark.parametrize("name", MESHES)
def test_plyfile_finds_the_header_and_other_elements_unchanged(tmp_path, name):
    path = saved(tmp_path, name, FILES[name])
    write(tmp_path / "out.ply", nudged(read(path)))
    before, after = PlyData.read(path), PlyData.read(tmp_path / "out.ply")
    assert after.header == before.header
    assert [rows_of(element) for element in after.elements[1:]] == [rows_of(element) for element in before.elements[1:]]


@pytest.mark.parametrize("name", MESHES)
def test_dropping_a_vertex_mends_every_element(tmp_path, name):
    write(tmp_path / "out.ply", read(saved(tmp_path, name, FILES[name])).without_rows(np.arange(6) == 1))
    after = PlyData.read(tmp_path / "out.ply")
    assert [(row[0], row[2]) for row in rows_of(after["face"])] == [([1, 2, 3], 1), ([2, 3, 4], 2)]
    assert rows_of(after["edge"]) == [[3, 4]]
    assert rows_of(after["range_grid"]) == [[[]], [[]], [[4]]]


def test_a_new_mesh_opens_in_plyfile(tmp_path):
    write(tmp_path / "a.ply", Cloud(scattered(4), {"my label": np.arange(4)}, np.array([[0, 1, 2], [1, 2, 3]])))
    ply = PlyData.read(tmp_path / "a.ply")
    assert ply["vertex"].data.dtype == [("x", "f8"), ("y", "f8"), ("z", "f8"), ("my_label", "i4")]
    assert rows_of(ply["face"]) == [[[0, 1, 2]], [[1, 2, 3]]]


def test_triangle_strips(tmp_path):
    strips = "element tristrips 1\nproperty list int int vertex_indices\n"
    cloud = read(saved(tmp_path, "a.ply", text_ply(scattered(5), strips, "8 0 1 2 3 -1 2 3 4\n")))
    assert cloud.triangles().tolist() == [[0, 1, 2], [2, 1, 3], [2, 3, 4]]
    write(tmp_path / "a.ply", cloud.without_rows(np.arange(5) == 0))
    assert read(tmp_path / "a.ply").triangles().tolist() == [[1, 0, 2], [1, 2, 3]]


def test_lists_on_vertices_follow_their_rows(tmp_path):
    rows = [(0, 0, 0, 2, 7, 8), (1, 0, 0, 0), (0, 1, 0, 1, 9)]
    cloud = read(saved(tmp_path, "a.ply", text_ply(rows, "property list uchar uint view_indices\n")))
    write(tmp_path / "a.ply", cloud.without_rows(np.arange(3) == 1).with_added(np.ones((1, 3)), [0]))
    assert [row[3] for row in rows_of(PlyData.read(tmp_path / "a.ply")["vertex"])] == [[7, 8], [9], [7, 8]]


def test_the_grid_of_pcl(tmp_path):
    camera = "element camera 1\nproperty int viewportx\nproperty int viewporty\n"
    cloud = read(saved(tmp_path, "a.ply", text_ply(scattered(6), camera, "3 2\n")))
    assert cloud.grid == (2, 3)
    write(tmp_path / "a.ply", cloud.with_added(np.ones((1, 3)), [0]))
    assert rows_of(PlyData.read(tmp_path / "a.ply")["camera"]) == [[7, 1]]


def test_survey_coordinates_declared_as_float_keep_their_millimetres(tmp_path):
    rows = [[512000.123, 5400000.456, 1.5], [512001.789, 5400002.001, 2.5]]
    cloud = read(saved(tmp_path, "a.ply", text_ply(rows)))
    assert write(tmp_path / "a.ply", cloud) == []
    assert read(tmp_path / "a.ply").points.tolist() == rows


def test_integer_coordinates_are_widened_once_they_move(tmp_path):
    cloud = read(saved(tmp_path, "a.ply", text_ply([(1, 2, 3), (4, 5, 6)], kind="short")))
    assert write(tmp_path / "a.ply", cloud) == []
    assert PlyData.read(tmp_path / "a.ply")["vertex"]["x"].dtype == np.int16
    assert "int16 would round" in write(tmp_path / "a.ply", cloud.with_points(cloud.points + 0.25))[0]
    assert PlyData.read(tmp_path / "a.ply")["vertex"]["x"].tolist() == [1.25, 4.25]


@pytest.mark.parametrize("newline", ["\r\n", "\r", " \n", "\n\n"])
def test_line_ends(tmp_path, newline):
    cloud = read(saved(tmp_path, "a.ply", text_ply([(1, 2, 3), (4, 5, 6)]).replace("\n", newline)))
    assert cloud.points.tolist() == [[1, 2, 3], [4, 5, 6]]


@pytest.mark.parametrize("end", [b"\n", b"\r\n"])
def test_a_binary_body_may_start_with_a_newline(tmp_path, end):
    body = b"\n\n\x80\x3f" * 3
    header = text_ply([()]).replace("ascii", "binary_little_endian").rstrip().encode()
    assert read(saved(tmp_path, "a.ply", header + end + body)).points.astype("<f4").tobytes() == body


def test_values_may_run_over_several_lines_and_be_bool(tmp_path):
    header = "ply\nformat ascii 1.0\nelement vertex 3\n" + "".join(f"property float {axis}\n" for axis in "xyz")
    header += "property bool seen\nelement face 2\nproperty list uchar int vertex_indices\nend_header\n"
    cloud = read(saved(tmp_path, "a.ply", header + "0 0 0 \n1\n1 0\n0 0\n0 1 0 1\n3\n0 1 2\n3 2 1\n0\n"))
    assert cloud.points.tolist() == [[0, 0, 0], [1, 0, 0], [0, 1, 0]] and cloud.fields["seen"].tolist() == [1, 0, 1]
    assert cloud.triangles().tolist() == [[0, 1, 2], [2, 1, 0]]
