"""The HTML report: one page that needs no network. All that comes from a user passes through `_text` or `_json`."""

import html
import json
import os
from collections.abc import Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from string import Template

from pcfix import __version__
from pcfix.errors import FileError
from pcfix.evaluation.metrics import BENCHMARKS
from pcfix.evaluation.pairing import short_names
from pcfix.evaluation.report import tables
from pcfix.evaluation.report.data import VERSION
from pcfix.evaluation.report.histogram import histogram_html
from pcfix.evaluation.report.previews import MOST_VIEWS, Preview, Previews
from pcfix.evaluation.report.summary import Measured, Summary
from pcfix.evaluation.report.tables import ReportTable, figure, signed_figure
from pcfix.evaluation.view.colours import BACKGROUND
from pcfix.evaluation.view.scene import UPRIGHT
from pcfix.printable import printable

HEADLINES = {"mean": "Mean", "rms": "RMS", "p95": "95% within", "hausdorff": "Largest (Hausdorff)"}


def html_report(summary: Summary, previews: Previews, up: str) -> str:
    """The whole page. It names files, but not the folders that they were found in. `up` is the axis drawn upwards."""
    items = previews.items
    views = [
        {"view": item.view, "unit": item.files[0].unit_name, "ticks": item.scale.ticks()}
        | {"palette": item.scale.palette().tobytes().hex()}
        for item in items
    ]
    names = _names(summary)
    results = ", ".join(names[path] for path in summary.results[:8]) + ", …" * (len(summary.results) > 8)
    places = {"result": results} | {role: names[path] for role, path in summary.partners.items()}
    links = {item.name: number for number, item in enumerate(items) if len(items) > 1}
    assets = files("pcfix.evaluation.report") / "assets"
    return Template((assets / "page.html").read_text("utf-8")).substitute(
        style=(assets / "page.css").read_text("utf-8"),
        script=(assets / "page.js").read_text("utf-8"),
        data=_json({"background": BACKGROUND, "upright": UPRIGHT, "up": up, "files": views}),
        format_version=VERSION,
        version=__version__,
        kind="Inspection report" if summary.tolerance else "Accuracy report",
        title=_text(results),
        places="".join(f"<dt>{role}</dt><dd>{_text(name)}</dd>" for role, name in places.items()),
        problems=_problems(summary, names),
        hide_details="" if items else "hidden",
        overview=_overview(summary, links) if len(items) > 1 else "",
        hide_chooser="" if len(items) > 1 else "hidden",
        choices="".join(f"<option>{_text(item.name)}</option>" for item in items),
        headlines="".join(f'<div class="per-file">{_headline(summary, item)}</div>' for item in items),
        details="".join(f'<div class="per-file">{_details(summary, item)}</div>' for item in items),
        quantity=_text(summary.quantity),
        band=f"; green is within {summary.tolerance:g}" if summary.tolerance else "",
        most_views=MOST_VIEWS,
        two_way=_two_way(summary, links) if items else "",
        definitions="".join(f"<dt>{name}</dt><dd>{metric.meaning}</dd>" for name, metric in BENCHMARKS.items()),
    )


def _text(value: object) -> str:
    return html.escape(printable(value))


def _json(data: object) -> str:
    return json.dumps(data).replace("<", "\\u003c").replace(">", "\\u003e")  # or a name could end the script


def _names(summary: Summary) -> dict[Path, str]:
    """Each given file or folder by its own name, after its parent's where results would be confused without that."""
    names = {path: Path(os.path.abspath(path)).name for path in summary.partners.values()}  # noqa: PTH100
    for path, name in zip(summary.results, short_names(summary.results), strict=True):
        names[path] = name if path.is_dir() or name.endswith(path.name) else name + path.suffix
    return names


def _problems(summary: Summary, names: dict[Path, str]) -> str:
    warnings = [f"{file.case.label}: {warning}" for file in summary.measured for warning in file.warnings]
    errors = [_short_error(error, names) for error in (*summary.failed, *summary.pairing.unmatched)]
    groups: dict[str, Sequence[object]] = {
        "Errors": errors,
        "Check these": [*warnings, *filter(None, [summary.unequal_methods()])],
        "Without a result": [_short_path(path, names) for path in summary.pairing.unused],
    }
    return "".join(
        f'<details class="problem" {"open" * (len(lines) <= 8)}><summary>{title} ({len(lines)})</summary>'
        f"<ul>{''.join(f'<li>{_text(line)}</li>' for line in lines)}</ul></details>"
        for title, lines in groups.items()
        if lines
    )


def _short_error(error: FileError, names: dict[Path, str]) -> str:
    cause = error.cause
    for place in sorted(names, key=lambda place: -len(str(place))):
        if len(place.parts) > 1:
            cause = cause.replace(str(place), names[place])
    return f"{_short_path(Path(error.path), names)}: {cause}"


def _short_path(path: Path, names: dict[Path, str]) -> str:
    inside = [
        Path(name, path.relative_to(place)).as_posix() for place, name in names.items() if path.is_relative_to(place)
    ]
    return min(inside, key=len, default=path.name)


def _overview(summary: Summary, links: dict[str, int]) -> str:
    """All files, or all methods, in one table."""
    methods = summary.methods()
    within = f"; tolerance {summary.tolerance:g}" if summary.tolerance else ""
    means = f"; means over {max(len(part.measured) for part in methods.values())} files" if methods else ""
    table = _table(tables.accuracy_table(summary, summary.rows()), "result" if methods else "name", links)
    parts = _section(f"{summary.quantity.capitalize()}, in {summary.unit}{means}{within}", table)
    if methods:
        parts += _section(f"RMS of each file, in {summary.unit}", _table(tables.subject_table(summary), "name", links))
    return parts


def _headline(summary: Summary, preview: Preview) -> str:
    file = preview.files[0]
    if file.case.method:
        table = tables.accuracy_table(summary, replace(summary, measured=preview.files).rows())
        within = f"; tolerance {summary.tolerance:g}" if summary.tolerance else ""
        return _section(f"{summary.quantity.capitalize()}, in {file.unit_name}{within}", _table(table, "result", {}))
    cards = "".join(_card(file, f"{summary.direction}_{name}", label) for name, label in HEADLINES.items())
    if summary.is_signed:
        mean, spread = signed_figure(file.row.metrics["signed_mean"]), figure(file.row.metrics["signed_std"])
        cards += f'<div class="card"><span>Signed mean</span><b>{mean}</b><small>std {spread}</small></div>'
    covers = f"covers {file.row.metrics['coverage']:.0%} of the {summary.truth}"
    facts = [f"{file.points:,} points", covers, f"{summary.quantity}, in {file.unit_name}", *file.notes()]
    verdict = _verdict(file, summary.tolerance) if summary.tolerance else ""
    return f'{verdict}<p class="facts">{_text(" · ".join(facts))}</p><div class="cards">{cards}</div>'


def _verdict(file: Measured, tolerance: float) -> str:
    metrics = file.row.metrics
    within, under = metrics["within_tolerance"] or 0, metrics.get("under_tolerance") or 0
    share, _, rest = tables.verdict(file.row, tolerance, file.unit_name).partition(" ")
    shares = {"under": under, "within": within, "over": 1 - within - under}
    bar = "".join(f'<i class="{side}" style="width:{share:.2%}"></i>' for side, share in shares.items())
    return (
        f'<section class="verdict"><p><b>{_text(share)}</b> {_text(rest)}</p><div class="shares">{bar}</div></section>'
    )


def _card(file: Measured, metric: str, label: str) -> str:
    value, earlier, change = file.row.metrics[metric], (file.row.before or {}).get(metric), ""
    if earlier is not None and value is not None:
        change = f"was {figure(earlier)}"
        if earlier and (gain := round((value / earlier - 1) * 100)):
            change += f' <em class="{"better" if gain < 0 else "worse"}">{gain:+,}%</em>'
    return f'<div class="card"><span>{label}</span><b>{figure(value)}</b><small>{change}</small></div>'


def _details(summary: Summary, preview: Preview) -> str:
    file = preview.files[0]
    parts = _section("Histogram", histogram_html(preview, f"{summary.quantity}, in {file.unit_name}", _text), "chart")
    if not file.case.method:
        signed = f'<p class="small">{tables.signed_sentence(file.row)}</p>' if summary.is_signed else ""
        parts += _section(
            f"Distances, in {file.unit_name}", _table(tables.distance_table(file.row), "direction", {}) + signed
        )
    alignments = "".join(
        f'<p class="small">{_text(file.case.method + ": " * bool(file.case.method))}'
        f"{_text(tables.alignment_sentence(file.alignment, file.unit_name))}</p>"
        f"<pre>{'<br>'.join(tables.matrix_lines(file.alignment))}</pre>"
        for file in preview.files
        if file.alignment
    )
    return f'<div class="pair">{parts}</div>' + (_section("Alignment", alignments, "alignment") if alignments else "")


def _two_way(summary: Summary, links: dict[str, int]) -> str:
    rows, parts = summary.rows(), ""
    if len(summary.measured) > 1 and not summary.methods():
        title = f"Distances, mean over {len(summary.measured)} files, in {summary.unit}"
        parts = _section(title, _table(tables.distance_table(summary.mean()), "direction", {}))
    caution = tables.coverage_sentence(summary, rows)
    table = _table(tables.benchmark_table(rows), "name", links)
    return parts + _section("Two-way benchmark scores", (f'<p class="small">{caution}</p>' if caution else "") + table)


def _section(title: str, body: str, kind: str = "") -> str:
    return f'<section class="{kind}"><h2>{_text(title)}</h2>{body}</section>'


def _table(table: ReportTable, corner: str, links: dict[str, int]) -> str:
    """A file's row leads to the preview that `links` gives for its name."""
    body = ""
    for line in table.lines:
        number = links.get(line.row.name) if line.row.kind == "file" else None
        link = "" if number is None else f' data-file="{number}"'
        label = "" if line.stage == "after" else _text(line.label)
        cells = "".join(f"<td>{_text(cell)}</td>" for cell in line.cells)
        kind = line.row.kind if corner != "direction" else ""
        body += f'<tr class="{kind} {line.stage}"{link}><th>{label}</th><td class="stage">{line.stage}</td>{cells}</tr>'
    header = "".join(f"<td>{_text(title).replace(' x1e', ' &times;1e')}</td>" for title in table.header)
    return f'<div class="scroll"><table><thead><tr><th>{corner}</th><td></td>{header}</tr></thead>{body}</table></div>'
