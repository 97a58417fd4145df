"""The HTML report: one page that needs no network. All that comes from a user passes through `_text`."""

import html
import json
from collections.abc import Sequence
from importlib.resources import files
from string import Template

from pcfix import __version__
from pcfix.evaluation.metrics import BENCHMARKS, DIRECTIONS
from pcfix.evaluation.report.data import VERSION
from pcfix.evaluation.report.histogram import histogram_svg, ramp_svg
from pcfix.evaluation.report.previews import MOST_VIEWS, Previews
from pcfix.evaluation.report.summary import Measured, Summary
from pcfix.evaluation.report.tables import Table, benchmark_table, distance_table, figure
from pcfix.evaluation.view.scene import BACKGROUND, RAMP, UPRIGHT
from pcfix.printable import printable

HEADLINES = {"mean": "Mean", "rms": "RMS", "p95": "95% within", "hausdorff": "Largest (Hausdorff)"}


def html_report(summary: Summary, previews: Previews, up: str) -> str:
    measured = [file for file in summary.measured if file.case.name in previews.histograms]
    data = {
        "ramp": RAMP.tolist(),
        "background": BACKGROUND,
        "upright": UPRIGHT,
        "up": up,
        "files": [
            {"limit": previews.histograms[file.case.name].limit, "view": previews.views.get(file.case.name)}
            | {"unit": file.unit or "file units"}
            for file in measured
        ],
    }
    assets = files("pcfix.evaluation.report") / "assets"
    result = summary.places["result"]
    return Template((assets / "page.html").read_text("utf-8")).substitute(
        style=(assets / "page.css").read_text("utf-8"),
        script=(assets / "page.js").read_text("utf-8"),
        data=json.dumps(data),  # numbers and our own words only
        ramp=ramp_svg(RAMP),
        format_version=VERSION,
        version=__version__,
        title=_text(result.name or result),
        places="".join(f"<dt>{role}</dt><dd>{_text(path)}</dd>" for role, path in summary.places.items()),
        problems=_problems(summary),
        hide_details="" if measured else "hidden",
        hide_chooser="" if len(measured) > 1 else "hidden",
        choices="".join(f"<option>{_text(file.case.name)}</option>" for file in measured),
        headlines="".join(f'<div class="per-file">{_headlines(file, summary.direction)}</div>' for file in measured),
        details="".join(f'<div class="per-file">{_details(file, previews)}</div>' for file in measured),
        direction=DIRECTIONS[summary.direction],
        most_views=MOST_VIEWS,
        mean=_mean(summary),
        benchmarks=_table(benchmark_table(summary), "name", measured) if measured else "",
        definitions="".join(f"<dt>{name}</dt><dd>{metric.meaning}</dd>" for name, metric in BENCHMARKS.items()),
    )


def _text(value: object) -> str:
    return html.escape(printable(value))


def _problems(summary: Summary) -> str:
    groups: dict[str, Sequence[object]] = {
        "Errors": [*summary.failed, *summary.pairing.unmatched],
        "Check these": [f"{file.case.name}: {warning}" for file in summary.measured for warning in file.warnings],
        "Without a result": summary.pairing.unused,
    }
    return "".join(
        f'<details class="problem" {"open" * (len(lines) <= 8)}><summary>{title} ({len(lines)})</summary>'
        f"<ul>{''.join(f'<li>{_text(line)}</li>' for line in lines)}</ul></details>"
        for title, lines in groups.items()
        if lines
    )


def _headlines(file: Measured, direction: str) -> str:
    cards = ""
    for statistic, label in HEADLINES.items():
        name = f"{direction}_{statistic}"
        value, earlier, change = file.row.metrics[name], (file.row.before or {}).get(name), ""
        if earlier is not None and value is not None:
            change = f"was {figure(earlier)}"
            if earlier and (percent := round((value / earlier - 1) * 100)):
                change += f' <em class="{"better" if percent < 0 else "worse"}">{percent:+,}%</em>'
        cards += f'<div class="card"><span>{label}</span><b>{figure(value)}</b><small>{change}</small></div>'
    facts = [f"{file.points:,} points", f"distance from {DIRECTIONS[direction]}, in {_unit(file)}", *file.notes()]
    return f'<p class="facts">{_text(" · ".join(facts))}</p><div class="cards">{cards}</div>'


def _details(file: Measured, previews: Previews) -> str:
    chart, table = histogram_svg(previews.histograms[file.case.name], _unit(file)), distance_table(file.row)
    return (
        f'<div class="pair"><section><h2>Error histogram</h2>{chart}</section>'
        f"<section><h2>Distances, in {_unit(file)}</h2>{_table(table, 'direction', [])}</section></div>"
    )


def _mean(summary: Summary) -> str:
    if len(summary.measured) < 2:
        return ""
    title = f"Distances, mean over {len(summary.measured)} files, in {summary.unit}"
    return f"<section><h2>{title}</h2>{_table(distance_table(summary.mean()), 'direction', [])}</section>"


def _unit(file: Measured) -> str:
    return "metres" if file.unit else "file units"


def _table(table: Table, corner: str, selectable: list[Measured]) -> str:
    numbers = {file.case.name: number for number, file in enumerate(selectable) if len(selectable) > 1}
    body = ""
    for line in table.lines:
        number = numbers.get(line.row.name) if line.row.kind == "file" else None
        link = "" if number is None else f' data-file="{number}"'
        label = "" if line.stage == "after" else _text(line.label)
        cells = "".join(f"<td>{cell}</td>" for cell in line.cells)
        kind = line.row.kind if selectable else ""
        body += f'<tr class="{kind} {line.stage}"{link}><th>{label}</th><td class="stage">{line.stage}</td>{cells}</tr>'
    header = "".join(f"<td>{title.replace(' x1e', ' &times;1e')}</td>" for title in table.header)
    return f'<div class="scroll"><table><thead><tr><th>{corner}</th><td></td>{header}</tr></thead>{body}</table></div>'
