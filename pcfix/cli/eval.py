"""pcfix eval"""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pcfix.cli.console import progress_bar, say, show_log
from pcfix.errors import UsageError

if TYPE_CHECKING:
    from pcfix.evaluation.report.summary import Summary
    from pcfix.evaluation.report.tables import Table


class Axis(StrEnum):
    X, Y, Z, MINUS_X, MINUS_Y, MINUS_Z = "x", "y", "z", "-x", "-y", "-z"


Up = Annotated[Axis, typer.Option(help="The axis that is drawn upwards.")]
OUTPUTS, LIMITS = "Outputs", "For scripts"


def evaluate(
    result: Annotated[Path, typer.Argument(metavar="RESULT", help="The cloud to measure, or a folder of them.")],
    mesh: Annotated[Path | None, typer.Option(help="The true surface: a mesh, or a folder of them.")] = None,
    reference: Annotated[Path | None, typer.Option(help="The true points: a cloud, or a folder of them.")] = None,
    before: Annotated[
        Path | None, typer.Option("--input", help="What RESULT was made from, for before and after.")
    ] = None,
    samples: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=100_000_000,
            metavar="N",
            help="Points that stand for the mesh. Default: as many as RESULT has, at least 10,000.",
        ),
    ] = None,
    report: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Write a .json, .csv or .html report. Repeatable.", rich_help_panel=OUTPUTS),
    ] = None,
    distances: Annotated[
        Path | None,
        typer.Option(help="Write RESULT with a 'distance' field, for CloudCompare.", rich_help_panel=OUTPUTS),
    ] = None,
    picture: Annotated[
        Path | None,
        typer.Option(help="Draw a PNG coloured by distance. Needs no display.", rich_help_panel=OUTPUTS),
    ] = None,
    up: Up = Axis.Z,
    fail_above: Annotated[
        list[str] | None,
        typer.Option(
            metavar="METRIC=VALUE",
            help="Exit 1 if any file's metric is above VALUE, which is unscaled: cd=2e-4. Repeatable.",
            rich_help_panel=LIMITS,
        ),
    ] = None,
    fail_below: Annotated[
        list[str] | None,
        typer.Option(metavar="METRIC=VALUE", help="The same for too low a value: fscore=0.9.", rich_help_panel=LIMITS),
    ] = None,
    quiet: Annotated[
        bool, typer.Option("--quiet", "-q", help="Print only warnings and errors.", rich_help_panel=LIMITS)
    ] = False,
) -> None:
    """Measure clouds against a mesh or a reference cloud.

    pcfix eval clean.ply --mesh part.stl --input scan.ply --report report.html

    pcfix eval results/ --reference truth/ --report scores.csv

    pcfix eval clean.laz --mesh design.ply --fail-above to_mesh_p95=0.005

    Folders are matched by relative name, whatever the extension. Their sub-folders are categories.
    """
    partners = {role: path for role, path in (("mesh", mesh), ("reference", reference), ("input", before)) if path}
    if not (mesh or reference):
        raise UsageError("give --mesh, --reference or both to measure against")

    from pcfix.evaluation.limits import Limit
    from pcfix.evaluation.metrics import metric_names
    from pcfix.evaluation.outputs import Outputs
    from pcfix.evaluation.pairing import pair
    from pcfix.evaluation.run import Run
    from pcfix.printable import printable

    def tell(level: str, message: str) -> None:
        if not (quiet and level == "note"):
            say(f"{level}: {printable(message)}")

    show_log(quiet)
    available = metric_names(mesh is not None, reference is not None)
    sides = {"above": fail_above or [], "below": fail_below or []}
    limits = [Limit.parse(side, text, available) for side, texts in sides.items() for text in texts]
    pairing = pair(result, partners)
    outputs = Outputs(tuple(report or ()), distances, picture, up, folders=result.is_dir())
    outputs.check(pairing)
    for path in pairing.ignored:
        tell("note", f"{path}: ignored, as it is not a point cloud")
    for path in pairing.unused:
        tell("warning", f"{path}: unmatched: no result of this name")
    for error in pairing.unmatched:
        tell("error", str(error))

    run = Run({"result": result} | partners, pairing, outputs, samples, tell)
    with progress_bar("measuring", quiet or len(pairing.cases) < 2) as advance:
        for case in pairing.cases:
            run.measure(case)
            advance(1 / len(pairing.cases))
    run.write_reports()
    if run.summary.measured and not quiet:
        print_summary(run.summary)
    breaches = [
        f"{file.case.paths['result']}: {breach}"
        for file in run.summary.measured
        for limit in limits
        if (breach := limit.breach(file.row.metrics))
    ]
    for breach in breaches:
        tell("error", breach)
    if breaches or pairing.unmatched or run.summary.failed:
        raise typer.Exit(1)


def print_summary(summary: "Summary") -> None:
    from pcfix.evaluation.report.tables import benchmark_table, distance_table

    print_table("name", benchmark_table(summary))
    print()
    several = len(summary.measured) > 1
    print_table(f"{'mean, ' * several}in {summary.unit}", distance_table(summary.mean()))


def print_table(corner: str, table: "Table") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table as RichTable
    from rich.text import Text

    staged = table.lines[0].stage != ""
    grid = RichTable(corner, *[""] * staged, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    for title in table.header:
        grid.add_column(title, justify="right")
    for line in table.lines:
        label = line.label.encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding)
        style = "dim" if line.stage == "before" else "bold" if line.row.kind != "file" and corner == "name" else None
        grid.add_row(Text("" if line.stage == "after" else label), *[line.stage] * staged, *line.cells, style=style)
    Console(width=1000, highlight=False).print(grid)  # a narrow terminal wraps lines, but never cuts a number
