import io

import laspy
import numpy as np
import pytest
from formats.samples import SURVEY_ORIGIN, las, nudged, saved, scattered

from pcfix import Cloud, FileError, read, write

GEOGRAPHIC = 'GEOGCS["WGS 84",DATUM["WGS_1984",SPHEROID["WGS 84",6378137,298.257]],UNIT["degree",0.01745]]'
PROJECTED = f'PROJCS["UTM",{GEOGRAPHIC},PROJECTION["Transverse_Mercator"],UNIT["metre",1]]'
IN_FEET = 'VERT_CS["NAVD88",VERT_DATUM["NAVD88",2005],UNIT["foot",0.3048]]'


def wkt(text):
    return laspy.VLR("LASF_Projection", 2112, "", text.encode() + b"\0")


def geo_keys(keys):
    entries = [[1, 1, 0, len(keys)], *[[key, 0, 1, value] for key, value in keys.items()]]
    return laspy.VLR("LASF_Projection", 34735, "", np.array(entries, "<u2").tobytes())


def records_of(data):
    return [(vlr.user_id, vlr.record_id, vlr.record_data_bytes()) for vlr in [*data.vlrs, *(data.evlrs or [])]]


@pytest.mark.parametrize("extension", [".las", ".laz"])
@pytest.mark.parametrize(("version", "point_format"), [("1.1", 0), ("1.2", 3), ("1.3", 5), ("1.4", 1), ("1.4", 10)])
def test_laspy_finds_all_but_the_coordinates_unchanged(tmp_path, version, point_format, extension):
    path, output = saved(tmp_path, "a.las", las(version, point_format)), tmp_path / f"out{extension}"
    moved = nudged(read(path))
    assert write(output, moved) == []
    before, after = laspy.read(path), laspy.read(output)
    assert output.read_bytes()[:94] == path.read_bytes()[:94]
    assert records_of(after) == records_of(before)
    assert after.header.are_points_compressed == (extension == ".laz")
    for name in list(before.point_format.dimension_names)[3:]:
        np.testing.assert_array_equal(after[name], before[name])
    np.testing.assert_allclose(after.xyz, moved.points, rtol=0, atol=5.1e-5)
    np.testing.assert_array_equal([after.header.mins, after.header.maxs], [after.xyz.min(0), after.xyz.max(0)])


def test_version_1_0_stays_so(tmp_path):
    content = bytearray(las("1.1", 1, extras=False))
    content[25] = 0
    write(tmp_path / "out.las", read(saved(tmp_path, "a.las", bytes(content))))
    assert (tmp_path / "out.las").read_bytes() == content


def test_a_coarse_scale_is_refined(tmp_path):
    cloud = read(saved(tmp_path, "a.las", las(scale=0.01)))
    moved = nudged(cloud, 0.004)
    assert "refined to 0.001" in write(tmp_path / "a.las", moved)[0]
    after = laspy.read(tmp_path / "a.las")
    np.testing.assert_allclose(after.xyz, moved.points, rtol=0, atol=5.1e-4)
    np.testing.assert_allclose(after.xyz[::2], cloud.points[::2], rtol=0, atol=1e-9)


def test_the_offset_moves_when_a_finer_scale_would_overflow(tmp_path):
    data = laspy.read(io.BytesIO(las(scale=0.01)))
    data.change_scaling(offsets=[0, 0, 0])
    data.write(tmp_path / "a.las")
    moved = nudged(read(tmp_path / "a.las"))
    write(tmp_path / "a.las", moved)
    np.testing.assert_allclose(laspy.read(tmp_path / "a.las").xyz, moved.points, rtol=0, atol=5.1e-4)


def test_a_span_too_wide_for_a_finer_scale_is_reported(tmp_path):
    path = saved(tmp_path, "a.las", las(points=np.vstack([scattered(), [2e7, 0, 0]]), scale=0.01))
    assert "span too much" in write(path, nudged(read(path)))[0]


def test_flags_become_withheld_and_synthetic_and_other_fields_extra_bytes(tmp_path):
    cloud, row = read(saved(tmp_path, "a.las", las())), np.arange(40)
    fields = {"outlier": (row == 3).astype("u1"), "generated": row > 37, "move": (row / 8).astype("f4")}
    assert write(tmp_path / "a.laz", cloud.with_fields(**fields).without_rows(row == 0)) == []
    after, row = laspy.read(tmp_path / "a.laz"), row[1:]
    assert list(after.point_format.extra_dimension_names) == ["range", "triple", "move"]
    np.testing.assert_array_equal(after.classification, row % 6)
    np.testing.assert_array_equal(after.withheld, row == 3)
    np.testing.assert_array_equal(after.synthetic, row > 37)
    np.testing.assert_array_equal([after["move"], after["range"]], [row / 8, 5 + row / 4])
    assert after.header.number_of_points_by_return[:2].tolist() == [19, 20]


def test_bytes_that_no_record_describes_keep_their_place(tmp_path):
    content = las().replace(b"LASF_Spec", b"forgotten")
    cloud = read(saved(tmp_path, "a.las", content))
    write(tmp_path / "a.las", cloud.with_fields(move=np.arange(40, dtype="f4")))
    after = laspy.read(tmp_path / "a.las")
    assert after["move"].tolist() == after["ExtraBytes_4"].tolist() == list(range(40))


def test_the_index_of_a_copc_file_is_left_out(tmp_path):
    cloud = read(saved(tmp_path, "a.copc.laz", las(compressed=True, vlrs=[laspy.VLR("copc", 1, "", bytes(160))])))
    assert cloud.source.description.startswith("COPC")
    write(tmp_path / "a.laz", cloud)
    assert "copc" not in [vlr.user_id for vlr in laspy.read(tmp_path / "a.laz").vlrs]


@pytest.mark.parametrize(
    ("record", "in_degrees", "height_unit"),
    [
        (geo_keys({1024: 2, 2048: 4326}), True, 1),
        (geo_keys({1024: 3, 2048: 4326}), False, 1),
        (geo_keys({2048: 4326, 3072: 32633}), False, 1),
        (geo_keys({1024: 1, 3072: 32633, 3076: 9001, 4099: 9002}), False, 0.3048),
        (wkt(GEOGRAPHIC), True, 1),
        (wkt(PROJECTED), False, 1),
        (wkt(f'COMPD_CS["both",{GEOGRAPHIC},{IN_FEET}]'), True, 0.3048),
        (wkt(f'COMPD_CS["both",{PROJECTED},{IN_FEET}]'), False, 0.3048),
        (wkt('GEOGCRS["WGS 84",CS[ellipsoidal,3],AXIS["h",up,LENGTHUNIT["metre",1]]]'), True, 1),
        (wkt('PROJCRS["UTM",BASEGEOGCRS["WGS 84"],CS[Cartesian,2],LENGTHUNIT["metre",1]]'), False, 1),
    ],
)
def test_units_come_from_the_coordinate_system(tmp_path, record, in_degrees, height_unit):
    frame = read(saved(tmp_path, "a.las", las(points=scattered(), vlrs=[record]))).metric_frame()
    assert (frame.in_degrees, frame.height_unit) == (in_degrees, height_unit)


@pytest.mark.parametrize("extension", [".las", ".csv", ".xyz"])
def test_millimetres_survive_in_degrees(tmp_path, extension):
    points = scattered() * [1e-5, 1e-5, 1] + [10, 60, 0]
    content = las(points=points, scale=np.array([1e-7, 1e-7, 1e-4]), vlrs=[wkt(GEOGRAPHIC)])
    moved = nudged(read(saved(tmp_path, "a.las", content)))
    write(tmp_path / f"out{extension}", moved)
    after, frame = read(tmp_path / f"out{extension}"), moved.metric_frame()
    assert after.metric_frame().in_degrees
    np.testing.assert_allclose(frame.to_metric(after.points), frame.to_metric(moved.points), rtol=0, atol=5e-4)


def test_a_new_file_takes_the_fields_that_las_knows(tmp_path):
    points = scattered(3) + SURVEY_ORIGIN
    points[1] = np.nan
    fields = {"scalar_Classification": np.array([2.0, 0, 40]), "GpsTime": np.arange(3.0), "intensity": [0, 0, 0.5]}
    notes = write(tmp_path / "a.las", Cloud(points, fields))
    after = laspy.read(tmp_path / "a.las")
    assert notes[-1] == ".las cannot hold: 1 rows without coordinates"
    assert (list(after.classification), list(after.gps_time)) == ([2, 40], [0, 2])
    assert (list(after.intensity), list(after["original_intensity"])) == ([0, 32768], [0, 0.5])


@pytest.mark.parametrize(("version", "point_format", "high"), [("1.2", 3, 7), ("1.4", 7, 18)])
def test_outliers_take_a_noise_class_only_where_nobody_gave_them_one(tmp_path, version, point_format, high):
    cloud = read(saved(tmp_path, "a.las", las(version, point_format, points=scattered(8), extras=False)))
    classes, outlier = np.array([0, 1, 1, 2, 6, 7, 18, 1]), np.arange(8) < 7
    cloud = cloud.with_fields(classification=classes, outlier=outlier, above_surface=np.arange(8) >= 2)
    write(tmp_path / "b.las", cloud)
    after = laspy.read(tmp_path / "b.las")
    assert list(after.classification) == [7, 7, high, 2, 6, 7, 18, 1]
    assert list(after.withheld) == [0, 0, 0, 1, 1, 0, 0, 0] and not list(after.point_format.extra_dimension_names)
    write(tmp_path / "b.ply", cloud)
    assert "outlier" in (fields := read(tmp_path / "b.ply").fields) and "above_surface" not in fields


def test_laz_refuses_the_waveforms_that_lazrs_would_corrupt(tmp_path):
    cloud = read(saved(tmp_path, "a.las", las(point_format=9))).with_fields(wavepacket_offset=np.arange(40) * 256)
    write(tmp_path / "a.laz", cloud)
    assert read(tmp_path / "a.laz").fields["wavepacket_offset"].tolist() == list(range(0, 40 * 256, 256))
    with pytest.raises(FileError, match=r"several scanner channels; write \.las"):
        write(tmp_path / "b.laz", cloud.with_fields(scanner_channel=np.arange(40) % 2))


def test_external_waveforms_follow_their_points(tmp_path):
    content = bytearray(las(point_format=9))
    content[6] |= 4
    saved(tmp_path, "a.wdp", "waves")
    write(tmp_path / "out/b.las", cloud := read(saved(tmp_path, "a.las", bytes(content))))
    assert (tmp_path / "out/b.wdp").read_text() == "waves"
    saved(tmp_path, "c.wdp", "other waves")
    with pytest.raises(FileError, match="holds others"):
        write(tmp_path / "c.las", cloud)


def test_the_oldest_laz_is_read_and_an_unknown_kind_is_not_called_damaged(tmp_path, capfd):
    content = bytearray(las("1.2", 1, compressed=True, extras=False))
    settings, points = content.index(b"laszip encoded") + 52, int.from_bytes(content[96:100], "little")
    oldest = content[:points] + content[points + 8 :]  # no chunks, and so no table of them
    oldest[settings], oldest[settings + 12 : settings + 16] = 1, bytes(4)
    assert len(read(saved(tmp_path, "a.laz", bytes(oldest)))) == 40
    content[settings + 38] = 9  # the version of the first item
    with pytest.raises(FileError, match="lazrs cannot decode this kind"):
        read(saved(tmp_path, "a.laz", bytes(content)))
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(("place", "damage"), [(2, bytes(2)), (112, bytes(8))], ids=["no size", "no scale"])
def test_a_damaged_extra_bytes_record(tmp_path, place, damage):
    content = bytearray(las())
    start = content.index(b"range\0") - 4 + place
    content[start : start + len(damage)] = damage
    with pytest.raises(FileError, match="extra bytes"):
        read(saved(tmp_path, "a.las", bytes(content)))
