"""The header of a PLY file."""

import re
from dataclasses import dataclass, field
from typing import BinaryIO, Literal

import numpy as np

from pcfix.formats.streams import FormatError, whole_number
from pcfix.formats.text.encoding import decode, encode

ByteOrder = Literal["=", "<", ">"]
BYTE_ORDERS: dict[str, ByteOrder] = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
CLASSIC_TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"}
CLASSIC_TYPES |= {"float": "f4", "double": "f8"}
TYPES = {name: np.dtype(code) for name, code in CLASSIC_TYPES.items()}
TYPES |= {dtype.name: dtype for dtype in [*TYPES.values(), np.dtype("i8"), np.dtype("u8")]}
TYPES |= {"bool": np.dtype("u1")}  # not in the specification, but some writers use it for flags


@dataclass(frozen=True)
class Property:
    name: str
    type: str  # as the file spells it
    count_type: str | None = None  # for a list

    @property
    def dtype(self) -> np.dtype:
        return TYPES[self.type]


@dataclass
class Element:
    name: str
    count: int
    properties: list[Property] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)

    @property
    def smallest_row(self) -> int:
        """In bytes, with its lists empty."""
        return sum(TYPES[property.count_type or property.type].itemsize for property in self.properties)


@dataclass
class PlyHeader:
    encoding: str = "binary_little_endian"
    elements: list[Element] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)  # whole lines, obj_info among them
    line_count: int = 0
    has_crlf: bool = False


def read_header(stream: BinaryIO) -> PlyHeader:
    """Leaves the stream at the first byte of the body."""
    magic = re.match(rb"(?i)(?:\xef\xbb\xbf)?ply[ \t]*(\r*\n|\r)", stream.read(100))
    if magic is None:
        raise FormatError("not a PLY file: its first line is not 'ply'")
    stream.seek(magic.end())
    header = PlyHeader(encoding="", line_count=1, has_crlf=magic[1].endswith(b"\r\n"))
    while raw := read_line(stream, magic[1][-1:]):
        header.line_count += 1
        line = decode(raw).rstrip("\r\n\0")
        where = f"line {header.line_count}"
        match line.split():
            case ["end_header"] if header.encoding:
                return header
            case ["format", encoding, _] if encoding in BYTE_ORDERS:
                header.encoding = encoding
            case ["element", name, count]:
                header.elements.append(Element(name, whole_number(count, f"{where}: the number of {name} rows")))
            case ["property", "list", count_type, type, name] if (
                header.elements and type in TYPES and count_type in TYPES and TYPES[count_type].kind != "f"
            ):
                header.elements[-1].properties.append(Property(name, type, count_type))
            case ["property", type, first, *more] if header.elements and type in TYPES:
                header.elements[-1].properties.append(Property("_".join([first, *more]), type))
            case ["comment" | "obj_info", *_]:
                (header.elements[-1] if header.elements else header).comments.append(line.lstrip())
            case []:
                pass
            case [word, *_] if word.isalpha() and word not in ("format", "element", "property"):
                header.comments.append(f"comment {line}")  # Blender and others have left the keyword out
            case _:
                raise FormatError(f"{where}: cannot make sense of {line[:60]!r} in the header")
    raise FormatError("cut off: the header has no end_header line")


def read_line(stream: BinaryIO, end: bytes) -> bytes:
    """The first PLY files ended their lines with a carriage return alone, and the format still allows it."""
    start = stream.tell()
    line = b"".join(stream.readline(1 << 20).partition(end)[:2])
    stream.seek(start + len(line))
    return line


def write_header(stream: BinaryIO, header: PlyHeader) -> None:
    lines = ["ply", f"format {header.encoding} 1.0", *header.comments]
    for element in header.elements:
        lines += [f"element {element.name} {element.count}", *element.comments]
        for property in element.properties:
            kind = f"list {property.count_type} {property.type}" if property.count_type else property.type
            lines.append(f"property {kind} {property.name}")
    stream.write(encode("\n".join([*lines, "end_header\n"])))


def type_name(dtype: np.dtype) -> str:
    return next(name for name, known in TYPES.items() if known == dtype.newbyteorder("="))
