"""Text tables in chunks. Each chunk is read and written as a file with the same lines before its first row."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pcfix.cloud import Cloud
from pcfix.formats.chunked import Chunked, NotChunkableError
from pcfix.formats.overview import Overview
from pcfix.formats.sizes import lines_in
from pcfix.formats.streams import FormatError, Input, Output
from pcfix.formats.text import table
from pcfix.formats.text.layout import find_layout, is_comment, shape_of
from pcfix.formats.text.lines import Text
from pcfix.formats.text.rows import count_in, first_lines, sort_lines

HEAD_BYTES = 1 << 21
COUNT_LINE = re.compile(rb"(?m)^([ \t]*)\d+(?=[ \t\r,;]*$)")


class Chunks(Chunked):
    def __init__(self, file: Input, chunk_bytes: int) -> None:
        super().__init__(file, chunk_bytes)
        self.extensions, self.size, self.count = (file.extension,), file.remaining(), lines_in(file)
        head = file.stream.read(HEAD_BYTES)
        if b"\0" in head or b"\n" not in head:
            raise NotChunkableError("text in UTF-16 or without line feeds")
        self.sample = first_lines(Text.of(head + file.stream.readline(HEAD_BYTES)))
        self.layout = replace(find_layout(self.sample, file.extension), is_part=True)
        self.preamble = head[: len(head) - len(head.split(b"\n", self.layout.first_row - 1)[-1])]
        self.sections: list[int] = []  # after a reading, the row that follows each line which counts rows

    def clouds(self, file: Input) -> Iterator[Cloud]:
        rows = lines = 0
        counts: list[tuple[int, int, int]] = []  # the following row, the line's number, and what it says
        for piece in self._pieces(file):
            try:
                cloud = table.cloud_from(Text.of(self.preamble + piece), self.layout, self.sample, file.extension)
            except FormatError as error:
                raise _further_down(error, lines) from error
            own = self._counts_in(cloud)[1 if rows else 0 :]
            counts += [(rows + row, lines + number, promised) for row, number, promised in own]
            rows, lines = rows + len(cloud), lines + piece.count(b"\n")
            yield cloud
        self.sections = [row for row, _, _ in counts]
        for (_, number, promised), held in zip(counts, np.diff([*self.sections, rows]), strict=True):
            if held < promised:
                raise FormatError(f"cut off: line {number} promises {promised} points, but {held} follow")

    def _pieces(self, file: Input) -> Iterator[bytes]:
        """Each starts with a row, so that none is without."""
        file.stream.seek(len(self.preamble))
        line = b""
        while (piece := line + file.stream.read(self.chunk_bytes) + file.stream.readline()) != b"":
            between = []
            while (line := file.stream.readline()) and not self._is_row(line.decode(errors="ignore").strip()):
                between.append(line)
            yield b"".join([piece, *between])

    def _is_row(self, line: str) -> bool:
        is_header = self.layout.header_line and line == self.sample[self.layout.header_line - 1].strip()
        return not is_header and not is_comment(line) and shape_of(line) is not None

    def _counts_in(self, cloud: Cloud) -> list[tuple[int, int, int]]:
        source = cloud.source
        assert isinstance(source, table.TableSource)
        if not (number := self.layout.count_line):
            return []
        if source.is_regular:
            return [(0, number, count_in(self.sample[number - 1]))]
        rows, _, counts = sort_lines(source.text, self.layout)
        return [(int((rows["number"] < number).sum()), number, count_in(line)) for number, line in counts.iter_rows()]


def _further_down(error: FormatError, lines: int) -> FormatError:
    return FormatError(re.sub(r"(?<=^line )\d+", lambda number: str(int(number[0]) + lines), str(error)))


def write(file: Output, clouds: Iterator[Cloud], overview: Overview, spare_rows: int, source: Chunked) -> None:
    layout = source.layout if isinstance(source, Chunks) and file.extension in source.extensions else None
    if isinstance(source, Chunks) and layout:
        starts = np.array(source.sections, int) - np.searchsorted(overview.dropped, source.sections)
        counts = np.diff(starts, append=overview.count).tolist() if len(overview.dropped) else []
    else:
        counts = [overview.count] if file.extension == ".pts" else []

    def recounted(text: bytes) -> bytes:
        return COUNT_LINE.sub(lambda line: b"%s%d" % (line[1], counts.pop(0)), text) if counts else text

    for number, cloud in enumerate(clouds):
        if spare_rows:
            cloud = replace(cloud, grid=None).without_rows(np.arange(len(cloud)) >= len(cloud) - spare_rows)
        table.write(replace(file, stream=(text := io.BytesIO())), cloud)
        data = text.getvalue()
        *head, body = data.split(b"\n", layout.first_row - 1 if layout else data.count(b"\n") - len(cloud))
        if number == 0 and head:
            if counts:
                line = (layout and layout.count_line) or 1
                head[line - 1] = re.sub(rb"\d+", b"%d" % counts.pop(0), head[line - 1])
            file.stream.write(b"\n".join([*head, b""]))
        file.stream.write(recounted(body))
