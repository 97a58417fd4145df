"""Where a run writes, settled and checked before anything is measured."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pcfix.errors import UsageError
from pcfix.evaluation.pairing import Case, Pairing
from pcfix.folders import identity

REPORTS = (".json", ".csv", ".html", ".htm")
WITH_FIELDS = (".ply", ".las", ".laz", ".pcd", ".csv", ".tsv", ".txt", ".asc", ".xyz")  # can hold any field


@dataclass(frozen=True)
class Outputs:
    reports: tuple[Path, ...] = ()
    distances: Path | None = None
    picture: Path | None = None
    up: str = "z"  # in pictures and the HTML report
    many_results: bool = False  # so `distances` is a folder
    many_pictures: bool = False  # so `picture` is a folder

    @property
    def needs_views(self) -> bool:
        return any(path.suffix.lower().startswith(".htm") for path in self.reports)

    def distances_of(self, case: Case) -> Path | None:
        """Where the result goes with its distances, in its own format if that can hold them."""
        extension = case.paths["result"].suffix
        name = case.label + (extension if extension.lower() in WITH_FIELDS else ".ply")
        return _place(self.distances, self.many_results, name)

    def picture_of(self, group: list[Case]) -> Path | None:
        """Where the picture of these cases, side by side, goes."""
        name = group[0].subject or ("comparison" if group[0].method else group[0].name)
        return _place(self.picture, self.many_pictures, name + ".png")

    def check(self, pairing: Pairing) -> None:
        """Raises UsageError for an output of the wrong kind, or one that would replace an input or another output."""
        for path in self.reports:
            _expect("--report", path, REPORTS)
        for option, place, many, extensions in (
            ("--distances", self.distances, self.many_results, WITH_FIELDS),
            ("--picture", self.picture, self.many_pictures, (".png",)),
        ):
            if not place or place.is_dir():
                continue
            if not many:
                _expect(option, place, extensions)
            elif place.is_file() or place.suffix.lower() in extensions:
                raise UsageError(f"{option} {place}: give a folder, since there are several results")
        taken = {identity(path): "an input" for path in pairing.files}
        for path in self._paths(pairing):
            if (name := identity(path)) in taken:
                raise UsageError(f"{path}: will not overwrite {taken[name]}")
            taken[name] = "another output"

    def _paths(self, pairing: Pairing) -> Iterator[Path]:
        yield from dict.fromkeys(self.reports)
        yield from filter(None, map(self.distances_of, pairing.cases))
        yield from filter(None, map(self.picture_of, pairing.groups()))


def _place(place: Path | None, many: bool, name: str) -> Path | None:
    return place / name if place and (many or place.is_dir()) else place


def _expect(option: str, path: Path, extensions: tuple[str, ...]) -> None:
    if path.suffix.lower() not in extensions:
        raise UsageError(f"{option} {path}: the name must end in one of {', '.join(extensions)}")
