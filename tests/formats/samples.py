"""Small files as other tools write them, made without pcfix."""

import io
import struct

import laspy
import numpy as np
from plyfile import PlyData, PlyElement

SURVEY_ORIGIN = np.array([512_000.0, 5_400_000.0, 300.0])


def scattered(count=40, seed=0):
    return np.random.default_rng(seed).uniform(0, 10, (count, 3)).round(3)


def nudged(cloud, size=0.002):
    """Every second row moves."""
    moves = np.random.default_rng(1).normal(0, size, cloud.points.shape)
    moves[::2] = 0
    frame = cloud.metric_frame()
    return cloud.with_points(frame.from_metric(frame.to_metric(cloud.points) + moves))


def saved(folder, name, content):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def element(name, types, rows, **options):
    table = np.empty(len(rows), types)
    for index, row in enumerate(rows):
        table[index] = row
    return PlyElement.describe(table, name, **options)


def mesh_ply(text=False, byte_order="<"):
    """Six vertices with a quad, two triangles, edges, a range grid and a material."""
    vertex = [("quality", "f8"), ("x", "f4"), ("y", "f4"), ("z", "f4"), ("red", "u1"), ("label", "i2")]
    polygons = [[0, 1, 2, 3], [2, 3, 4], [3, 4, 5]]
    elements = [
        element("vertex", vertex, [(row / 7, *point, row, -row) for row, point in enumerate(scattered(6))]),
        element(
            "face",
            [("vertex_indices", "O"), ("texcoord", "O"), ("flag", "u1")],
            [(np.array(face), np.arange(2 * len(face)) / 8, row) for row, face in enumerate(polygons)],
            val_types={"texcoord": "f4"},
        ),
        element("edge", [("vertex1", "i4"), ("vertex2", "i4")], [(0, 1), (4, 5)]),
        element("range_grid", [("vertex_indices", "O")], [(np.array(cell, int),) for cell in ([1], [], [5])]),
        element("material", [("shininess", "f4")], [(0.5,)]),
    ]
    stream = io.BytesIO()
    PlyData(elements, text, byte_order, comments=["made by a test"], obj_info=["num_cols 3"]).write(stream)
    return stream.getvalue()


def las(version="1.4", point_format=7, compressed=False, scale=0.0001, points=None, vlrs=(), extras=True):
    points = scattered() + SURVEY_ORIGIN if points is None else points
    header = laspy.LasHeader(version=version, point_format=point_format)
    header.scales, header.offsets = np.ones(3) * scale, points.min(axis=0).round()
    header.system_identifier, header.file_source_id = "a scanner", 17
    header.vlrs.extend([*vlrs, laspy.VLR("maker", 5, "private", b"\x01\x02\x03")])
    if extras:
        header.add_extra_dim(laspy.ExtraBytesParams("range", "i2", "metres", offsets=[5.0], scales=[0.01]))
        header.add_extra_dim(laspy.ExtraBytesParams("triple", "3u1"))
    data = laspy.LasData(header)
    data.xyz, row = points, np.arange(len(points))
    data.intensity, data.classification = row * 100, row % 6
    data.return_number, data.number_of_returns = row % 2 + 1, np.full(len(points), 2)
    for name in {"red", "green", "blue", "gps_time"} & set(header.point_format.dimension_names):
        data[name] = row * 257
    if extras:
        data["range"], data["triple"] = 5 + row / 4, np.column_stack([row, row, row])
    if version == "1.4":
        data.evlrs = laspy.vlrs.vlrlist.VLRList([laspy.VLR("maker", 6, "late", b"after the points")])
    stream = io.BytesIO()
    data.write(stream, do_compress=compressed)
    return stream.getvalue()


def pcd(encoding):
    """3 x 2 points, one of them NaN, with padding, packed colours and a field of two values."""
    import lzf

    table = np.zeros(6, [("x", "f4"), ("y", "f4"), ("z", "f4"), ("_", "u1", 4), ("rgb", "u4"), ("pair", "i2", 2)])
    table["x"], table["y"], table["z"] = scattered(6).T
    table["x"][1] = table["y"][1] = table["z"][1] = np.nan
    table["rgb"], table["pair"] = 0x102030 + np.arange(6), np.arange(12).reshape(6, 2)
    header = "# a comment\nVERSION 0.7\nFIELDS x y z _ rgb pair\nSIZE 4 4 4 1 4 2\nTYPE F F F U U I\n"
    header += f"COUNT 1 1 1 4 1 2\nWIDTH 3\nHEIGHT 2\nVIEWPOINT 1 2 3 1 0 0 0\nPOINTS 6\nDATA {encoding}\n"
    if encoding == "ascii":
        body = "".join(f"{x!s} {y!s} {z!s} {rgb} {pair[0]} {pair[1]}\n" for x, y, z, _, rgb, pair in table).encode()
    elif encoding == "binary":
        body = table.tobytes()
    else:
        plain = b"".join(table[name].tobytes() for name in table.dtype.names)
        packed = lzf.compress(plain, 1000)
        body = struct.pack("<II", len(packed), len(plain)) + packed
    return header.encode() + body


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


OBJ = """# a textured square
mtllib square.mtl
v 0.000 0.000 0.000 1 0 0
v 1.000 0.000 0.000 0 1 0 # second
v 1.000 1.000 0.000 0 0 1
v 0.000 1.000 0.000 1 1 1
vt 0 0
vt 1 1
vn 0 0 1
usemtl paper
f 1/1/1 2/2/1 3/1/1
f -4/1/1 -2/2/1 -1/1/1
v 2.000 2.000 0.500 0 0 0
l 1 2 5
p 2
"""
OFF = """COFF
# a comment
4 2 0
0.0 0.0 0.0 255 0 0 255
1.0 0.0 0.0 0 255 0 255
1.0 1.0 0.0 0 0 255 255
0.0 1.0 0.5 9 9 9 255
3 0 1 2 0.5 0.5 0.5
3 0 2 3 0.1 0.2 0.3
"""
PTS = "2\n1.5 2.5 3.5 -1000 1 2 3\n4.5 5.5 6.5 900 4 5 6\n1\n7.5 8.5 9.5 0 7 8 9\n"
CSV = 'Name;Z;Y;X;Code\n"a;b";3,50;2,50;1,50;007\n# half way\nc;6,50;5,50;4,50;008\n'
PTX_HEADER = "2\n2\n10 20 30\n0 1 0\n-1 0 0\n0 0 1\n0 1 0 0\n-1 0 0 0\n0 0 1 0\n10 20 30 1\n"
PTX = PTX_HEADER + "1 0 0 0.5 1 2 3\n0 0 0 0.5\n0 2 0 0.25 4 5 6\n0 0 3 1 7 8 9\n"
TEXT_STL = "solid a\nfacet normal 0 0 1\nouter loop\n vertex 0 0 0\n vertex 1 0 0\n vertex 0 1 0\nendloop\nendfacet\n"
TEXT_STL += "endsolid a\n"
BINARY_STL = b"solid, though binary".ljust(80) + struct.pack("<I12fH", 1, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0)

FILES = {
    "text.ply": mesh_ply(text=True),
    "little.ply": mesh_ply(),
    "big.ply": mesh_ply(byte_order=">"),
    "a.las": las(),
    "a.laz": las(compressed=True),
    "old.laz": las("1.2", 3, compressed=True, extras=False),
    **{f"{encoding}.pcd": pcd(encoding) for encoding in ("ascii", "binary", "binary_compressed")},
    "a.npy": npy(scattered().astype(np.float32)),
    "a.obj": OBJ.encode(),
    "a.off": OFF.encode(),
    "a.pts": PTS.encode(),
    "a.csv": CSV.encode(),
    "a.xyz": b"1.5 2.5 3.5 10\n4.5 5.5 6.5 20\n7.5 8.5 9.5 30\n",
    "a.ptx": PTX.encode(),
    "text.stl": TEXT_STL.encode(),
    "binary.stl": BINARY_STL,
    "a.bin": np.arange(16, dtype="<f4").tobytes(),
}
