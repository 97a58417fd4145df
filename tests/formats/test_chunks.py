"""A file written in chunks is the file that would have been written whole."""

import io
from dataclasses import replace

import laspy
import numpy as np
import pytest
from formats.samples import SURVEY_ORIGIN, element, las, mesh_ply, saved, scattered
from plyfile import PlyData

import pcfix
from pcfix.formats.sizes import size_of

POINTS = scattered(120) * 8


def lines(pattern, rows=range(120)):
    return "".join(pattern.format(*POINTS[row].round(3), row=row, late=max(row - 100, 0) / 4) for row in rows)


def vertices(camera=None, origin=0):
    """Colours that look like 8 bits, and intensities that look whole, until the last rows."""
    types = [(name, "f4") for name in ("x", "y", "z", "intensity")] + [(c, "u2") for c in ("red", "green", "blue")]
    rows = [
        (*point + origin, row + (row > 110) / 2, *[row * (500 if row > 110 else 1)] * 3)
        for row, point in enumerate(POINTS)
    ]
    rows[50] = (np.nan, *rows[50][1:])
    cameras = [element("camera", [("viewportx", "i4"), ("viewporty", "i4")], [camera])] if camera else []
    PlyData([element("vertex", types, rows), *cameras]).write(stream := io.BytesIO())
    return stream.getvalue()


FILES = {
    "coarse.las": las("1.2", 3, scale=0.01, points=POINTS + SURVEY_ORIGIN),
    "extras.laz": las(compressed=True, points=POINTS + SURVEY_ORIGIN),
    "mesh.ply": mesh_ply(byte_order=">"),
    "late.ply": vertices(),
    "far.ply": vertices(origin=SURVEY_ORIGIN),
    "row.ply": vertices(camera=(120, 1)),
    "grid.ply": vertices(camera=(12, 10)),
    "plain.xyz": lines("{} {} {} {late:g}\n").rstrip(),
    "notes.txt": "# title\n" + lines("P{row}  {} {} {}\n# remark\n\n"),
    "joined.csv": "\ufeff" + 2 * ("x;y;z;höhe über\r\n" + lines("{};{};{};{late:g}\r\n").replace(".", ",")),
    "gaps.csv": "x,y,z,code\n" + lines("{},{},{},\n", range(60)) + lines("{},{},{},{row}\n", range(60, 120)),
    "breaks.csv": "code,x,y,z\n" + lines('"a\nb",{},{},{}\n') + "Total,1,2,3\n",
    "colours.txt": (lines("{row} {} {} {} 1 2 {row}\n") + "# Straße\n").encode("latin-1"),
    "one.pts": "120\n" + lines("{} {} {} -{row} 1 2 3\n"),
    "two.pts": "70\n" + lines("{} {} {} {row}\n", range(70)) + "50\n" + lines("{} {} {} {row}\n", range(70, 120)),
}


def changed(cloud, first_row, drops):
    """Every second row moves, and every eleventh goes."""
    rows = first_row + np.arange(len(cloud))
    cloud = cloud.with_points(cloud.points + (0.003 * np.sin(rows) * (rows % 2))[:, None])
    return cloud.with_fields(move=rows.astype(np.float32)).without_rows(rows % 11 == 0) if drops else cloud


def both_ways(source, extension, change):
    whole, streamed = (source.with_name(name + extension) for name in ("whole", "streamed"))
    chunks = pcfix.read_chunks(source, chunk_bytes=60 if source.name == "mesh.ply" else 700)
    starts = np.cumsum([0, *map(len, chunks)])
    assert len(starts) > 3
    notes = pcfix.write(streamed, map(change, chunks, starts))
    assert notes == pcfix.write(whole, change(pcfix.read(source), 0))
    return whole, streamed


@pytest.mark.parametrize("drops", [False, True])
@pytest.mark.parametrize("name", FILES)
def test_its_own_format_is_the_same_to_the_byte(tmp_path, name, drops):
    source = saved(tmp_path, name, FILES[name])
    whole, streamed = both_ways(source, source.suffix, lambda cloud, row: changed(cloud, row, drops))
    assert streamed.read_bytes() == whole.read_bytes()


@pytest.mark.parametrize("extension", [".laz", ".ply", ".csv", ".pts"])
@pytest.mark.parametrize("name", FILES)
def test_a_conversion_holds_the_same(tmp_path, name, extension):
    source = saved(tmp_path, name, FILES[name])
    whole, streamed = map(pcfix.read, both_ways(source, extension, lambda cloud, row: changed(cloud, row, True)))
    np.testing.assert_allclose(streamed.points, whole.points, rtol=0, atol=1e-5)
    np.testing.assert_equal(dict(streamed.fields), dict(whole.fields))
    assert [(n, v.dtype) for n, v in streamed.fields.items()] == [(n, v.dtype) for n, v in whole.fields.items()]


def test_one_moved_point_refines_the_scale(tmp_path, monkeypatch):
    def change(cloud, first_row):
        moved = cloud.points + 0.05 * (first_row + np.arange(len(cloud)) == 77)[:, None] * [0, 0, 1.01]
        return replace(cloud.with_points(moved), tolerance=0.0005)

    monkeypatch.setattr("pcfix.formats.schema.SAMPLE_POINTS", 4)
    whole, streamed = both_ways(saved(tmp_path, "a.las", FILES["coarse.las"]), ".las", change)
    assert laspy.read(streamed).header.scales.tolist() == [0.01, 0.01, 0.0001]
    assert streamed.read_bytes() == whole.read_bytes()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.xyz", lines("{} {} {}\n") + "1 2 x\n"),
        ("a.csv", "x,y,z\n" + lines("{},{},{}\n") + "1,2\n"),
        ("a.pts", FILES["two.pts"].rsplit("\n", 3)[0]),
        ("a.las", FILES["coarse.las"][:-50]),
        ("a.laz", FILES["extras.laz"][:-500]),
        ("a.ply", FILES["late.ply"][:-50]),
    ],
    ids=lambda value: value[:5],
)
def test_damage_is_told_as_for_a_whole_file(tmp_path, name, content):
    path = saved(tmp_path, name, content)
    with pytest.raises(pcfix.PcfixError) as whole:
        pcfix.read(path)
    with pytest.raises(pcfix.PcfixError) as streamed:
        list(pcfix.read_chunks(path, chunk_bytes=300))
    assert str(streamed.value) == str(whole.value)


def test_a_file_that_changes_between_readings_is_refused(tmp_path):
    chunks = pcfix.read_chunks(saved(tmp_path, "a.xyz", FILES["plain.xyz"]), chunk_bytes=300)
    saved(tmp_path, "a.xyz", FILES["plain.xyz"] + "\n1 2 3 4\n")
    with pytest.raises(pcfix.PcfixError, match="changed"):
        pcfix.write(tmp_path / "b.xyz", chunks)
    assert not (tmp_path / "b.xyz").exists()


@pytest.mark.parametrize("extension", [".pcd", ".npy", ".obj", ".off"])
def test_other_formats_are_one_chunk(tmp_path, extension):
    pcfix.write(path := tmp_path / f"a{extension}", scattered(9000))
    assert len(list(pcfix.read_chunks(path, chunk_bytes=300))) == 1 and size_of(path).why_whole
    assert size_of(path).points == pytest.approx(9000, rel=0.05)


@pytest.mark.parametrize("name", ["coarse.las", "mesh.ply", "notes.txt", "two.pts"])
def test_added_rows_go_last_and_each_chunk_is_changed_once(tmp_path, name):
    def change(cloud, first_row):
        seen.append(first_row)
        parents = np.flatnonzero((first_row + np.arange(len(cloud))) % 5 == 0)
        return cloud.with_added(cloud.points[parents] + 1, parents)

    seen, source = [], saved(tmp_path, name, FILES[name])
    whole, streamed = both_ways(source, source.suffix, change)
    assert len(seen) == len(set(seen)) + 1
    np.testing.assert_array_equal(pcfix.read(streamed).points, pcfix.read(whole).points)
    np.testing.assert_equal(dict(pcfix.read(streamed).fields), dict(pcfix.read(whole).fields))
    np.testing.assert_array_equal(pcfix.read(streamed).triangles(), pcfix.read(whole).triangles())


@pytest.mark.parametrize("extension", [".laz", ".pcd"])
def test_chunks_of_several_files_become_one(tmp_path, extension):
    paths = [saved(tmp_path, name, FILES[name]) for name in ("coarse.las", "extras.laz")]
    chunks = (chunk for path in paths for chunk in pcfix.read_chunks(path, chunk_bytes=700))
    pcfix.write(tmp_path / f"a{extension}", chunks)
    expected = np.vstack([pcfix.read(path).points for path in paths])
    np.testing.assert_allclose(pcfix.read(tmp_path / f"a{extension}").points, expected, rtol=0, atol=1e-6)
