"""What a run over files found, and the means over its files and categories."""

from dataclasses import dataclass, field
from pathlib import Path

from pcfix.errors import FileError
from pcfix.evaluation.measure import Evaluation
from pcfix.evaluation.metrics import Metrics, mean_of
from pcfix.evaluation.pairing import Case, Pairing


@dataclass(frozen=True)
class Row:
    """A line of the tables: one file, or a mean."""

    name: str
    kind: str  # file, category, mean or category_mean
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

    @classmethod
    def of(cls, case: Case, found: Evaluation) -> "Measured":
        row = Row(case.name, "file", found.metrics, found.before.metrics if found.before else None)
        return cls(case, row, found.points, found.skipped_rows, found.unit, found.warnings)

    def notes(self) -> list[str]:
        skipped = ((role, count) for role, count in self.skipped_rows.items() if count)
        return [f"left out {count:,} of the {role}'s rows, for NaN or infinity" for role, count in skipped]


@dataclass
class Summary:
    places: dict[str, Path]  # the files or folders that were given, by role
    pairing: Pairing
    measured: list[Measured] = field(default_factory=list)
    failed: list[FileError] = field(default_factory=list)

    @property
    def direction(self) -> str:
        """The distance that colours and histograms show."""
        return "to_mesh" if "mesh" in self.places else "to_reference"

    @property
    def unit(self) -> str:
        units = {file.unit for file in self.measured}
        return "metres" if units == {"m"} else "each file's unit (degrees as metres)" if "m" in units else "file units"

    def mean(self) -> Row:
        return _mean("mean over files", "mean", [file.row for file in self.measured])

    def categories(self) -> list[Row]:
        groups: dict[str, list[Row]] = {}
        for file in self.measured:
            groups.setdefault(file.case.category, []).append(file.row)
        return [] if set(groups) <= {"."} else [_mean(name, "category", rows) for name, rows in groups.items()]

    def category_mean(self) -> Row:
        return _mean("mean over categories", "category_mean", self.categories())

    def rows(self) -> list[Row]:
        rows, categories = [file.row for file in self.measured], self.categories()
        if categories:
            return [*rows, *categories, self.mean(), self.category_mean()]
        return [*rows, self.mean()] if len(rows) > 1 else rows


def _mean(name: str, kind: str, rows: list[Row]) -> Row:
    before = mean_of([row.before for row in rows if row.before])
    return Row(name, kind, mean_of([row.metrics for row in rows]), before or None, sum(row.files for row in rows))
