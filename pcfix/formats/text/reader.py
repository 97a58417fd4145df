"""Reading text tables: XYZ, TXT, CSV, TSV, ASC, PTS, XYZN and XYZRGB.

A chunk is read as if it were a file with the same lines before its first row.
"""

import codecs
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from pcfix.cloud import Cloud, Source, points_from
from pcfix.cloud.crs import DEGREES
from pcfix.cloud.fields import Fields
from pcfix.formats.streams import FormatError, Input
from pcfix.formats.text.cells import is_comment, shape_of
from pcfix.formats.text.encoding import byte_order_mark, decode, encode
from pcfix.formats.text.layout import Layout, find_layout, with_total
from pcfix.formats.text.lines import Text
from pcfix.formats.text.rows import compacted, count_in, read_any, read_regular, sort_lines
from pcfix.formats.text.sample import HEAD_BYTES, Sample, table_text

LONGEST_CELL = 100  # lines


@dataclass(frozen=True, eq=False, kw_only=True)
class TableSource(Source):
    text: Text
    layout: Layout
    coordinates: list[np.ndarray]  # as they were read
    texts: Fields  # copies of the fields that hold text
    is_regular: bool  # nothing but numbers and bare words from the first row on
    counts: tuple[tuple[int, int], ...]  # for each of `sections`, the number of its line and the count that it states


def read(file: Input) -> Iterator[Cloud]:
    if file.chunk_bytes and file.remaining() > file.chunk_bytes and not why_whole(file):
        sample = Sample.of(file.stream)
        layout = find_layout(sample, file.extension, file.columns)
        texts = pieces(file, layout, sample, file.chunk_bytes)
    else:
        text = table_text(file.stream.read())
        sample = Sample.of(io.BytesIO(text.data))
        layout, texts = find_layout(sample, file.extension, file.columns), iter([(text, True)])
    rows, lines, sums, sections = 0, 0, np.zeros(3), list[tuple[int, int, int]]()
    for text, is_last in texts:
        try:
            cloud = cloud_from(text, layout, sample, file.extension, rows)
            if is_last and rows + len(cloud) > 3 and is_total(cloud.points, sums):
                cloud = cloud_from(text, with_total(layout, sample.last), sample, file.extension, rows)
        except FormatError as error:
            raise FormatError(further_down(str(error), lines)) from error
        source = cloud.source
        assert isinstance(source, TableSource)
        sections += [
            (row, lines + line, count) for row, (line, count) in zip(source.sections, source.counts, strict=True)
        ]
        if is_last:
            check_counts(sections, rows + len(cloud))
        notes = tuple(further_down(note, lines) for note in source.notes)
        yield replace(cloud, source=replace(source, is_whole=is_last and not rows, notes=notes))
        if not is_last:
            rows, sums = rows + len(cloud), sums + np.nansum(cloud.points, axis=0)
            lines += text.data.count(b"\n") - layout.first_row + 1


def why_whole(file: Input) -> str | None:
    """What keeps a table from being read in chunks. The stream is left at its start."""
    head, _ = file.stream.read(HEAD_BYTES), file.stream.seek(0)
    is_wide = byte_order_mark(head) not in (b"", codecs.BOM_UTF8) or b"\0" in head
    return "text in UTF-16 or with unusual line ends" if is_wide or b"\n" not in head or b"\r\r" in head else None


def pieces(file: Input, layout: Layout, sample: Sample, size: int) -> Iterator[tuple[Text, bool]]:
    """The text of each chunk, and whether it is the last. Each starts with a row, so that none is without."""

    def is_row(line: str) -> bool:
        is_header = layout.header_line and line == sample.head[layout.header_line - 1].strip()
        is_total = line == sample.last.strip() or (layout.totals and re.match(layout.totals, line))
        return not is_header and not is_total and not is_comment(line) and shape_of(line) is not None

    file.stream.seek(0)
    head = table_text(file.stream.read(HEAD_BYTES))
    before = head.data[: len(head.data) - len(head.data.split(b"\n", layout.first_row - 1)[-1])]
    preamble, line = head.mark + encode(before.decode()), b""
    file.stream.seek(len(preamble))
    while piece := line + file.stream.read(size) + file.stream.readline():
        between, quotes = list[bytes](), piece.count(b'"')
        while line := file.stream.readline():
            is_in_cell, opens_cell = quotes % 2 and len(between) < LONGEST_CELL, line.count(b'"') % 2 and not quotes % 2
            if not is_in_cell and (is_row(text := decode(line).strip()) or (opens_cell and not is_comment(text))):
                break
            between.append(line)
            quotes += line.count(b'"')
        yield table_text(b"".join([preamble, piece, *between])), not line


def cloud_from(text: Text, layout: Layout, sample: Sample, extension: str, first_row: int) -> Cloud:
    columns, notes = read_regular(text, layout, sample.head), list(layout.notes)
    if not columns and (columns := read_regular(shorter := compacted(text, layout), layout, sample.head)):
        text = shorter
    if is_regular := columns is not None:
        counts = [(0, layout.count_line, sample.head[layout.count_line - 1])] if layout.count_line else []
    if columns is None:
        rows, _, count_lines = sort_lines(text, layout)
        columns = read_any(text, layout, rows, notes)
        counts = [(int(rows["number"].search_sorted(number)), number, line) for number, line in count_lines.iter_rows()]
    counts = [count for count in counts if not first_row or count[1] >= layout.first_row]
    names = [*layout.names, layout.tail]
    fields = {names[index]: values for index, values in columns.items() if index not in layout.axes}
    coordinates = [columns[axis] for axis in layout.axes]
    source = TableSource(
        description="text table",
        extensions=(extension,),
        rows=len(coordinates[0]),
        first_row=first_row,
        sections=tuple(first_row + row for row, _, _ in counts),
        notes=tuple(notes),
        aliases=layout.aliases,
        text=text,
        layout=layout,
        coordinates=coordinates,
        texts={name: values.copy() for name, values in fields.items() if values.dtype == object},
        is_regular=is_regular,
        counts=tuple((number, count_in(line)) for _, number, line in counts),
    )
    return Cloud(points_from(coordinates), fields, crs=DEGREES if layout.in_degrees else None, source=source)


def is_total(points: np.ndarray, earlier_sums: np.ndarray) -> bool:
    """Whether the last row holds the sums of the others, and lies far from them."""
    if len(points) < 2 or not np.abs(points[-1]).max() > 2 * np.abs(points[-100:-1]).max():
        return False
    return bool(np.allclose(earlier_sums + np.nansum(points[:-1], axis=0), points[-1], rtol=1e-5, atol=0.01))


def check_counts(sections: list[tuple[int, int, int]], rows: int) -> None:
    """Each section is its first row, the line that counts its rows, and that count."""
    for (_, line, promised), held in zip(sections, np.diff([*[row for row, _, _ in sections], rows]), strict=True):
        if held < promised:
            raise FormatError(f"cut off: line {line} promises {promised} points, but {held} follow")


def further_down(message: str, lines: int) -> str:
    return re.sub(r"(?<=^line )\d+", lambda number: str(int(number[0]) + lines), message)
