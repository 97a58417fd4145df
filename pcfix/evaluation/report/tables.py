"""The tables that the terminal and the HTML report share, as text."""

import math
from typing import NamedTuple

from pcfix.evaluation.metrics import BENCHMARKS, DIRECTIONS, STATISTICS, Metrics
from pcfix.evaluation.report.summary import Row, Summary
from pcfix.printable import printable


class Line(NamedTuple):
    row: Row
    stage: str  # before, after, or empty where there is no input
    label: str
    cells: list[str]


class Table(NamedTuple):
    header: list[str]  # of the cells
    lines: list[Line]


def benchmark_table(summary: Summary) -> Table:
    """The literature's metrics at their customary scales, for each file, category and mean."""
    rows = summary.rows()
    exponents = {name: BENCHMARKS[name].exponent for name in BENCHMARKS if name in rows[0].metrics}
    header = [f"{name} x1e{exponent}" if exponent else name for name, exponent in exponents.items()]
    distances = [f"{summary.direction}_rms"] if len(rows) > 1 else []
    lines = []
    for row in rows:
        label = f"{row.name}/ ({row.files})" if row.kind == "category" else row.name
        for stage, metrics in _stages(row):
            cells = [figure(metrics[name], 10**exponent) for name, exponent in exponents.items()]
            lines.append(Line(row, stage, printable(label), cells + [figure(metrics[name]) for name in distances]))
    return Table(header + distances, lines)


def distance_table(row: Row) -> Table:
    """The distances of one file or mean, each direction apart."""
    lines = [
        Line(row, stage, label, [figure(metrics[f"{direction}_{statistic}"]) for statistic in STATISTICS])
        for direction, label in DIRECTIONS.items()
        for stage, metrics in _stages(row)
        if f"{direction}_mean" in metrics
    ]
    return Table(list(STATISTICS.values()), lines)


def figure(value: float | None, scale: float = 1) -> str:
    """Four significant digits, without an exponent where that stays short."""
    if value is None:
        return "-"
    value *= scale
    if not 1e-6 <= value < 1e9:
        return f"{value:.4g}"
    return f"{value:.{max(0, 3 - math.floor(math.log10(float(f'{value:.4g}'))))}f}"


def _stages(row: Row) -> list[tuple[str, Metrics]]:
    return [("before", row.before), ("after", row.metrics)] if row.before else [("", row.metrics)]
