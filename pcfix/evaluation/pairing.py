"""Finding each result's mesh, reference and input."""

import os
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from pcfix.errors import FileError
from pcfix.folders import walk
from pcfix.formats import READABLE

CSV_REPORT_START = b"name,kind,category,"  # a report left among the results is not a cloud


@dataclass(frozen=True)
class Case:
    name: str  # the result's path within its folder, without the extension unless two results would share it
    paths: dict[str, Path]  # by role: result, and those of mesh, reference and input that were asked for

    @property
    def category(self) -> str:
        return self.name.split("/")[0] if "/" in self.name else "."


@dataclass
class Pairing:
    cases: list[Case] = field(default_factory=list)
    unmatched: list[FileError] = field(default_factory=list)  # results that lack a partner, or have several
    unused: list[Path] = field(default_factory=list)  # meshes, references and inputs that have no result
    ignored: list[Path] = field(default_factory=list)  # other files among the results
    files: list[Path] = field(default_factory=list)  # every cloud that was named or found


def pair(result: Path, partners: dict[str, Path]) -> Pairing:
    """Folders are matched by relative name, whatever the extension. A partner that is a file serves every result."""
    for path in (result, *partners.values()):
        if not os.access(path, os.F_OK):
            raise FileError(path, "no such file or folder")
    pairing, given = Pairing(), {path.resolve() for path in partners.values()}
    results = _index(result, given, pairing.ignored) if result.is_dir() else {result.stem: [result]}
    indexes = {role: _index(path, set(), []) for role, path in partners.items() if path.is_dir()}
    if not results:
        raise FileError(result, "holds no point clouds")
    for key, path in ((key, path) for key, paths in results.items() for path in paths):
        try:
            found = {
                role: _choose(path, role, indexes[role].get(key, []), place) if role in indexes else place
                for role, place in partners.items()
            }
        except FileError as error:
            pairing.unmatched.append(error)
        else:
            pairing.cases.append(Case(key + path.suffix if len(results[key]) > 1 else key, {"result": path} | found))
    listed = [(key, path) for index in (results, *indexes.values()) for key, paths in index.items() for path in paths]
    pairing.files = [path for _, path in listed] + [path for path in partners.values() if not path.is_dir()]
    if result.is_dir():
        pairing.unused = list(dict.fromkeys(path for key, path in listed if key not in results))
    return pairing


def _choose(result: Path, role: str, candidates: list[Path], folder: Path) -> Path:
    if not candidates:
        raise FileError(result, f"no {role} of this name in {folder}")
    alike = [path for path in candidates if path.suffix.lower() == result.suffix.lower()]
    if len(candidates) > 1 and len(alike) != 1:
        raise FileError(result, f"its {role} could be {' or '.join(map(str, candidates))}")
    return (alike or candidates)[0]


def _index(folder: Path, others: set[Path], ignored: list[Path]) -> dict[str, list[Path]]:
    """The folder's clouds by relative name without the extension. `others` may lie inside it, in another role."""
    index = defaultdict(list)
    for path in walk(folder, frozenset(others - {folder.resolve()})):
        if path.suffix.lower() not in READABLE or _is_report(path):
            ignored.append(path)
        elif path.parent.resolve() / path.name not in others:
            index[path.relative_to(folder).with_suffix("").as_posix()].append(path)
    return dict(index)


def _is_report(path: Path) -> bool:
    if path.suffix.lower() != ".csv" or not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as stream:
        return stream.read(len(CSV_REPORT_START)) == CSV_REPORT_START
