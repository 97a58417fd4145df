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
    folders: bool = False  # the results are a folder, so `distances` and `picture` are too

    @property
    def needs_views(self) -> bool:
        return any(path.suffix.lower().startswith(".htm") for path in self.reports)

    def distances_of(self, case: Case) -> Path | None:
        extension = case.paths["result"].suffix
        return self._place(self.distances, case, extension if extension.lower() in WITH_FIELDS else ".ply")

    def picture_of(self, case: Case) -> Path | None:
        return self._place(self.picture, case, ".png")

    def check(self, pairing: Pairing) -> None:
        """Raises UsageError for an output of the wrong kind, or one that would replace an input or another output."""
        for path in self.reports:
            _expect("--report", path, REPORTS)
        for option, place, extensions in (
            ("--distances", self.distances, WITH_FIELDS),
            ("--picture", self.picture, (".png",)),
        ):
            if (
                place
                and self.folders
                and (place.is_file() or (place.suffix.lower() in extensions and not place.is_dir()))
            ):
                raise UsageError(f"{option} {place}: give a folder, since the results are one")
            if place and not self.folders and not place.is_dir():
                _expect(option, place, extensions)
        taken = {identity(path): "an input" for path in pairing.files}
        for path in self._paths(pairing):
            if (name := identity(path)) in taken:
                raise UsageError(f"{path}: will not overwrite {taken[name]}")
            taken[name] = "another output"

    def _paths(self, pairing: Pairing) -> Iterator[Path]:
        yield from dict.fromkeys(self.reports)
        for case in pairing.cases:
            yield from filter(None, (self.distances_of(case), self.picture_of(case)))

    def _place(self, place: Path | None, case: Case, extension: str) -> Path | None:
        return place / (case.name + extension) if place and (self.folders or place.is_dir()) else place


def _expect(option: str, path: Path, extensions: tuple[str, ...]) -> None:
    if path.suffix.lower() not in extensions:
        raise UsageError(f"{option} {path}: the name must end in one of {', '.join(extensions)}")
