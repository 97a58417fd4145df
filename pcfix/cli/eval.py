"""pcfix eval"""

from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from pcfix.cli.console import progress_bar, say, show_log
from pcfix.cli.help import Command
from pcfix.cli.options import Columns
from pcfix.errors import UsageError


class AlignMode(StrEnum):
    GLOBAL, FINE = "global", "fine"


class EvalCommand(Command):
    """Lets --align stand with or without its mode, which Typer has no way to declare."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        bare = [i for i in range(end) if args[i] == "--align" and not set(args[i + 1 : i + 2]) & set(AlignMode)]
        return super().parse_args(ctx, ["--align=global" if i in bare else word for i, word in enumerate(args)])


class Axis(StrEnum):
    X, Y, Z, MINUS_X, MINUS_Y, MINUS_Z = "x", "y", "z", "-x", "-y", "-z"


Up = Annotated[Axis, typer.Option(help="The axis that is drawn upwards.")]
OUTPUTS, LIMITS = "Outputs", "Folders and scripts"


def evaluate(
    results: Annotated[
        list[Path], typer.Argument(metavar="RESULT...", help="Clouds, meshes or folders of them. Several are compared.")
    ],
    mesh: Annotated[Path | None, typer.Option(help="The true surface: a mesh, or a folder of them.")] = None,
    reference: Annotated[Path | None, typer.Option(help="The true points: a cloud, or a folder of them.")] = None,
    before: Annotated[
        Path | None, typer.Option("--input", help="What RESULT was made from, for before and after.")
    ] = None,
    tolerance: Annotated[
        float | None,
        typer.Option(
            metavar="DISTANCE", help="Report the share of points within this, over and under. In the files' unit."
        ),
    ] = None,
    align: Annotated[
        AlignMode | None,
        typer.Option(
            metavar="[fine]", help="Move RESULT rigidly onto the truth first, from any pose. With 'fine', only refine."
        ),
    ] = None,
    unit: Annotated[str | None, typer.Option(metavar="NAME", help="The files' unit, such as mm, as a label.")] = None,
    columns: Columns = None,
    samples: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=100_000_000,
            metavar="N",
            help="Points that stand for a mesh. Default: as many as RESULT has, at least 10,000.",
        ),
    ] = None,
    report: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Write a .json, .csv or .html report. Repeatable.", rich_help_panel=OUTPUTS),
    ] = None,
    distances: Annotated[
        Path | None,
        typer.Option(
            help="Write RESULT with 'distance' and 'deviation' fields, for CloudCompare.", rich_help_panel=OUTPUTS
        ),
    ] = None,
    picture: Annotated[
        Path | None,
        typer.Option(help="Draw a PNG coloured by deviation. Needs no display.", rich_help_panel=OUTPUTS),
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
        typer.Option(
            metavar="METRIC=VALUE", help="The same for too low a value: within_tolerance=0.95.", rich_help_panel=LIMITS
        ),
    ] = None,
    quiet: Annotated[
        bool, typer.Option("--quiet", "-q", help="Print only warnings and errors.", rich_help_panel=LIMITS)
    ] = False,
) -> None:
    """Measure clouds against a mesh or a reference cloud.

    pcfix eval clean.ply --mesh part.stl --input scan.ply --report report.html

    pcfix eval scan.ply --mesh part.stl --align --tolerance 0.1 --unit mm

    pcfix eval results/ --reference truth/ --report scores.csv

    pcfix eval clean.laz --mesh design.ply --fail-above to_mesh_p95=0.005

    Folders are matched by relative name, whatever the extension. Their sub-folders are categories.
    """
    partners = {role: path for role, path in (("mesh", mesh), ("reference", reference), ("input", before)) if path}
    if not (mesh or reference):
        raise UsageError("give --mesh, --reference or both to measure against")

    from pcfix.evaluation.limits import Limit
    from pcfix.evaluation.measure import Truth, check_tolerance
    from pcfix.evaluation.metrics import metric_names
    from pcfix.evaluation.outputs import Outputs
    from pcfix.evaluation.pairing import pair
    from pcfix.evaluation.report.summary import Summary
    from pcfix.evaluation.report.terminal import print_summary
    from pcfix.evaluation.run import Run
    from pcfix.printable import printable

    def tell(level: str, message: str) -> None:
        if not (quiet and level == "note"):
            say(f"{level}: {printable(message)}")

    show_log(quiet)
    check_tolerance(tolerance)
    available = metric_names(mesh is not None, reference is not None, tolerance is not None)
    sides = {"above": fail_above or [], "below": fail_below or []}
    limits = [Limit.parse(side, text, available) for side, texts in sides.items() for text in texts]
    pairing = pair(results, partners)
    groups, folders = pairing.groups(), results[0].is_dir()
    several_pictures = folders or len(groups) + len(pairing.unmatched) > 1
    outputs = Outputs(tuple(report or ()), distances, picture, up, folders or len(results) > 1, several_pictures)
    outputs.check(pairing)
    for path in pairing.ignored:
        tell("note", f"{path}: ignored, as it is not a point cloud")
    for path in pairing.unused:
        tell("warning", f"{path}: unmatched: no result of this name")
    for error in pairing.unmatched:
        tell("error", str(error))

    summary = Summary(results, partners, pairing, tolerance)
    make_truth = partial(
        Truth, samples=samples, tolerance=tolerance, unit=unit, align="fine" if align == "fine" else bool(align)
    )
    run = Run(summary, outputs, make_truth, columns, tell)
    with progress_bar("measuring", quiet or len(groups) < 2) as advance:
        for group in groups:
            run.measure(group)
            advance(1 / len(groups))
    if warning := summary.unequal_methods():
        tell("warning", warning)
    run.write_reports()
    if summary.measured and not quiet:
        print_summary(summary)
    breaches = [
        f"{file.case.paths['result']}: {breach}"
        for file in summary.measured
        for limit in limits
        if (breach := limit.breach(file.row.metrics))
    ]
    for breach in breaches:
        tell("error", breach)
    if breaches or pairing.unmatched or summary.failed:
        raise typer.Exit(1)
