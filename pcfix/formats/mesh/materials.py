"""The material libraries and textures of an OBJ file, which follow it to another folder."""

import filecmp
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from pcfix.atomic import atomic_write
from pcfix.formats.streams import Output

TEXTURE_LINE = re.compile(r"^\s*(?:map_\w+|bump|disp|decal|refl|norm)[ \t]+(.+?)\s*$", re.IGNORECASE | re.MULTILINE)


def copy_materials(file: Output, folder: Path, libraries: list[str]) -> None:
    """Copies only what lies under the OBJ's own folder, and never over a file. The notes name what is left behind."""
    destination = file.path.absolute().parent
    if os.fspath(file.path) == "-" or destination.resolve() == folder.resolve():
        return
    left = []
    for name in dict.fromkeys(material_files(folder, libraries)):
        original, copy = folder / name, destination / name
        if name.is_absolute() or (os.path.isfile(copy) and filecmp.cmp(original, copy, shallow=False)):
            continue
        is_inside = ".." not in name.parts and original.resolve().is_relative_to(folder.resolve())
        if not is_inside or copy.exists() or not os.access(original, os.R_OK):
            left.append(str(name))
            continue
        with original.open("rb") as stream, atomic_write(copy) as written:
            shutil.copyfileobj(stream, written)
    if left:
        file.notes.append(
            f"materials not copied from {folder}, as they lie outside it or differ here: {', '.join(left)}"
        )


def material_files(folder: Path, libraries: list[str]) -> Iterator[Path]:
    """Those that exist, relative to `folder`."""
    for line in libraries:
        for library in existing(folder, [line]) or existing(folder, line.split()):
            yield library
            for texture in TEXTURE_LINE.findall(os.fsdecode((folder / library).read_bytes())):
                words = texture.split(" ")  # options come first, and a name may have spaces in it
                names = [" ".join(words[start:]) for start in range(len(words))]
                yield from (library.parent / name for name in existing(folder / library.parent, names)[:1])


def existing(folder: Path, names: list[str]) -> list[Path]:
    paths = [Path(name.strip('"').replace("\\", "/")) for name in names]
    return [path for path in paths if os.path.isfile(folder / path)]
