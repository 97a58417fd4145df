"""Several scans of one file as one cloud."""

from dataclasses import replace

import numpy as np

from pcfix.cloud import Cloud, Source


def merged(scans: list[Cloud], source: Source) -> Cloud:
    """A field that a scan lacks is 0 there, and the field `scan` says which scan each point is from."""
    if len(scans) == 1:
        return replace(scans[0], source=source)
    types = {name: values.dtype for scan in scans for name, values in scan.fields.items()}
    fields = {
        name: np.concatenate([scan.fields.get(name, np.zeros(len(scan), dtype)) for scan in scans])
        for name, dtype in types.items()
    }
    fields["scan"] = np.repeat(np.arange(len(scans), dtype=np.uint16), [len(scan) for scan in scans])
    known = [scan.sensors for scan in scans if scan.sensors is not None]
    sensors = np.concatenate(known) if len(known) == len(scans) else None
    return Cloud(np.concatenate([scan.points for scan in scans]), fields, sensors=sensors, source=source)
