"""Files that appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from pcfix.errors import FileError


def check_target(path: str | os.PathLike[str]) -> None:
    """Raises now, before any work, for what would plainly stop `atomic_write` later."""
    target = Path(os.path.realpath(path))
    with _naming(path):
        folder = next(parent for parent in (*target.parents, target) if parent.exists())
        if target.exists() and not target.is_file():
            raise FileError(path, "cannot write: not a regular file")
        if target.exists() and not os.access(target, os.W_OK):
            raise FileError(path, "cannot write: the file is read-only")
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise FileError(path, f"cannot write: {folder} is not a writable folder")


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yields a hidden file beside `path`, which takes its place only if the block ends without an error."""
    check_target(path)
    target = Path(os.path.realpath(path))  # write through a link instead of replacing it
    draft = target.with_name(f".pcfix-{secrets.token_hex(6)}.part")
    try:
        with _naming(path):
            target.parent.mkdir(parents=True, exist_ok=True)
            replacing = target.exists()
            with draft.open("x+b") as stream:
                if replacing:
                    shutil.copymode(target, draft)
                yield stream
                if replacing and not stream.closed:  # or a power cut could take the old file and the new
                    stream.flush()
                    os.fsync(stream.fileno())
            draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def _naming(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FileError(path, f"cannot write: {error.strerror or error}") from error
