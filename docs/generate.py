"""Writes reference.md, beside this file, from the commands' declarations and the Python API's docstrings."""

import ast
import inspect
import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from enum import EnumType
from functools import cached_property
from pathlib import Path
from typing import Any

import typer

import pcfix
from pcfix.cli import app
from pcfix.cli.help import page_of
from pcfix.completion.result import Completed
from pcfix.denoising import Denoised, Status
from pcfix.evaluation.alignment import Alignment
from pcfix.evaluation.measure import Evaluation
from pcfix.upsampling.upsampler import Upsampled

QUOTE = "'"  # around a type that is named before it is defined
INTRODUCTION = """# Reference

Every command and option, and the Python API. [Python](python.md) says what counts as a cloud (`CloudLike`), and the
[glossary](glossary.md) explains the words. This page is made from the code by `python docs/generate.py`.
"""
RESULTS = [Denoised, Status, Completed, Upsampled, Evaluation, Alignment]
MODEL_HOLDERS = [pcfix.Denoiser, pcfix.Completer, pcfix.Upsampler]  # their functions describe their arguments
BOOKKEEPING = {  # members that serve pcfix's own writers and reports
    *("source", "lineage", "single_precision", "correction", "moved", "furthest_moved", "tolerance", "aliased_fields"),
    *("renumbering", "source_column", "source_rows", "options", "solids", "hole_rows", "cloud_with", "error_map"),
}


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def commands() -> Iterator[str]:
    root = typer.main.get_command(app)
    for name, command in {"pcfix": root, **{f"pcfix {name}": each for name, each in root.commands.items()}}.items():
        page = page_of(command)
        yield from (f"### {name}", f"`{name} {page.usage}`", *page.paragraphs)
        for title, entries in page.panels.items():
            yield table([title, "Meaning"], [(f"`{entry.usage}`", entry.meaning) for entry in entries])


def documentation(thing: Any) -> tuple[list[str], dict[str, dict[str, str]]]:
    """A docstring's paragraphs, and the entries of its sections, such as "Args"."""
    paragraphs, sections = [], {}
    for part in filter(None, inspect.cleandoc(thing.__doc__ or "").split("\n\n")):
        if section := re.match(r"(Args|Raises):\n", part):
            entries = re.split(r"\n(?=\S)", textwrap.dedent(part[section.end() :]))
            pairs = (" ".join(entry.split()).split(": ", 1) for entry in entries)
            sections[section[1]] = {name: meaning for names, meaning in pairs for name in names.split(", ")}
        else:
            paragraphs.append(" ".join(part.split()))
    return paragraphs, sections


def call(name: str, function: Callable[..., Any]) -> str:
    """Without the types."""
    parameters = inspect.signature(function).parameters.values()
    plain = [each.replace(annotation=each.empty) for each in parameters if each.name not in ("self", "cls")]
    return name + re.sub(r"=<function .*?>(?=[,)])", "=...", str(inspect.Signature(plain)))


def function_section(function: Callable[..., Any]) -> Iterator[str]:
    (paragraphs, sections), name = documentation(function), f"pcfix.{function.__name__}"
    source = ast.parse(inspect.getsource(function)).body[0]  # it spells the types the same in every Python
    arguments = [(each.arg, ast.unparse(each.annotation)) for each in source.args.args + source.args.kwonlyargs]
    yield from (f"### {name}", f"`{call(name, function)}` returns `{ast.unparse(source.returns).strip(QUOTE)}`.")
    yield from paragraphs
    rows = [(f"`{argument}`", f"`{kind}`", sections["Args"][argument]) for argument, kind in arguments]
    yield table(["Argument", "Type", "Meaning"], rows)
    yield from (f"Raises `{error}` {when}" for error, when in sections.get("Raises", {}).items())


def members(kind: type) -> Iterator[tuple[str, str]]:
    """Fields with the comments beside them, then properties and methods with their docstrings."""
    for base in (base for base in kind.__mro__[::-1] if base.__module__.startswith("pcfix.")):
        source = textwrap.dedent(inspect.getsource(base))
        for node in ast.parse(source).body[0].body:
            comment = source.split("\n")[node.end_lineno - 1].partition("  # ")[2]
            if isinstance(node, ast.AnnAssign) and kind not in MODEL_HOLDERS:
                yield node.target.id, f"`{ast.unparse(node.annotation).strip(QUOTE)}`{': ' * bool(comment)}{comment}"
            elif isinstance(node, ast.Assign) and isinstance(kind, EnumType):
                yield ast.unparse(node), comment
    for name in dir(kind) if not isinstance(kind, EnumType) else ():
        member = inspect.getattr_static(kind, name)
        is_method = inspect.isfunction(member) and not name.startswith("_")
        if is_method or isinstance(member, property | cached_property):
            paragraphs, sections = documentation(member)
            paragraphs += [f"`{argument}`: {meaning}" for argument, meaning in sections.get("Args", {}).items()]
            yield call(name, member) if is_method else name, " ".join(paragraphs)


def _is_for_users(member: str) -> bool:
    return not member.startswith("_") and member.partition("(")[0] not in BOOKKEEPING


def class_section(kind: type) -> Iterator[str]:
    paragraphs, sections = documentation(kind)
    name = f"pcfix.{kind.__name__}" if kind.__name__ in pcfix.__all__ else kind.__name__
    yield f"### {name}"
    if kind in MODEL_HOLDERS:
        yield f"`{call(name, kind)}`"
    yield from paragraphs
    yield from (f"`{argument}`: {meaning}" for argument, meaning in sections.get("Args", {}).items())
    if rows := [(f"`{member}`", meaning) for member, meaning in members(kind) if _is_for_users(member)]:
        yield table(["Member", "Meaning"], rows)


def reference() -> str:
    public = [getattr(pcfix, name) for name in pcfix.__all__]
    parts = [INTRODUCTION.strip(), "## Commands", *commands(), "## Functions"]
    parts += [part for each in public if inspect.isfunction(each) for part in function_section(each)]
    for title, kinds in {"Classes": filter(inspect.isclass, public), "Results": RESULTS}.items():
        parts += [f"## {title}", *(part for kind in kinds for part in class_section(kind))]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("reference.md").write_text(reference(), encoding="utf-8", newline="\n")
