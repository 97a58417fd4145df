"""pcfix info"""

import json
import sys
import textwrap
from typing import Annotated, Any

import typer

from pcfix.cli import options
from pcfix.cli.console import complain
from pcfix.errors import PcfixError
from pcfix.printable import printable

JSON_VERSION = 1


def info(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Clouds or meshes; - is standard input.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print one line of JSON for each file.")] = False,
    format: Annotated[str | None, typer.Option(metavar="EXT", help="Read as this format, whatever the name.")] = None,
    columns: options.Columns = None,
) -> None:
    """Say what a file holds: points, bounds, spacing, fields and coordinate system.

    pcfix info scan.laz

    pcfix info --json scans/*.ply
    """
    from pcfix.formats import read

    failed = False
    for path in files:
        try:
            cloud = read(path, format, columns)
        except PcfixError as error:
            complain(str(error))
            failed = True
            continue
        from pcfix.formats.summary import summary  # after reading, so that a bad file is refused at once

        facts = summary(cloud)
        print(json.dumps({"format_version": JSON_VERSION, "file": path, **facts}) if as_json else table(path, facts))
    if failed:
        raise typer.Exit(1)


def table(path: str, facts: dict[str, Any]) -> str:
    grid, in_degrees = facts["grid"], facts["in_degrees"]
    rows = {
        "format": facts["format"],
        "points": f"{facts['points']:,}" + (f", organised as {grid['width']} x {grid['height']}" if grid else ""),
        "NaN": f"{facts['nan_points']:,}",
        "unmeasured": f"{facts['unmeasured_points']:,} with NaN, repeated zeros or a no-data height"
        if facts["unmeasured_points"] > facts["nan_points"]
        else None,
        "duplicates": f"{facts['duplicate_points']:,}",
        "faces": f"{facts['faces']:,}" if facts["faces"] else None,
        **{end: facts[end] and " ".join(f"{value:.12g}" for value in facts[end]) for end in ("min", "max")},
        "size": facts["min"] and " x ".join(f"{b - a:.5g}" for a, b in zip(facts["min"], facts["max"], strict=True)),
        "spacing": facts["spacing"] and f"{facts['spacing']:.3g}" + " m" * in_degrees,
        "CRS": (facts["crs"] or "none") + ", in degrees" * in_degrees,
        "fields": ", ".join(f"{name}:{kind}" for name, kind in facts["fields"].items()) or "none",
    }
    lines = [path]
    for label, value in rows.items():
        lines += textwrap.wrap(value or "", 120, initial_indent=f"  {label:<12}", subsequent_indent=" " * 14)
    # Names come from the file, and must neither steer the terminal nor fail in its encoding.
    text = "\n".join(map(printable, lines))
    return text.encode(sys.stdout.encoding, "replace").decode(sys.stdout.encoding)
