"""Finding each result's mesh, reference and input."""

import os
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from pcfix.errors import FileError, UsageError
from pcfix.folders import walk
from pcfix.formats import READABLE

CSV_REPORT_START = b"name,kind,category,"  # a report left among the results is not a cloud
MOST_COMPARED_FILES = 6  # that stand side by side in a picture


@dataclass(frozen=True)
class Case:
    """One result and its partners."""

    name: str  # the result's path within its folder, without the extension unless two results would share it
    paths: dict[str, Path]  # by role: result, and those of mesh, reference and input that were asked for
    method: str = ""  # which of several results that are compared it belongs to
    subject: str = ""  # what it has in common with the other methods' results: its name, in folders

    @property
    def category(self) -> str:
        return self.name.split("/")[0] if "/" in self.name and (self.subject or not self.method) else "."

    @property
    def label(self) -> str:
        """A name that no other case has."""
        return f"{self.method}/{self.name}" if self.subject else self.name


@dataclass
class Pairing:
    cases: list[Case] = field(default_factory=list)
    unmatched: list[FileError] = field(default_factory=list)  # results that lack a partner, or have several
    unused: list[Path] = field(default_factory=list)  # meshes, references and inputs that have no result
    ignored: list[Path] = field(default_factory=list)  # other files among the results
    files: list[Path] = field(default_factory=list)  # every cloud that was named or found

    def groups(self) -> list[list[Case]]:
        """The cases that are shown side by side: all methods' results for one subject, or else each case alone."""
        groups = defaultdict(list)
        for case in self.cases:
            groups[case.subject if case.method else case.name].append(case)
        return list(groups.values())


def pair(results: list[Path], partners: dict[str, Path]) -> Pairing:
    """Folders are matched by relative name, whatever the extension. A partner that is a file serves every result.

    Several folders are methods to compare. So are a few files with one truth; other files are as if in one folder.
    """
    for path in (*results, *partners.values()):
        if not os.access(path, os.F_OK):
            raise FileError(path, "no such file or folder")
    results = list({path.resolve(): path for path in results}.values())
    names, folders = short_names(results), [path.is_dir() for path in results]
    if any(folders) and not all(folders):
        raise UsageError("give the results as files or as folders, not as both")
    one_truth = not any(path.is_dir() for path in partners.values())
    compared = len(results) > 1 and (all(folders) or (one_truth and len(results) <= MOST_COMPARED_FILES))
    pairing, given = Pairing(), {path.resolve() for path in (*results, *partners.values())}
    indexes = {role: _index(path, set(), []) for role, path in partners.items() if path.is_dir()}
    listed = [(key, path) for index in indexes.values() for key, paths in index.items() for path in paths]
    keys: set[str] = set()
    for place, name in zip(results, names, strict=True):
        index = _index(place, given, pairing.ignored) if place.is_dir() else {place.stem: [place]}
        if not index:
            raise FileError(place, "holds no point clouds")
        keys |= index.keys()
        for key, path in ((key, path) for key, paths in index.items() for path in paths):
            pairing.files.append(path)
            try:
                paths = {"result": path} | {
                    role: _choose(path, role, indexes[role].get(key, []), partner) if role in indexes else partner
                    for role, partner in partners.items()
                }
            except FileError as error:
                pairing.unmatched.append(error)
                continue
            within = (key + path.suffix if len(index[key]) > 1 else key) if place.is_dir() else ""
            pairing.cases.append(Case(within or name, paths, name * compared, within * compared))
    pairing.files += [path for _, path in listed] + [path for path in partners.values() if not path.is_dir()]
    if all(folders):
        pairing.unused = list(dict.fromkeys(path for key, path in listed if key not in keys))
    return pairing


def short_names(paths: list[Path]) -> list[str]:
    """The ends of the paths, just long enough to differ, and without a file's extension if they still do."""
    whole = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 (a link keeps its own name)
    for length in range(1, max(len(path.parts) for path in whole) + 1):
        for ends in [path if path.is_dir() else path.with_suffix("") for path in whole], whole:
            names = ["/".join(path.parts[1:][-length:]) for path in ends]
            if len(set(names)) == len(names):
                return names
    return [f"{name} ({number})" for number, name in enumerate(names, 1)]  # on different drives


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
