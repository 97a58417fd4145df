import numpy as np
import pytest
from formats.samples import CSV, PTS, saved

from pcfix import Cloud, FileError, read, write

POINTS = [[1.5, 2.5, 3.5], [4.5, -5.5, 6.5], [1007.5, 8.5, 9.5]]
PLAIN = "1.5 2.5 3.5\n4.5 -5.5 6.5\n1007.5 8.5 9.5\n"
COMMAS, SEMICOLONS = PLAIN.replace(" ", ","), PLAIN.replace(" ", ";").replace(".", ",")
SPELLINGS = {
    "tabs": PLAIN.replace(" ", "\t"),
    "aligned": "  " + PLAIN.replace(" ", "   ").replace("\n", " \n\t"),
    "mixed blanks": PLAIN.replace(" ", "\t", 1),
    "commas and spaces": PLAIN.replace(" ", ", "),
    "bars": PLAIN.replace(" ", "|"),
    "decimal commas": SEMICOLONS,
    "decimal commas and spaces": PLAIN.replace(".", ","),
    "quoted decimal commas": '"' + SEMICOLONS.replace(";", '","').replace("\n", '"\n"')[:-1],
    "thousands": COMMAS.replace("1007.5", '"1,007.5"'),
    "thousands with points": SEMICOLONS.replace("1007", "1.007"),
    "thousands with unbreakable spaces": SEMICOLONS.replace("1007", "1\u00a0007"),
    "exponents": PLAIN.replace("1007.5", "+1.0075E+03"),
    "trailing separator": COMMAS.replace("\n", ",\n"),
    "no last newline": PLAIN.strip(),
    "blank lines": "\n" + PLAIN.replace("\n", "\n\n"),
    "empty spreadsheet rows": "x,y,z\n,,\n" + COMMAS + ",,\n",
    "CRLF": PLAIN.replace("\n", "\r\n"),
    "CR": PLAIN.replace("\n", "\r"),
    "CRLF translated twice": PLAIN.replace("\n", "\r\r\n"),
    "BOM": "\ufeff" + PLAIN,
    "UTF-16": ("X\tY\tZ\n" + PLAIN.replace(" ", "\t")).encode("utf-16"),
    "Windows-1252": ("Rechtswert;Hochwert;Höhe\n" + SEMICOLONS).encode("cp1252"),
    "comments": "# 1 2 3\n// more\n" + PLAIN.replace("\n", "\n% between\n", 1),
    "long preamble": "# remark\n" * 500 + PLAIN,
    "title": "Scan 3 of 12, hall B\n" + PLAIN,
    "title of three words": "My first scan\n" + PLAIN,
    "count": "3\n" + PLAIN,
    "CloudCompare": "//X Y Z\n3\n" + PLAIN,
    "PDAL": '"X","Y","Z"\n' + COMMAS,
    "ParaView": '"Points:0","Points:1","Points:2"\n' + COMMAS,
    "Excel's separator line": "sep=;\nx;y;z\n" + SEMICOLONS,
    "units": "X [m] Y [m] Z [m]\n" + PLAIN,
    "row of units": "x,y,z\nm,m,m\n" + COMMAS,
    "repeated header": "x,y,z\n" + COMMAS.replace("\n", "\nx,y,z\n", 1),
    "another order": "Northing,Elevation,Easting\n" + "".join(f"{y},{z},{x}\n" for x, y, z in POINTS),
    "names with spaces": "Z Y X Scalar field\n" + "".join(f"{z} {y} {x} 7\n" for x, y, z in POINTS),
    "a sentence about the columns": "# all x y z\n" + PLAIN.replace("\n", " 1 2 3\n"),
    "pandas without names": "0,1,2\n" + COMMAS,
    "pandas with its index alone": ",0,1,2\n" + "".join(f"{row},{line}\n" for row, line in enumerate(COMMAS.split())),
    "placeholder names": "V1,V2,V3\n" + COMMAS,
    "x, y and elevation": "X,Y,Elevation\n" + COMMAS,
    "title with a position": "Origin 100 200 300 400 500\n" + PLAIN,
    "point numbers": "101,1.5,2.5,3.5\n102,4.5,-5.5,6.5,OAK TREE\n103,1007.5,8.5,9.5\n",
    "point names": "".join(f"P{row} {line}\n" for row, line in enumerate(PLAIN.splitlines())),
    "pandas": ",x,y,z\n" + "".join(f"{row},{line}\n" for row, line in enumerate(COMMAS.splitlines())),
    "R": '"x" "y" "z"\n' + "".join(f'"{row}" {line}\n' for row, line in enumerate(PLAIN.splitlines())),
}


@pytest.mark.parametrize("content", SPELLINGS.values(), ids=SPELLINGS)
def test_text_as_people_save_it(tmp_path, content):
    path = saved(tmp_path, "A.TXT", content)
    cloud = read(path)
    assert cloud.points.tolist() == POINTS
    write(path, cloud.with_points(cloud.points + 0.125).with_fields(noise=np.array([0.5, 1.5, 2.5])))
    after = read(path)
    assert (after.points - 0.125).tolist() == POINTS
    assert list(after.fields.values())[-1].tolist() == [0.5, 1.5, 2.5]


def test_all_but_the_moved_numbers_keep_their_spelling(tmp_path):
    windows = ("\ufeff" + CSV).replace("\n", "\r\n")
    cloud = read(saved(tmp_path, "a.csv", windows))
    assert cloud.fields["Name"].tolist() == ["a;b", "c"]
    write(tmp_path / "a.csv", cloud.with_points(cloud.points + np.array([[0, 0, 0], [0.125, 0, 0]])))
    assert (tmp_path / "a.csv").read_bytes().decode() == windows.replace("4,50", "4,625")


def test_unnamed_columns_are_carried_and_not_guessed_at(tmp_path):
    cloud = read(saved(tmp_path, "a.xyz", "1.5 2 3 255 0 0\n4 5 6 0 255 0.5\n"))
    assert list(cloud.fields) == ["column_4", "column_5", "column_6"]
    write(tmp_path / "a.asc", cloud)
    assert np.loadtxt(tmp_path / "a.asc", comments=None)[:, 3:].tolist() == [[255, 0, 0], [0, 255, 0.5]]


def test_whole_numbers_in_the_first_column_are_x_on_a_grid(tmp_path):
    cloud = read(saved(tmp_path, "a.xyz", "0 0.5 1.5 0.1\n0 1.5 1.5 0.2\n1 0.5 1.5 0.3\n"))
    assert cloud.points[:, 0].tolist() == [0, 0, 1]


def test_rows_without_coordinates_stay(tmp_path):
    cloud = read(saved(tmp_path, "a.csv", "x,y,z,i\nnan,NaN,-nan(ind),1\n1,2,3,\n,,,3\n4,5,6,4\n"))
    assert np.isnan(cloud.points).all(axis=1).tolist() == [True, False, True, False]
    write(tmp_path / "a.csv", cloud.with_points(cloud.points + 0.5))
    assert (tmp_path / "a.csv").read_text() == "x,y,z,i\nnan,NaN,-nan(ind),1\n1.5,2.5,3.5,\n,,,3\n4.5,5.5,6.5,4\n"


def test_each_count_of_a_pts_file_follows_its_rows(tmp_path):
    cloud = read(saved(tmp_path, "a.pts", PTS))
    assert list(cloud.fields) == ["intensity", "red", "green", "blue"]
    write(tmp_path / "a.pts", cloud.without_rows(np.arange(3) == 0).with_added(np.ones((2, 3)), [0, 1]))
    assert [line for line in (tmp_path / "a.pts").read_text().splitlines() if " " not in line] == ["1", "3"]


def test_longitude_and_latitude_are_degrees(tmp_path):
    cloud = read(saved(tmp_path, "a.csv", "lat,lon,alt\n60.1,10.2,5\n60.2,10.3,6\n"))
    assert cloud.points[0].tolist() == [10.2, 60.1, 5]
    assert cloud.metric_frame().in_degrees


def test_text_does_not_become_a_formula(tmp_path):
    write(tmp_path / "a.csv", Cloud(np.ones((2, 3)), {"=name": np.array(["=1+1", 'a,"b"'])}))
    assert (tmp_path / "a.csv").read_text() == 'x,y,z,\'=name\n1.0,1.0,1.0,\'=1+1\n1.0,1.0,1.0,"a,""b"""\n'


@pytest.mark.parametrize("odd_row", ["", "# P9,7,8,9,old\n", 'P9,7,8,9,"a, b"\n', "P9,7,8,9,\n"])
def test_labelled_rows_come_back_as_they_were_or_as_edited(tmp_path, odd_row):
    text = f"id,x,y,z,code\nP1,1.5,2,3,kerb\n{odd_row}P2,4,5,6.50,NA\n"
    (path := tmp_path / "a.csv").write_text(text)
    cloud = read(path)
    assert list(cloud.fields["code"][[0, -1]]) == ["kerb", "NA"] and len(cloud) == 2 + odd_row.startswith("P")
    write(path, cloud)
    assert path.read_text() == text
    cloud.fields["code"][0] = "=road"
    write(path, cloud)
    assert path.read_text() == text.replace("kerb", "'=road")


def test_a_damaged_first_row_after_a_label_is_refused_not_taken_for_a_title(tmp_path):
    (path := tmp_path / "a.csv").write_text("id,x,y,z,code\nP1,ca. 1.5,2.5,3.5,a\nP2,4.5,5.5,6.5,b\nP3,7.5,8.5,9.5,c\n")
    with pytest.raises(FileError, match=r"line 2: 'ca\. 1\.5' is not a number"):
        read(path)


@pytest.mark.parametrize("label", ["\u22129.5", "\u00b5m", "Stra\u00dfe"])
def test_utf_8_is_read_as_utf_8_however_odd_it_looks(tmp_path, label):
    (path := tmp_path / "a.csv").write_text(f"x,y,z,code\n1,2,3,kerb\n4,5,6,{label}\n", encoding="utf-8")
    assert read(path).fields["code"][1] == label


@pytest.mark.parametrize(
    "content",
    [
        "x,y,z,code\n1.5,2,3,Straße\n".encode("latin-1"),
        "# 測量\nx,y,z,code\n1.5,2,3,杭\n".encode("shift_jis"),
        b"x,y,z,code\n1.5,2,3,\x81\xff \xc3\xa4\n",
        "\ufeffx,y,z,code\r\n1.5,2,3,Straße\r\n".encode("utf-16-be"),
        b'x,y,z,code\r\n1.5,2,3,"two\r\nlines, ""quoted"""\r\n4,5,6,"a\nb"\r\n',
    ],
    ids=["Latin-1", "Shift JIS", "mixed", "UTF-16BE", "line breaks"],
)
def test_text_comes_back_byte_for_byte(tmp_path, content):
    cloud = read(path := saved(tmp_path, "a.csv", content))
    write(path, cloud.with_points(cloud.points + (cloud.points == 1.5)))
    assert path.read_bytes() == content.replace(b"1", b"2")


def test_a_line_break_in_a_cell_is_text(tmp_path):
    write(tmp_path / "a.tsv", read(saved(tmp_path, "a.csv", 'code,x,y,z\n"a\nb",1,2,3\nc,4,5,6\n')))
    assert read(tmp_path / "a.tsv").fields["code"].tolist() == ["a\nb", "c"]


def test_rows_of_uneven_length_keep_their_tails(tmp_path):
    rows = [f"{row + 1} {row}.5 {row % 7}.25 3.5 9 8 7 0.5" + " 4 11" * (2 + row % 5) for row in range(30)]
    path = saved(
        tmp_path, "a.txt", "\n".join(["#   POINT3D_ID, X, Y, Z, R, G, B, ERROR, TRACK[] as (A, B)", *rows, ""])
    )
    before, cloud = path.read_text(), read(path)
    assert cloud.points[1].tolist() == [1.5, 1.25, 3.5] and cloud.fields["tail"][0] == "4 11 4 11"
    write(path, cloud.with_points(cloud.points + np.array([0, 0, 0.125])))
    assert path.read_text() == before.replace(" 3.5 9 ", " 3.625 9 ")


def test_some_rows_may_lack_their_colours_or_have_more(tmp_path):
    cloud = read(saved(tmp_path, "a.xyz", "1.5 2.5 3.5 1 2 3\n4.5 5.5 6.5\n" * 9))
    np.testing.assert_array_equal(cloud.fields["column_6"], [3, np.nan] * 9)
    assert read(saved(tmp_path, "a.xyz", PLAIN * 200 + "2 3 4 7\n" + PLAIN)).fields["tail"][600] == "7"
    with pytest.raises(FileError, match="line 601: expected 3 values, found 4"):
        read(saved(tmp_path, "a.xyz", PLAIN * 200 + "1 007.5 108.5 9.5\n" + PLAIN))


def test_one_damaged_cell_does_not_cost_its_column(tmp_path):
    cloud = read(saved(tmp_path, "a.txt", "1.5 2.5 3.5 9 8 7\n" * 300 + "1.5 2.5 3.5 9\x100 8 7\n"))
    assert write(tmp_path / "a.ply", cloud) == [] and cloud.source.notes[0].startswith("line 301: ")
    assert read(tmp_path / "a.ply").fields["red"].tolist() == [9] * 300 + [0]


@pytest.mark.parametrize(("name", "field", "value"), [("a.xyzn", "nz", 1), ("a.xyzrgb", "blue", 255)])
def test_open3d_s_tables(tmp_path, name, field, value):
    write(tmp_path / "a.ply", read(saved(tmp_path, name, "1.5 2.5 3.5 0.0 0.0 1.0\n")))
    assert read(tmp_path / "a.ply").fields[field].tolist() == [value]
    write(tmp_path / name, read(tmp_path / "a.ply"))
    assert np.loadtxt(tmp_path / name).tolist() == [1.5, 2.5, 3.5, 0, 0, 1]
