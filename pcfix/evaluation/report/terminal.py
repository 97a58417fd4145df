"""A run's findings as text: first how far the result is from the truth, and last the two-way scores."""

import sys

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from pcfix.evaluation.report import tables
from pcfix.evaluation.report.summary import Measured, Summary
from pcfix.evaluation.report.tables import ReportTable
from pcfix.printable import printable


def print_summary(summary: Summary) -> None:
    """Prints to standard output. At least one file must have been measured."""
    rows, methods = summary.rows(), summary.methods()
    single = len(summary.measured) == 1 and not methods
    if single:
        _print_file(summary, summary.measured[0])
    else:
        count = max((len(part.measured) for part in methods.values()), default=1)
        within = f"; tolerance {summary.tolerance:g}" if summary.tolerance else ""
        _say(f"{summary.quantity.capitalize()}, in {summary.unit}{f'; means over {count} files' * (count > 1)}{within}")
        _print_table("result" if methods else "name", tables.accuracy_table(summary, rows))
    _say("")
    if sentence := tables.coverage_sentence(summary, rows):
        _say(sentence + "\n")
    if not methods:
        corner = f"in {summary.unit}" if single else f"mean, in {summary.unit}"
        _print_table(corner, tables.distance_table(summary.mean(), "from_" if single else ""))
        _say("")
    _print_table("two-way scores", tables.benchmark_table(rows))


def _print_file(summary: Summary, file: Measured) -> None:
    if summary.tolerance:
        _say(tables.verdict(file.row, summary.tolerance, file.unit_name) + "\n")
    _print_table(f"in {file.unit_name}", tables.distance_table(file.row, "to_"))
    if summary.is_signed:
        _say(tables.signed_sentence(file.row))
    if file.alignment:
        _say(
            "\n".join(
                ["", tables.alignment_sentence(file.alignment, file.unit_name), *tables.matrix_lines(file.alignment)]
            )
        )


def _print_table(corner: str, table: ReportTable) -> None:
    staged = table.lines[0].stage != ""
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    for title in [corner, *[""] * staged]:
        grid.add_column(Text(_encodable(title)))
    for title in table.header:
        grid.add_column(title, justify="right")
    for line in table.lines:
        is_mean = line.row.kind in ("category", "mean", "category_mean") and line.label.startswith(line.row.name)
        style = "dim" if line.stage == "before" or line.row.kind == "input" else "bold" if is_mean else None
        label = Text("" if line.stage == "after" else _encodable(line.label))
        grid.add_row(label, *[line.stage] * staged, *line.cells, style=style)
    Console(width=1000, highlight=False).print(grid)  # a narrow terminal wraps lines, but never cuts a number


def _say(text: str) -> None:
    print("\n".join(map(_encodable, text.split("\n"))))


def _encodable(text: str) -> str:
    return printable(text).encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding)
