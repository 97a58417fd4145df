"""Bytes to text and back. Nothing is guessed: bytes that are not text are carried through unchanged.

This is Python's "surrogateescape" with private-use characters, because polars takes only valid UTF-8.
"""

import codecs
import re

FIRST_ESCAPE = 0x10FF00  # stands for the byte 0
ESCAPES = re.compile("([\U0010ff00-\U0010ffff]+)")
LINE_BREAK = "\U0010feff"  # stands for one inside a quoted cell, so that each row is one line
MARKS = {codecs.BOM_UTF8: "utf_8", codecs.BOM_UTF16_LE: "utf_16_le", codecs.BOM_UTF16_BE: "utf_16_be"}
AS_WINDOWS_1252 = {FIRST_ESCAPE + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(256)} | {
    ord(LINE_BREAK): "\n"
}


def _escape(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return "".join(chr(FIRST_ESCAPE + byte) for byte in error.object[error.start : error.end]), error.end


codecs.register_error("pcfix_escape", _escape)


def byte_order_mark(data: bytes) -> bytes:
    """The one that `data` starts with, or none."""
    return next((mark for mark in MARKS if data.startswith(mark)), b"")


def decode(data: bytes, mark: bytes = b"") -> str:
    """As UTF-8, or as the byte-order mark says."""
    return data.decode(MARKS.get(mark, "utf_8"), "pcfix_escape")


def encode(text: str, mark: bytes = b"") -> bytes:
    """The bytes that `decode` was given."""
    return b"".join(
        bytes(ord(escape) - FIRST_ESCAPE for escape in part) if index % 2 else part.encode(MARKS.get(mark, "utf_8"))
        for index, part in enumerate(ESCAPES.split(text.replace(LINE_BREAK, "\n")))
    )


def readable(text: str) -> str:
    """For names and labels that people see: the carried bytes are shown as Windows-1252 has them."""
    return text.translate(AS_WINDOWS_1252)
