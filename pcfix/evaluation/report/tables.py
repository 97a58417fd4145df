"""The tables and sentences that the terminal and the HTML report share, as text."""

import math
from collections.abc import Callable
from typing import NamedTuple

from pcfix.evaluation.alignment import Alignment
from pcfix.evaluation.metrics import BENCHMARKS, DIRECTIONS, STATISTICS, Metrics
from pcfix.evaluation.report.summary import Row, Summary
from pcfix.printable import printable

WHOLE = 0.9  # the coverage below which a result counts as partial


class Line(NamedTuple):
    row: Row
    stage: str  # before, after, or empty where there is no input
    label: str
    cells: list[str]


class ReportTable(NamedTuple):
    header: list[str]  # of the cells
    lines: list[Line]


def accuracy_table(summary: Summary, rows: list[Row]) -> ReportTable:
    """For each of `rows`, how far the result is from the truth in the files' unit, and how much of it it covers."""
    columns: dict[str, tuple[str, Callable[[float | None], str]]] = {
        "within_tolerance": ("within", percent),
        "over_tolerance": ("over", percent),
        "under_tolerance": ("under", percent),
        **{f"{summary.direction}_{name}": (title, figure) for name, title in STATISTICS.items() if name != "median"},
        "signed_mean": ("signed mean", signed_figure),
        "coverage": ("coverage", percent),
    }
    shown = {name: column for name, column in columns.items() if name in rows[0].metrics}
    lines = _lines(rows, lambda metrics: [text(metrics[name]) for name, (_, text) in shown.items()])
    return ReportTable([title for title, _ in shown.values()], lines)


def benchmark_table(rows: list[Row]) -> ReportTable:
    """The literature's metrics at their customary scales."""
    exponents = {name: BENCHMARKS[name].exponent for name in BENCHMARKS if name in rows[0].metrics}
    header = [f"{name} x1e{exponent}" if exponent else name for name, exponent in exponents.items()]
    return ReportTable(
        header, _lines(rows, lambda metrics: [figure(metrics[name], 10**power) for name, power in exponents.items()])
    )


def distance_table(row: Row, start: str = "") -> ReportTable:
    """The distances of one file or mean, in each direction whose name has this `start`."""
    lines = [
        Line(row, stage, label, [figure(metrics[f"{direction}_{statistic}"]) for statistic in STATISTICS])
        for direction, label in DIRECTIONS.items()
        for stage, metrics in _stages(row)
        if f"{direction}_mean" in metrics and direction.startswith(start)
    ]
    return ReportTable(list(STATISTICS.values()), lines)


def subject_table(summary: Summary) -> ReportTable:
    """The RMS distance of each method's result for each subject."""
    methods = list(summary.methods())
    cells: dict[str, dict[str, str]] = {}
    for file in summary.measured:
        cells.setdefault(file.case.subject, {})[file.case.method] = figure(file.row.metrics[f"{summary.direction}_rms"])
    return ReportTable(
        methods,
        [
            Line(Row(name, "file", {}, None), "", printable(name), [own.get(method, "-") for method in methods])
            for name, own in cells.items()
        ],
    )


def verdict(row: Row, tolerance: float, unit: str) -> str:
    """The shares within, over and under the tolerance."""
    metrics, sides = row.metrics, ""
    if "over_tolerance" in metrics:
        sides = f": {percent(metrics['over_tolerance'])} over, {percent(metrics['under_tolerance'])} under"
    earlier = f" (before: {percent(row.before['within_tolerance'])})" if row.before else ""
    return f"{percent(metrics['within_tolerance'])} within {tolerance:g} {unit}{earlier}{sides}"


def signed_sentence(row: Row) -> str:
    """The signed statistics, for a row that was measured against a mesh."""
    mean, low, high = (signed_figure(row.metrics[f"signed_{name}"]) for name in ("mean", "min", "max"))
    return f"signed, positive outside: mean {mean}, std {figure(row.metrics['signed_std'])}, from {low} to {high}"


def alignment_sentence(alignment: Alignment, unit: str) -> str:
    """The motion and the overlap."""
    motion = f"aligned by a turn of {alignment.degrees:.3f} degrees and a shift of {figure(alignment.shift)} {unit}"
    return f"{motion}; overlap {percent(alignment.overlap)} within {alignment.reach:.3g}"


def matrix_lines(alignment: Alignment) -> list[str]:
    """The matrix with enough digits for survey coordinates, as CloudCompare's "Apply transformation" takes it."""
    return [" ".join(f"{value:15.12f}" for value in row[:3]) + f" {row[3]:.9f}" for row in alignment.matrix]


def coverage_sentence(summary: Summary, rows: list[Row]) -> str | None:
    """Says so if any file or method among `rows` covers only part of the truth."""
    shares = [row.metrics["coverage"] or 0 for row in rows if row.kind in ("file", "method")]
    partial = [share for share in shares if share < WHOLE]
    if not partial:
        return None
    covers = f"The result covers {partial[0]:.0%} of the {summary.truth}"
    if len(shares) > 1:
        covers = f"{len(partial)} of {len(shares)} cover part of the {summary.truth}, down to {min(partial):.0%}"
    return f"{covers}. Two-way figures count the rest as error."


def figure(value: float | None, scale: float = 1) -> str:
    """Four significant digits, without an exponent where that stays short."""
    if value is None:
        return "-"
    value *= scale
    if not 1e-6 <= abs(value) < 1e9:
        return f"{value:.4g}"
    return f"{value:.{max(0, 3 - math.floor(math.log10(float(f'{abs(value):.4g}'))))}f}"


def signed_figure(value: float | None) -> str:
    return "+" * bool(value and value > 0) + figure(value)


def percent(share: float | None) -> str:
    """To one decimal, but only all is 100% and only none is 0%."""
    if share is None:
        return "-"
    return ">99.9%" if 0.9995 <= share < 1 else "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def _lines(rows: list[Row], cells: Callable[[Metrics], list[str]]) -> list[Line]:
    return [
        Line(
            row, stage, printable(f"{row.name}/ ({row.files})" if row.kind == "category" else row.name), cells(metrics)
        )
        for row in rows
        for stage, metrics in _stages(row)
    ]


def _stages(row: Row) -> list[tuple[str, Metrics]]:
    return [("before", row.before), ("after", row.metrics)] if row.before else [("", row.metrics)]
