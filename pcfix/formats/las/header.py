"""Everything in a LAS file around its points, kept as bytes so that it is written back as it was.

laspy decodes the points, but it would rewrite dates, legacy counts and the records it knows, and drop waveforms.
"""

import struct
from dataclasses import dataclass

import numpy as np

from pcfix.formats.streams import FormatError, Input, cut_off

FIELDS = {  # name: type, offset
    "global_encoding": ("<u2", 6),
    "major": ("u1", 24),
    "minor": ("u1", 25),
    "size": ("<u2", 94),
    "points_start": ("<u4", 96),
    "record_count": ("<u4", 100),
    "point_format": ("u1", 104),
    "point_size": ("<u2", 105),
    "legacy_count": ("<u4", 107),
    "legacy_by_return": ("<5u4", 111),
    "scales": ("<3f8", 131),
    "offsets": ("<3f8", 155),
    "bounds": ("<(3,2)f8", 179),  # max, min
    "waveform_start": ("<u8", 227),
    "extended_start": ("<u8", 235),
    "extended_count": ("<u4", 243),
    "count": ("<u8", 247),
    "by_return": ("<15u8", 255),
}
LAYOUT = np.dtype(FIELDS)  # type: ignore[call-overload]
SMALLEST = {0: 227, 1: 227, 2: 227, 3: 235}  # by minor version; later ones have all FIELDS
LASZIP, EXTRA_BYTES, WAVEFORMS = ("laszip encoded", 22204), ("LASF_Spec", 4), ("LASF_Spec", 65535)
COMPRESSED = 0x80


@dataclass(frozen=True)
class Record:
    """A VLR, or after the points an EVLR."""

    user: bytes
    id: int
    data: bytes
    description: bytes = b""
    reserved: int = 0

    @property
    def key(self) -> tuple[str, int]:
        return self.user.split(b"\0")[0].decode("latin-1"), self.id

    def packed(self, extended: bool) -> bytes:
        return (
            record_header(extended).pack(self.reserved, self.user, self.id, len(self.data), self.description)
            + self.data
        )


@dataclass(frozen=True)
class LasHeader:
    block: bytes  # the public header block
    records: list[Record]
    gap: bytes  # between the records and the points
    extended: list[Record]

    def fields(self) -> np.ndarray:
        """A copy of the block with named fields, where those that its version lacks are 0."""
        known = self.block[: SMALLEST.get(self.block[25], LAYOUT.itemsize)]
        return np.ndarray((), LAYOUT, bytearray(known.ljust(LAYOUT.itemsize, b"\0")))

    def with_fields(self, fields: np.ndarray) -> bytes:
        size = SMALLEST.get(self.block[25], LAYOUT.itemsize)
        return bytes(fields.base[:size]) + self.block[size:]  # type: ignore[index]

    def find(self, key: tuple[str, int]) -> bytes | None:
        return next((record.data for record in self.records + self.extended if record.key == key), None)

    @property
    def count(self) -> int:
        return int(self.fields()["count"] or self.fields()["legacy_count"])


def record_header(extended: bool) -> struct.Struct:
    return struct.Struct("<H16sHQ32s" if extended else "<H16sHH32s")


def read_header(file: Input) -> LasHeader:
    """Leaves the stream at the first point."""
    size, start = file.remaining(), file.stream.read(LAYOUT.itemsize)
    if not start.startswith(b"LASF"):
        raise FormatError("not a LAS file: it does not start with LASF")
    if len(start) < SMALLEST[0]:
        raise FormatError("cut off within its header")
    fields = LasHeader(start, [], b"", []).fields()
    if fields["major"] != 1 or fields["minor"] > 5:
        raise FormatError(f"unknown LAS version {fields['major']}.{fields['minor']}")
    if fields["points_start"] > size:
        raise FormatError("cut off before its first point")
    if not SMALLEST.get(start[25], LAYOUT.itemsize) <= fields["size"] <= fields["points_start"]:
        raise FormatError("the header is damaged: its size does not fit its version")
    if not (np.isfinite([fields["scales"], fields["offsets"]]).all() and fields["scales"].all()):
        raise FormatError("the header is damaged: a scale or an offset is no usable number")
    extended = []
    if fields["extended_count"] or (fields["waveform_start"] and fields["global_encoding"] & 2):
        file.stream.seek(min(int(fields["extended_start"] or fields["waveform_start"]), size))
        extended = read_records(file, int(fields["extended_count"]) or 1, size, extended=True)
    file.stream.seek(0)
    block = file.stream.read(int(fields["size"]))
    records = read_records(file, int(fields["record_count"]), int(fields["points_start"]), extended=False)
    return LasHeader(block, records, file.stream.read(int(fields["points_start"]) - file.stream.tell()), extended)


def read_records(file: Input, count: int, end: int, extended: bool) -> list[Record]:
    layout, records = record_header(extended), list[Record]()
    while len(records) < count and file.stream.tell() + layout.size <= end:
        reserved, user, id, size, description = layout.unpack(file.stream.read(layout.size))
        if file.stream.tell() + size > end:
            break
        records.append(Record(user, id, file.stream.read(size), description, reserved))
    if len(records) < count:
        raise cut_off(count, "EVLRs" if extended else "VLRs", len(records))
    return records


def write_around(header: LasHeader, fields: np.ndarray, points_size: int) -> tuple[bytes, bytes]:
    """What goes before and after `points_size` bytes of points. Sets the `fields` that say where things are."""
    before = b"".join(record.packed(extended=False) for record in header.records) + header.gap
    fields["points_start"], fields["record_count"] = len(header.block) + len(before), len(header.records)
    end, after = int(fields["points_start"]) + points_size, b""
    fields["extended_start"], fields["extended_count"] = end if header.extended else 0, len(header.extended)
    for record in header.extended:
        if record.key == WAVEFORMS:
            fields["waveform_start"] = end + len(after)
        after += record.packed(extended=True)
    return header.with_fields(fields) + before, after
