"""Files that appear whole or not at all."""

import os
import secrets
import shutil
import tempfile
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


def check_owner_can_stay(path: str | os.PathLike[str]) -> None:
    """Raises if replacing the file would hand it to another user, as it does unless one is its owner or root."""
    target = Path(os.path.realpath(path))
    with _naming(path):
        if not hasattr(os, "geteuid") or (status := target.stat()).st_uid == os.geteuid():
            return
        with tempfile.TemporaryFile(dir=target.parent, prefix=".pcfix-") as probe:  # some disks have only one owner
            _give_owner(probe.fileno(), status)
            if os.fstat(probe.fileno()).st_uid != status.st_uid:
                raise FileError(path, "it belongs to someone else, and replacing it would make it yours; give -o")


def _give_owner(descriptor: int, like: os.stat_result) -> None:
    """As far as this user may: the group even if not the owner."""
    if hasattr(os, "fchown"):
        for owner, group in (-1, like.st_gid), (like.st_uid, -1):
            with suppress(OSError):
                os.fchown(descriptor, owner, group)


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
                    _give_owner(stream.fileno(), target.stat())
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
