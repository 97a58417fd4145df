"""Reports for programs and spreadsheets. They hold every metric unscaled."""

import csv
import io
import json
from typing import Any

from pcfix import __version__
from pcfix.errors import FileError
from pcfix.evaluation.metrics import metric_names
from pcfix.evaluation.report.summary import Row, Summary
from pcfix.printable import printable

VERSION = 1


def json_report(summary: Summary) -> str:
    files = [
        {
            "name": file.case.name,
            "category": file.case.category,
            "paths": {role: str(path) for role, path in file.case.paths.items()},
            "points": file.points,
            "skipped_rows": file.skipped_rows,
            "unit": file.unit,
            "warnings": file.warnings,
        }
        | _values(file.row)
        for file in summary.measured
    ]
    report = {"version": VERSION, "pcfix": __version__, "files": files, "mean": _values(summary.mean())}
    if categories := summary.categories():
        report["categories"] = {row.name: {"files": row.files} | _values(row) for row in categories}
        report["category_mean"] = _values(summary.category_mean())
    report["failed"] = [_problem(error) for error in summary.failed]
    report["unmatched"] = [_problem(error) for error in summary.pairing.unmatched]
    report["unused"] = [str(path) for path in summary.pairing.unused]
    return json.dumps(report, indent=2) + "\n"


def csv_report(summary: Summary) -> str:
    names = metric_names("mesh" in summary.places, "reference" in summary.places)
    earlier = [f"before_{name}" for name in names if "input" in summary.places]
    text = io.StringIO()
    columns = ["name", "kind", "category", "points", "skipped_rows", "unit", *names, *earlier, "note", "version"]
    writer = csv.DictWriter(text, columns)
    writer.writeheader()
    lines: list[dict[str, Any]] = []
    for row in summary.rows():
        before = {f"before_{name}": value for name, value in (row.before or {}).items()}
        lines.append({"name": row.name, "kind": row.kind} | row.metrics | before)
    for line, file in zip(lines, summary.measured, strict=False):  # the files come first
        line |= {"category": file.case.category, "points": file.points, "skipped_rows": file.skipped_rows["result"]}
        line |= {"unit": file.unit, "note": "; ".join(file.warnings)}
    for kind, errors in (("failed", summary.failed), ("unmatched", summary.pairing.unmatched)):
        lines += [{"name": str(error.path), "kind": kind, "note": error.cause} for error in errors]
    writer.writerows({column: _cell(value) for column, value in line.items()} | {"version": VERSION} for line in lines)
    return text.getvalue()


def _values(row: Row) -> dict[str, Any]:
    return {**row.metrics, "before": row.before} if row.before else row.metrics


def _problem(error: FileError) -> dict[str, str]:
    return {"path": str(error.path), "error": error.cause}


def _cell(value: object) -> object:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text
