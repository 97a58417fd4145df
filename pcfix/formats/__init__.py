"""Reading and writing point clouds. Nothing here imports torch, and a format's library loads when it is used."""

from pcfix.formats.reader import read, read_chunks
from pcfix.formats.registry import READABLE, WRITABLE, check_writable
from pcfix.formats.writer import write

__all__ = ["READABLE", "WRITABLE", "check_writable", "read", "read_chunks", "write"]
