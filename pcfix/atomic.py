"""Files that appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from pcfix.errors import FileError


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yields a hidden file beside `path`, which takes its place only if the block ends without an error."""
    target = Path(os.path.realpath(path))  # write through a link instead of replacing it
    draft = target.with_name(f".pcfix-{secrets.token_hex(6)}.part")
    try:
        if target.exists() and not target.is_file():
            raise FileError(path, "cannot write: not a regular file")
        if target.exists() and not os.access(target, os.W_OK):
            raise FileError(path, "cannot write: the file is read-only")
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("x+b") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            yield stream
        draft.replace(target)
    except OSError as error:
        raise FileError(path, f"cannot write: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            draft.unlink()
