import errno
import struct
import tracemalloc
from contextlib import suppress

import numpy as np
import pytest
from formats.samples import FILES, OBJ, OFF, PTS, PTX, npy, saved, scattered

from pcfix import Cloud, FileError, UsageError, read, write
from pcfix.formats import READABLE, WRITABLE, check_writable
from pcfix.formats.streams import Output

HUGE = b"4000000000"
ROWS = "1.5 2.5 3.5\n" * 300


def with_count(content, offset):
    return content[:offset] + struct.pack("<I", 4_000_000_000) + content[offset + 4 :]


@pytest.mark.parametrize("extension", sorted(READABLE))
def test_an_empty_file(tmp_path, extension):
    with pytest.raises(FileError, match=f"a{extension}: the file is empty"):
        read(saved(tmp_path, f"a{extension}", ""))


@pytest.mark.parametrize("name", [name for name in FILES if name[-4:] not in (".obj", ".xyz", ".csv", ".pts")])
def test_a_cut_off_file(tmp_path, name):
    for share in (0.3, 0.6, 0.85):
        with pytest.raises(FileError, match=name):
            read(saved(tmp_path, name, FILES[name][: int(len(FILES[name]) * share)]))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.ply", FILES["text.ply"].replace(b"vertex 6", b"vertex " + HUGE)),
        ("a.ply", FILES["little.ply"].replace(b"vertex 6", b"vertex " + HUGE)),
        ("a.ply", FILES["little.ply"].replace(b"face 3", b"face " + HUGE)),
        *[
            ("a.pcd", content.replace(b"WIDTH 3", b"WIDTH 2000000000").replace(b"POINTS 6", b"POINTS " + HUGE))
            for name, content in FILES.items()
            if name.endswith(".pcd")
        ],
        ("a.las", with_count(FILES["a.las"], 247)),
        ("a.las", with_count(FILES["a.las"], 100)),
        ("a.laz", with_count(FILES["old.laz"], 107)),
        ("a.stl", with_count(FILES["binary.stl"], 80)),
        ("a.npy", FILES["a.npy"].replace(b"(40, 3), }        ", b"(" + HUGE + b", 3), }")),
        ("a.off", OFF.replace("4 2 0", "4000000000 2 0")),
        ("a.pts", "400000000" + PTS),
        ("a.ptx", "400000000" + PTX),
    ],
    ids=lambda value: value if len(value) < 6 else "",
)
def test_a_header_that_promises_too_much_is_refused_before_allocating(tmp_path, name, content):
    with suppress(FileError):
        read(saved(tmp_path, name, content))  # loads the format's library
    tracemalloc.start()
    try:
        with pytest.raises(FileError, match=r"cut off.*promises"):
            read(tmp_path / name)
        assert tracemalloc.get_traced_memory()[1] < 5e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.xyz", ROWS + "1.5 2.5", "line 301: expected 3 values, found 2"),
        ("a.xyz", ROWS + "1 2 3 4 5 6\n", "line 301: expected 3 values, found 6"),
        ("a.xyz", ROWS + "1.5 abc 3\n", "line 301: 'abc' is not a number"),
        ("a.xyz", "1.5 abc def\n" + ROWS, "line 1: 'abc' is not a number"),
        ("a.xyz", "1.5 2.5\n" + ROWS, "line 1: expected 3 values, found 2"),
        ("a.xyz", ROWS + "\0\0\0", "line 301: binary data"),
        ("a.xyz", "1 2\n3 4\n", "no x, y and z"),
        ("a.xyz", "# nothing\n", "holds no points"),
        ("a.csv", "x,y,z\n#DIV/0!,2,3\n4,5,6\n", "line 2: '#DIV/0!' is not a number"),
        ("a.csv", "x,y,intensity\n1,2,3\n", "no x, y and z"),
        ("a.csv", "age,height,weight\n1,2,3\n", "no x, y and z"),
        ("a.ply", FILES["little.ply"].replace(b"float z", b"float w"), "no x, y and z"),
        ("a.ply", FILES["text.ply"].replace(b"3 2 3 4", b"3 2 3 9"), "a face uses point 9"),
        ("a.ply", FILES["text.ply"] + b"1 2 3\n", "more rows than the header promises"),
        ("a.ply", ROWS, "not a PLY file"),
        ("a.pcd", FILES["binary.pcd"].replace(b"x y z", b"u v w"), "no x, y and z"),
        ("a.obj", OBJ + "v 1 2\n", "line 16: too few values"),
        ("a.obj", OBJ + "f 1 2 6\n", "line 16: point 6 is used"),
        ("a.obj", "g nothing\n", "holds no points"),
        ("a.npy", npy(np.zeros((5, 2))), "no x, y and z"),
        ("a.npy", npy(np.array([{}])), "never loaded"),
        ("a.bin", np.random.default_rng(0).bytes(1600), "not a KITTI scan"),
        ("a.las", ROWS, "not a LAS file"),
        ("a.docx", ROWS, "cannot read .docx files"),
    ],
    ids=lambda value: value if len(value) < 45 and isinstance(value, str) else "",
)
def test_the_message_names_the_file_and_the_cause(tmp_path, name, content, cause):
    with pytest.raises(FileError) as caught:
        read(saved(tmp_path, name, content))
    assert str(caught.value).startswith(f"{tmp_path / name}: ")
    assert cause in caught.value.cause


def test_paths_that_cannot_be_used(tmp_path):
    with pytest.raises(FileError, match="cannot read"):
        read(tmp_path / "missing.ply")
    with pytest.raises(FileError, match="cannot write"):
        write(saved(tmp_path, "file", "") / "a.ply", scattered())
    assert check_writable("a.PLY") == check_writable("-", "ply") == ".ply"
    for path in ("a.ptx", "a.docx", "-"):
        with pytest.raises(UsageError, match=r"\.laz"):
            check_writable(path)


@pytest.mark.parametrize("extension", sorted(WRITABLE))
@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch, extension, failure):
    class Failing:
        def __init__(self, stream):
            self.stream = stream

        def write(self, data):
            self.stream.write(b"part")
            raise failure

    monkeypatch.setattr("pcfix.formats.writer.Output", lambda stream, *rest: Output(Failing(stream), *rest))
    path = saved(tmp_path, f"a{extension}", "old")
    with pytest.raises(FileError if isinstance(failure, OSError) else KeyboardInterrupt):
        write(
            path,
            Cloud(scattered(), dict.fromkeys(["red", "green", "blue", "nx", "ny", "nz"], np.ones(40)), [[0, 1, 2]]),
        )
    assert [(entry, entry.read_text()) for entry in tmp_path.iterdir()] == [(path, "old")]


def damaged(content, random):
    pieces = [b"", b"\n", b" ", b"-1", b"0", b"9" * 12, b"nan", b"#", b'"', b",", b"/", b"\xff\xff\xff\x7f", b"\0"]
    for _ in range(random.integers(1, 4)):
        start, piece = random.integers(len(content) + 1), pieces[random.integers(len(pieces))]
        piece = random.bytes(1) if random.random() < 0.3 else piece
        content = content[:start] + piece + content[start + random.choice([len(piece), len(piece), 0, 7, 10**6]) :]
    return content


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_is_refused_in_one_line_or_can_be_written_back(tmp_path, capfd, name):
    random = np.random.default_rng(0)
    for _ in range(60):
        try:
            cloud = read(saved(tmp_path, name, damaged(FILES[name], random)))
        except FileError as error:
            assert len(str(error).splitlines()) == 1
            continue
        if name[-4:] in WRITABLE:
            write(tmp_path / name, cloud)
            assert len(read(tmp_path / name)) == len(cloud)
    assert capfd.readouterr().err == ""


def counting(content, count):
    """A LAS file whose header has this count."""
    place, layout = (247, "<Q") if content[25] == 4 else (107, "<I")
    return content[:place] + struct.pack(layout, count) + content[place + struct.calcsize(layout) :]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        *[(name, counting(FILES[name], count)) for name in ("a.las", "a.laz", "old.laz") for count in (0, 10, 38)],
        ("a.ply", FILES["little.ply"].replace(b"material 1", b"material 0") + bytes(range(40))),
        *[
            (name, FILES[name].replace(b"HEIGHT 2", b"HEIGHT 1").replace(b"POINTS 6", b"POINTS 3"))
            for name in FILES
            if ".pcd" in name
        ],
        ("a.npy", FILES["a.npy"] * 2),
        ("a.stl", FILES["binary.stl"] + FILES["binary.stl"][84:]),
        ("a.off", OFF.replace("4 2 0", "4 1 0")),
    ],
    ids=lambda value: value if len(value) < 25 else "",
)
def test_data_beyond_the_count_is_not_dropped(tmp_path, name, content):
    with pytest.raises(FileError, match=r"header counts|more rows than"):
        read(saved(tmp_path, name, content))


@pytest.mark.parametrize("padding", [b"\n", bytes(4096), b"\x1a" * 100])
@pytest.mark.parametrize("name", ["little.ply", "a.las", "old.laz", "binary.pcd", "a.npy", "binary.stl"])
def test_padding_is_fine(tmp_path, name, padding):
    assert len(read(saved(tmp_path, name, FILES[name] + padding))) == len(read(saved(tmp_path, name, FILES[name])))


def test_a_binary_ply_that_was_sent_as_text(tmp_path):
    points = np.frombuffer(b"\n\0\x80?" + bytes(8), "<f4").reshape(1, 3)
    write(path := tmp_path / "a.ply", np.vstack([points, scattered().astype("f4")]))
    with pytest.raises(FileError, match="text mode"):
        read(saved(tmp_path, "a.ply", path.read_bytes().replace(b"\n", b"\r\n")))
