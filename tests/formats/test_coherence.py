"""Where the coordinates are, in tables and .bin files that do not say."""

import numpy as np
import pytest
from formats.samples import SURVEY_ORIGIN, saved

from pcfix import FileError, UsageError, read, write

N = 900
RANDOM, ROW = np.random.default_rng(0), np.arange(N)
NORMALS = RANDOM.normal(size=(N, 3))
NORMALS /= np.linalg.norm(NORMALS, axis=1, keepdims=True)
PLAN = RANDOM.uniform(0, 30, (N, 2))
TERRAIN = np.c_[PLAN, np.sin(PLAN[:, 0] / 5) + PLAN[:, 1] / 9]
TURN, BEAM = ROW // 16 / 9, np.radians([-15, 1, -13, 3, -11, 5, -9, 7, -7, 9, -5, 11, -3, 13, -1, 15])[ROW % 16]
CLOUDS = {
    "terrain": TERRAIN,
    "survey": TERRAIN + SURVEY_ORIGIN,
    "sorted": TERRAIN[np.argsort(PLAN[:, 0])],
    "blob": RANDOM.normal([5, 2.5, 1.2], 0.5, (N, 3)),
    "ellipsoid": NORMALS * [0.9, 0.7, 0.8],
    "two beams": np.c_[np.cos(ROW / 99), np.sin(ROW / 99), -0.6 + ROW % 2 / 2] * (3 + ROW[:, None] % 2 * 2.5),
    "sweep": (9 + np.sin(3 * TURN))[:, None] * np.c_[np.cos(TURN), np.sin(TURN), np.tan(BEAM)],
}
BYTES, SHARE = RANDOM.integers(0, 256, (N, 3)), RANDOM.random((N, 3))
BEFORE = {
    "nothing": [],
    "numbers": [ROW + 1],
    "numbers that repeat and skip": [np.sort(RANDOM.integers(1, 2 * N, N))],
    "numbers in no order": [RANDOM.permutation(5 * N)[:N]],
    "a scan's number": [ROW // 400],
    "rows and columns": [ROW // 30, ROW % 30],
    "a clock, a row and a range": [99_000_000 + ROW // 16 * 97_656, ROW % 16, RANDOM.integers(3000, 9000, N)],
    "a clock in seconds": [1.7e9 + ROW / 7],
}
AFTER = {
    "nothing": [],
    "intensity": [BYTES[:, 0]],
    "reflectance": [SHARE[:, 0]],
    "reflectance and ring": [SHARE[:, 0], ROW % 16],
    "colours": list(BYTES.T),
    "normals": list(NORMALS.T),
}


def table(columns, separator=" "):
    cells = [np.char.mod("%d" if column.dtype.kind == "i" else "%.4f", column) for column in columns]
    return "".join(separator.join(row) + "\n" for row in zip(*cells, strict=True))


@pytest.mark.parametrize(
    ("cloud", "before"),
    [(c, b) for c in CLOUDS if c != "two beams" for b in BEFORE if c != "sorted" or b in ("nothing", "numbers")],
)
def test_the_coordinates_are_found_among_other_columns(tmp_path, cloud, before):
    for after in list(AFTER.values())[:: 1 if before in ("nothing", "numbers") else 2]:
        rows = slice(0, N, 1 if cloud == "sorted" else 3)
        columns = [column[rows] for column in (*BEFORE[before], *CLOUDS[cloud].T, *after)]
        found = read(saved(tmp_path, "a.txt", table(columns)))
        np.testing.assert_allclose(found.points, CLOUDS[cloud][rows], rtol=0, atol=1e-4)
        assert len(found.source.notes) == (before != "nothing") or cloud == "sorted"


@pytest.mark.parametrize("cloud", [name for name in CLOUDS if name != "survey"])
def test_the_floats_a_point_of_a_bin_are_found(tmp_path, cloud):
    for after in AFTER.values():
        rows = np.column_stack([CLOUDS[cloud], *after]).astype("<f4")[:840]  # a size that every width divides
        found = read(saved(tmp_path, "a.bin", rows.tobytes()))
        np.testing.assert_array_equal(found.points, rows[:, :3])
        assert len(found.source.notes) == (rows.shape[1] != 4)
    with pytest.raises(FileError, match="cut off"):
        read(saved(tmp_path, "a.bin", np.column_stack([CLOUDS[cloud], BYTES[:, 0]]).astype("<f4").tobytes()[:-12]))


@pytest.mark.parametrize(
    "columns",
    [
        [ROW % 30 * 5 + 500_000, ROW // 30 * 5 + 5_400_000, TERRAIN[:, 2], SHARE[:, 0], SHARE[:, 1]],
        [ROW % 30, ROW // 30, TERRAIN[:, 2], *NORMALS.T],
        [*(TERRAIN * 1000).astype(int).T, *BYTES.T],
        [*(TERRAIN * 8).astype(int).T, *NORMALS.T],
    ],
    ids=["height grid", "height grid with normals", "millimetres", "voxels"],
)
def test_whole_numbers_can_be_coordinates(tmp_path, columns):
    np.testing.assert_allclose(read(saved(tmp_path, "a.xyz", table(columns))).points.T, columns[:3], rtol=0, atol=1e-4)


def test_what_is_ambiguous_is_refused_and_columns_settle_it(tmp_path, command):
    path = saved(tmp_path, "a.txt", table([ROW / 100, *CLOUDS["blob"].T]))
    ran = command("convert a.txt -o a.ply")
    assert ran.code == 1 and "columns 1 to 3 or 2 to 4" in ran.err and "--columns" in ran.err
    assert command("convert a.txt -o a.ply --columns time,x,y,z").code == 0
    np.testing.assert_allclose(read("a.ply").points, CLOUDS["blob"], atol=1e-4)
    assert read(path, columns=["_", "lat", "lon", "z"]).metric_frame().in_degrees
    with pytest.raises(FileError, match="names 5 columns, but its rows have 4"):
        read(path, columns="a,b,x,y,z")
    with pytest.raises(UsageError, match="name x, y and z"):
        read(path, columns="x,y")
    rows = np.column_stack([ROW, CLOUDS["blob"]]).astype("<f4")
    np.testing.assert_array_equal(
        read(saved(tmp_path, "a.bin", rows.tobytes()), columns="id,x,y,z").points, rows[:, 1:]
    )


@pytest.mark.parametrize("line", ["info a.txt", "convert a.txt -o a.ply -q"])
def test_one_note_says_which_columns_were_taken(tmp_path, command, line):
    saved(tmp_path, "a.txt", table([ROW, *TERRAIN.T]))
    assert command(line).err == "note: a.txt: x, y and z were taken from columns 2 to 4; --columns says otherwise\n"
    assert command(f"{line} --columns id,x,y,z").err == ""


@pytest.mark.parametrize(
    "header",
    [
        "# TIME (ns), RANGE (mm), X1 (m), Y1 (m), Z1 (m)",
        "intensity,azimuth,Points_m_XYZ:0,Points_m_XYZ:1,Points_m_XYZ:2",
        "a,b,Scan X,Scan Y,Scan Z",
        "#t r x y z",
        "t,r,Position[0],Position[1],Position[2]",
        "t,r,easting_m,northing_m,elevation_m",
    ],
)
def test_names_in_a_comment_or_with_a_suffix(tmp_path, header):
    text = header + "\n" + table([*SHARE[:9, :2].T, *TERRAIN[:9].T], "," if "," in header else " ")
    np.testing.assert_allclose(read(saved(tmp_path, "a.csv", text)).points, TERRAIN[:9], atol=1e-4)


@pytest.mark.parametrize(
    ("pattern", "origin"), [("%.7f %.7f %.2f", [8, 47]), ("%.18e", [-122, 37]), ("%.8f", [151, -33])]
)
def test_degrees_need_no_header(tmp_path, pattern, origin):
    points = TERRAIN * [1e-4, 1e-4, 3] + [*origin, 300]
    for order in [[0, 1, 2], [1, 0, 2]][: 1 + (abs(origin[0]) > 90)]:
        np.savetxt(tmp_path / "a.xyz", points[:, order], pattern)
        cloud = read(tmp_path / "a.xyz")
        np.testing.assert_allclose(cloud.points, points, atol=0.005)
        assert cloud.metric_frame().in_degrees and not read(tmp_path / "a.xyz", columns="x,y,z").crs


def test_a_pole_is_not_in_degrees(tmp_path):
    np.savetxt(tmp_path / "a.xyz", np.c_[8 + 0.1 * np.cos(ROW), 47 + 0.1 * np.sin(ROW), 12 * SHARE[:, 0]], "%.6f")
    assert read(tmp_path / "a.xyz").crs is None


@pytest.mark.parametrize(
    ("label", "reduce"), [("Total", np.sum), ("Average:", np.mean), ("Yhteensä", np.sum), ("", np.sum)]
)
def test_a_total_is_no_point_and_stays_in_the_file(tmp_path, label, reduce):
    last = "{},{:.4f},{:.4f},{:.4f}\n".format(label, *reduce(TERRAIN[:50].round(4), axis=0))
    path = saved(tmp_path, "a.csv", "id,x,y,z\n" + table([ROW[:50], *TERRAIN[:50].T], ",") + last)
    cloud = read(path)
    write(path, cloud.with_points(cloud.points + 1))
    assert len(cloud) == 50 and "no point" in cloud.source.notes[0] and path.read_text("utf-8").endswith(last)


@pytest.mark.parametrize("extension", [".ply", ".laz", ".pcd"])
@pytest.mark.parametrize("first", [[], [BYTES[:, 0]], list(NORMALS.T)], ids=["alone", "intensity", "normals"])
def test_three_bytes_after_z_are_colours(tmp_path, extension, first):
    colours = (BYTES[:, 1:2] + BYTES // 8).clip(0, 255)
    write(tmp_path / f"a{extension}", read(saved(tmp_path, "a.txt", table([*TERRAIN.T, *first, *colours.T]))))
    after = read(tmp_path / f"a{extension}")
    np.testing.assert_array_equal(after.field("blue"), colours[:, 2] * (257 if extension == ".laz" else 1))
    assert (after.normals is not None) == (len(first) == 3)
