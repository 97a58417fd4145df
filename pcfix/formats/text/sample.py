"""The few lines from which a text table's layout is told: its first, its last, and some from all over it."""

import os
import re
from dataclasses import dataclass, replace
from typing import BinaryIO, Self

from pcfix.formats.text.cells import with_cells_on_one_line
from pcfix.formats.text.lines import Text

HEAD_BYTES, HEAD_ROWS = 1 << 21, 200
PROBES, PROBE_ROWS, PROBE_BYTES = 16, 20, 1 << 13
LONGEST_LINE = 20_000


@dataclass(frozen=True)
class Sample:
    head: list[str]  # any comments and titles, and the first rows
    further: list[str]  # runs of lines from the rest
    last: str  # the last line that is not blank

    @classmethod
    def of(cls, stream: BinaryIO) -> Self:
        """The stream holds UTF-8 or a one-byte encoding, with line feeds."""
        size, _ = stream.seek(0, os.SEEK_END), stream.seek(0)
        first = re.search(rb'(?m)^[ \t"]*[-+.]?\d', start := stream.read(HEAD_BYTES))
        limit = HEAD_ROWS + start.count(b"\n", 0, first.start() if first else 0)
        place = stream.seek(len(head := b"\n".join(start.split(b"\n", limit)[:limit])))
        further: list[bytes] = []
        for probe in range(PROBES):
            place = stream.seek(max(place, size * probe // PROBES))
            lines = stream.read(PROBE_BYTES).split(b"\n")[:-1][: PROBE_ROWS + 1]
            further, place = further + lines[1:], place + len(b"\n".join(lines))
        stream.seek(max(size - PROBE_BYTES, 0))
        last = stream.read().rstrip(b"\r\n\t ,;|\x1a").rpartition(b"\n")[2]
        return cls(_lines(head), _lines(b"\n".join(further).replace(b"\0", b"")), _lines(last.replace(b"\0", b""))[-1])


def table_text(data: bytes) -> Text:
    """With each row on one line."""
    text = Text.of(data)
    return replace(text, data=with_cells_on_one_line(text.data))


def _lines(data: bytes) -> list[str]:
    return [line.rstrip("\r")[:LONGEST_LINE] for line in table_text(data).data.decode().split("\n")]
