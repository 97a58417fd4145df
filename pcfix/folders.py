"""The files under a folder."""

from collections.abc import Iterator
from pathlib import Path

from pcfix.errors import FileError


def walk(folder: Path, avoid: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """In order of name, following links but not in circles, and not into the resolved folders in `avoid`.

    Hidden files are left out: they are the system's, such as the ._scan.ply of macOS.
    """
    if folder.resolve() in avoid:
        return
    try:
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
        folders = {path for path in paths if path.is_dir()}
    except OSError as error:
        raise FileError(folder, f"cannot list: {error.strerror}") from error
    for path in paths:
        yield from walk(path, avoid | {folder.resolve()}) if path in folders else [path]
