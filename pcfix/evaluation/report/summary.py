"""What a run over files found, and the means over its files, categories and methods."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from pcfix.errors import FileError
from pcfix.evaluation.alignment import Alignment
from pcfix.evaluation.measure import Evaluation
from pcfix.evaluation.metrics import Metrics, mean_of
from pcfix.evaluation.pairing import Case, Pairing


@dataclass(frozen=True)
class Row:
    """A line of the tables: one file, or a mean."""

    name: str
    kind: str  # file, category, mean, category_mean, method or input
    metrics: Metrics
    before: Metrics | None
    files: int = 1


@dataclass(frozen=True)
class Measured:
    """An Evaluation without its distances, which a folder has too many of to keep."""

    case: Case
    row: Row
    points: int
    skipped_rows: dict[str, int]
    unit: str | None
    warnings: tuple[str, ...]
    alignment: Alignment | None

    @classmethod
    def of(cls, case: Case, found: Evaluation) -> "Measured":
        row = Row(case.name, "file", found.metrics, found.before.metrics if found.before else None)
        return cls(case, row, found.points, found.skipped_rows, found.unit, found.warnings, found.alignment)

    @property
    def unit_name(self) -> str:
        return self.unit or "file units"

    def notes(self) -> list[str]:
        """Lines for the user about the rows that were left out."""
        skipped = ((role, count) for role, count in self.skipped_rows.items() if count)
        return [f"left out {count:,} of the {role}'s rows, which are no measurements" for role, count in skipped]


@dataclass
class Summary:
    results: list[Path]  # the files or folders that were given
    partners: dict[str, Path]  # by role: mesh, reference and input
    pairing: Pairing
    tolerance: float | None = None
    measured: list[Measured] = field(default_factory=list)
    failed: list[FileError] = field(default_factory=list)

    @property
    def is_signed(self) -> bool:
        return "mesh" in self.partners

    @property
    def truth(self) -> str:
        """The role that the headline, the tolerance and the colours go by."""
        return "mesh" if self.is_signed else "reference"

    @property
    def direction(self) -> str:
        """The headline's distances, as the start of their metrics' names."""
        return "to_mesh" if self.is_signed else "to_surface"

    @property
    def quantity(self) -> str:
        """What colours and histograms show."""
        return "deviation from the mesh" if self.is_signed else "distance to the reference's surface"

    @property
    def unit(self) -> str:
        units = {file.unit_name for file in self.measured}
        return units.pop() if len(units) == 1 else "each file's unit (degrees as metres)"

    def mean(self) -> Row:
        return _mean("mean over files", "mean", [file.row for file in self.measured])

    def categories(self) -> list[Row]:
        """The mean of each sub-folder, or nothing if there are none."""
        groups: dict[str, list[Row]] = {}
        for file in self.measured:
            groups.setdefault(file.case.category, []).append(file.row)
        return [] if set(groups) <= {"."} else [_mean(name, "category", rows) for name, rows in groups.items()]

    def category_mean(self) -> Row:
        return _mean("mean over categories", "category_mean", self.categories())

    def methods(self) -> dict[str, "Summary"]:
        """Each compared method's part, cut down to the subjects that all have, so that their means are comparable."""
        files: dict[str, list[Measured]] = {case.method: [] for case in self.pairing.cases if case.method}
        for file in self.measured if files else ():
            files[file.case.method].append(file)
        subjects = [{file.case.subject for file in own} for own in files.values() if own]
        shared = set.intersection(*subjects) if subjects else set()
        return {
            method: replace(
                self, pairing=Pairing(), measured=[file for file in own if not shared or file.case.subject in shared]
            )
            for method, own in files.items()
            if own
        }

    def rows(self) -> list[Row]:
        """The methods, after their common input; or else the files, and then their means."""
        if methods := self.methods():
            means = [replace(part.mean(), name=method, kind="method") for method, part in methods.items()]
            inputs = [Row("input", "input", means[0].before, None)] if means[0].before else []
            return inputs + [replace(row, before=None) for row in means]
        rows, categories = [file.row for file in self.measured], self.categories()
        if categories:
            return [*rows, *categories, self.mean(), self.category_mean()]
        return [*rows, self.mean()] if len(rows) > 1 else rows

    def unequal_methods(self) -> str | None:
        """A warning if the methods do not all have results of the same names."""
        parts = self.methods().values()
        subjects = [{file.case.subject for file in part.measured} for part in parts]
        if any(own != subjects[0] for own in subjects):
            return "no name is in all the results, so their means are of different files"
        if parts and (left := len(self.measured) - sum(len(part.measured) for part in parts)):
            return f"the means cover the {len(subjects[0])} names that all results have, and leave out {left} files"
        return None


def _mean(name: str, kind: str, rows: list[Row]) -> Row:
    before = mean_of([row.before for row in rows if row.before])
    return Row(name, kind, mean_of([row.metrics for row in rows]), before or None, sum(row.files for row in rows))
