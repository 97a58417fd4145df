"""Reading LAS and LAZ."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import laspy
import numpy as np

from pcfix.cloud import Cloud, Source, points_from
from pcfix.formats.las.crs import crs_of
from pcfix.formats.las.header import COMPRESSED, EXTRA_BYTES, LASZIP, LasHeader, read_header
from pcfix.formats.las.points import point_blocks, point_format_of
from pcfix.formats.streams import Input


@dataclass(frozen=True, eq=False, kw_only=True)
class LasSource(Source):
    path: Path
    header: LasHeader
    records: np.ndarray


def read(file: Input) -> Iterator[Cloud]:
    header = read_header(file)
    fields, point_format, crs = header.fields(), point_format_of(header), crs_of(header)
    keys = [record.key for record in header.records + header.extended]
    kind = "COPC" if ("copc", 1) in keys else "LAZ" if fields["point_format"] & COMPRESSED else "LAS"
    has_others = any(key not in (LASZIP, EXTRA_BYTES) and key[0] not in ("copc", "LASF_Projection") for key in keys)
    first_row, rows = 0, file.chunk_bytes // point_format.size + 1 if file.chunk_bytes else header.count
    for records in point_blocks(file, header, point_format.dtype(), rows):
        points = points_from([records[axis] for axis in "XYZ"])
        points *= fields["scales"]
        points += fields["offsets"]
        packed = laspy.PackedPointRecord(records, point_format)
        source = LasSource(
            description=f"{kind} 1.{fields['minor']}, point format {point_format.id}",
            extensions=(".las", ".laz"),
            rows=len(points),
            is_whole=len(points) == header.count,
            first_row=first_row,
            extras=("VLRs",) * has_others,
            path=file.path.absolute(),
            header=header,
            records=records,
        )
        first_row += len(points)
        columns = {name: np.asarray(packed[name]) for name in list(point_format.dimension_names)[3:]}
        yield Cloud(points, columns, crs=crs, source=source)
