"""LAS and LAZ in chunks."""

from collections.abc import Iterator
from itertools import chain

import laspy
import numpy as np

from pcfix.cloud import Cloud
from pcfix.formats import las
from pcfix.formats.chunked import Chunked
from pcfix.formats.las.header import Header, read_header
from pcfix.formats.las.points import point_blocks, point_format_of, write_points
from pcfix.formats.las.scale import quantised
from pcfix.formats.overview import Overview
from pcfix.formats.streams import CHUNKS_DIFFER, FormatError, Input, Output


class Chunks(Chunked):
    extensions = las.EXTENSIONS

    def __init__(self, file: Input, chunk_bytes: int) -> None:
        super().__init__(file, chunk_bytes)
        self.header = read_header(file)
        self.dtype = point_format_of(self.header).dtype()
        self.count, self.size = self.header.count, self.header.count * self.dtype.itemsize
        next(point_blocks(file, self.header, self.dtype, 1), None)  # refuses a count that the file cannot hold

    def clouds(self, file: Input) -> Iterator[Cloud]:
        file.stream.seek(int(self.header.fields()["points_start"]))
        for records in point_blocks(file, self.header, self.dtype, self.chunk_bytes // self.dtype.itemsize + 1):
            yield las.cloud_from(self.header, records)


def write(file: Output, clouds: Iterator[Cloud], overview: Overview, spare_rows: int, source: Chunked) -> None:
    def encoded(cloud: Cloud) -> tuple[Header, laspy.PackedPointRecord, np.ndarray]:
        cloud = las.located(cloud)
        header, points = las.encoded(file, cloud)
        rows = slice(len(cloud) - spare_rows)
        return header, laspy.PackedPointRecord(points.array[rows], points.point_format), cloud.points[rows]

    def placed(own_header: Header, points: laspy.PackedPointRecord, at: np.ndarray) -> laspy.PackedPointRecord:
        if own_header.records != header.records:
            raise FormatError(CHUNKS_DIFFER)
        for axis, values, scale, offset in zip("XYZ", at.T, fields["scales"], fields["offsets"], strict=True):
            points.array[axis] = np.rint((values - offset) / scale)
        return points

    chunks = map(encoded, clouds)
    first = next(chunks)
    las.note_missing(file, overview.missing)
    header, fields = first[0], first[0].fields()
    quantised(file, overview.cloud, fields, is_new=not isinstance(source, Chunks))
    write_points(file, header, fields, (placed(*chunk) for chunk in chain([first], chunks)))
