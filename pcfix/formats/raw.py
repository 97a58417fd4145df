"""KITTI's .bin: x, y, z and intensity as float32, with no header. nuScenes' .pcd.bin adds the ring."""

import numpy as np

from pcfix.cloud import Cloud, Source
from pcfix.formats.streams import FormatError, Input

LONGEST_RANGE = 1e7


def read(file: Input) -> Cloud:
    names = ["intensity", "ring"] if file.path.name.lower().endswith(".pcd.bin") else ["intensity"]
    names = list(file.columns[3:]) if file.columns else names
    record = np.dtype(("<f4", (3 + len(names),)))
    if file.stream.read(3) == b"CCB":
        raise FormatError("a CloudCompare project, not a KITTI scan; save the cloud as PLY, LAS or E57")
    file.stream.seek(0)
    count, left_over = divmod(file.remaining(), record.itemsize)
    if left_over:
        raise FormatError(f"cut off, or not a KITTI scan: its size is no multiple of {record.itemsize} bytes")
    rows = file.records(record, count)
    if (np.abs(rows[:, :3]) > LONGEST_RANGE).mean() > 0.01:  # as other binary files do when taken for floats
        raise FormatError("not a KITTI scan: its numbers are no coordinates")
    fields = {name: rows[:, 3 + index].copy() for index, name in enumerate(names)}
    return Cloud(rows[:, :3], fields, source=Source(description="KITTI scan"))
