"""The files under a folder, and whether two names are one file."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pcfix.errors import FileError


def walk(folder: Path, avoid: frozenset[Path] = frozenset(), with_pipes: bool = False) -> Iterator[Path]:
    """In order of name, following links but not in circles, and not into the resolved folders in `avoid`.

    Hidden files are left out: they are the system's, such as the ._scan.ply of macOS. So are pipes and
    devices, which a reader would wait on for ever, unless `with_pipes` is set.
    """
    if folder.resolve() in avoid:
        return
    try:
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
        folders = {path for path in paths if path.is_dir()}
    except OSError as error:
        raise FileError(folder, f"cannot list: {error.strerror}") from error
    for path in paths:
        if path in folders:
            yield from walk(path, avoid | {folder.resolve()}, with_pipes)
        elif with_pipes or not is_special(path):
            yield path


def is_special(path: Path) -> bool:
    """Whether it is a pipe, a socket or a device. A broken link is not: reading it says what is wrong."""
    with suppress(OSError):
        return not stat.S_ISREG(path.stat().st_mode)
    return False


def identity(path: Path) -> object:
    """The same for two names of one file, through symbolic links or on a disk that ignores case.

    Hard links count as two files, because replacing one leaves the other as it was.
    """
    real = os.path.realpath(path)
    with suppress(OSError):
        if (status := Path(real).stat()).st_ino and status.st_nlink == 1:
            return status.st_dev, status.st_ino
    return real.casefold() if sys.platform in ("darwin", "win32") else real
