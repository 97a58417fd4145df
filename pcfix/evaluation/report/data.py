"""Reports for programs and spreadsheets. They hold every metric unscaled."""

import csv
import io
import json
from dataclasses import asdict
from typing import Any

from pcfix import __version__
from pcfix.errors import FileError
from pcfix.evaluation.metrics import benchmark_names, inspection_names
from pcfix.evaluation.report.summary import Measured, Row, Summary
from pcfix.printable import printable

VERSION = 1


def json_report(summary: Summary) -> str:
    """Each file's metrics, their means, and what went wrong."""
    report = {"version": VERSION, "pcfix": __version__, "files": [_file(file) for file in summary.measured]}
    report |= _means(summary)
    if summary.tolerance:
        report["tolerance"] = summary.tolerance
    if methods := summary.methods():
        report["methods"] = {name: {"files": len(part.measured)} | _means(part) for name, part in methods.items()}
    report["failed"] = [_problem(error) for error in summary.failed]
    report["unmatched"] = [_problem(error) for error in summary.pairing.unmatched]
    report["unused"] = [str(path) for path in summary.pairing.unused]
    return json.dumps(report, indent=2) + "\n"


def csv_report(summary: Summary) -> str:
    """A row for each file, category and mean. New columns go last, for scripts that count them."""
    truths = "mesh" in summary.partners, "reference" in summary.partners

    def with_before(names: list[str]) -> list[str]:
        return names + [f"before_{name}" for name in names if "input" in summary.partners]

    columns = ["name", "kind", "category", "points", "skipped_rows", "unit", *with_before(benchmark_names(*truths))]
    columns += ["note", "version", *with_before(inspection_names(*truths, summary.tolerance is not None))]
    columns += ["overlap", "matrix"] * any(file.alignment for file in summary.measured)
    columns += ["method"] * bool(methods := summary.methods())
    lines = [_file_line(file) for file in summary.measured]
    for method, part in (methods or {"": summary}).items():
        lines += [_line(row) | {"method": method} for row in part.rows() if row.kind != "file"]
    for kind, errors in (("failed", summary.failed), ("unmatched", summary.pairing.unmatched)):
        lines += [{"name": str(error.path), "kind": kind, "note": error.cause} for error in errors]
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, extrasaction="ignore")
    writer.writeheader()
    writer.writerows({column: _cell(value) for column, value in line.items()} | {"version": VERSION} for line in lines)
    return text.getvalue()


def _file(file: Measured) -> dict[str, Any]:
    case = file.case
    entry: dict[str, Any] = {"name": case.name, "category": case.category} | (
        {"method": case.method} if case.method else {}
    )
    entry |= {"paths": {role: str(path) for role, path in case.paths.items()}, "points": file.points}
    entry |= {"skipped_rows": file.skipped_rows, "unit": file.unit, "warnings": file.warnings}
    if file.alignment:
        entry["alignment"] = asdict(file.alignment) | {"matrix": file.alignment.matrix.tolist()}
    return entry | _values(file.row)


def _means(summary: Summary) -> dict[str, Any]:
    means = {"mean": _values(summary.mean())}
    if categories := summary.categories():
        means["categories"] = {row.name: {"files": row.files} | _values(row) for row in categories}
        means["category_mean"] = _values(summary.category_mean())
    return means


def _line(row: Row) -> dict[str, Any]:
    before = {f"before_{name}": value for name, value in (row.before or {}).items()}
    return {"name": row.name, "kind": row.kind} | row.metrics | before


def _file_line(file: Measured) -> dict[str, Any]:
    line = _line(file.row) | {"category": file.case.category, "method": file.case.method, "points": file.points}
    if file.alignment:
        line |= {"overlap": file.alignment.overlap, "matrix": json.dumps(file.alignment.matrix.tolist())}
    return line | {"skipped_rows": file.skipped_rows["result"], "unit": file.unit, "note": "; ".join(file.warnings)}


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
