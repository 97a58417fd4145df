"""Help that reads the same with every Typer. Typer's own shows Python types, and differently in each version."""

import inspect
from enum import EnumType
from typing import Any, NamedTuple, get_args, get_type_hints

from typer.core import TyperCommand, TyperGroup

ARGUMENTS, OPTIONS = "Arguments", "Options"


class HelpEntry(NamedTuple):
    usage: str  # such as "-o, --output PATH"
    meaning: str


class Page(NamedTuple):
    """A command's help, for the terminal and for the reference."""

    usage: str  # what follows the command's name
    paragraphs: list[str]
    examples: list[str]
    panels: dict[str, list[HelpEntry]]


def page_of(command: Any) -> Page:
    """From the command's declaration. The examples are the paragraphs of its docstring that start with "pcfix"."""
    paragraphs = [" ".join(part.split()) for part in inspect.cleandoc(command.help or "").split("\n\n")]
    examples = [part for part in paragraphs if part.startswith("pcfix ")]
    hints, words = get_type_hints(command.callback), []
    panels: dict[str, list[HelpEntry]] = {ARGUMENTS: [], OPTIONS: []}
    for parameter in command.params:
        if parameter.param_type_name == "argument":
            words.append(parameter.metavar if parameter.required else f"[{parameter.metavar}]")
            panels[ARGUMENTS].append(HelpEntry(parameter.metavar, parameter.help))
        elif not parameter.hidden:
            entry = _entry(parameter, hints[parameter.name])
            words += [entry.usage.replace(f", {max(parameter.opts, key=len)}", "")] * parameter.required
            panels.setdefault(parameter.rich_help_panel or OPTIONS, []).append(entry)
    panels[OPTIONS].append(HelpEntry("-h, --help", "Show this help."))
    if isinstance(command, TyperGroup):
        words.append("COMMAND")
        panels["Commands"] = [
            HelpEntry(name, page_of(each).paragraphs[0].partition(". ")[0].rstrip(".") + ".")
            for name, each in command.commands.items()
        ]
    prose = [part for part in paragraphs if part not in examples]
    return Page(" ".join([*words, "[OPTIONS]"]), prose, examples, {name: own for name, own in panels.items() if own})


def _entry(option: Any, hint: Any) -> HelpEntry:
    names = ", ".join(sorted(option.opts, key=len))
    if option.is_flag:
        return HelpEntry(names, option.help)
    kind = (get_args(hint) or [hint])[0]
    value = option.metavar or ("|".join(kind._value2member_map_) if isinstance(kind, EnumType) else "PATH")
    default = "" if option.default is None or option.required else f" Default: {option.default}."
    return HelpEntry(f"{names} {value}", option.help + default)


def _print_help(command: Any, context: Any) -> None:
    from rich.console import Console
    from rich.padding import Padding
    from rich.table import Table

    page, console = page_of(command), Console(markup=False, highlight=False, emoji=False)
    console.print(f"Usage: {context.command_path} {page.usage}", style="bold")
    for paragraph in page.paragraphs:
        console.print(f"\n{paragraph}")
    console.print("\nExamples", style="bold")
    for example in page.examples:
        console.print(f"  {example}", soft_wrap=True)  # one line, so that it can be copied
    width = max(len(entry.usage) for entries in page.panels.values() for entry in entries)
    for title, entries in page.panels.items():
        table = Table.grid(padding=(0, 2))
        table.add_column(style="cyan", width=min(width, console.width // 2), overflow="fold")
        table.add_column(overflow="fold")
        for entry in entries:
            table.add_row(*entry)
        console.print(f"\n{title}", style="bold")
        console.print(Padding(table, (0, 0, 0, 2), expand=False))


class Command(TyperCommand):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        _print_help(self, ctx)

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        """For the line above a usage error."""
        return [page_of(self).usage]


class CommandGroup(TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        _print_help(self, ctx)
