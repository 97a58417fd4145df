"""Writes the bash, zsh and fish scripts beside this file from the command line's own definition.

The scripts are static, so a Tab costs no Python start-up.
"""

from enum import EnumType
from pathlib import Path
from typing import Any, NamedTuple, get_args, get_type_hints

import typer

from pcfix.cli import app
from pcfix.formats import WRITABLE
from pcfix.models.registry import entries
from pcfix.training.recipe import RECIPES

NOTICE = "# Made by completions/generate.py. Do not edit."
FILES = ["<files>"]
SUGGESTIONS = {
    "--format": sorted(extension[1:] for extension in WRITABLE),
    "--device": ["auto", "cpu", "cuda", "mps"],
    "--arch": [name for architectures in RECIPES.values() for name in architectures],
}


class Option(NamedTuple):
    names: list[str]
    help: str
    values: list[str] | None  # None for a flag; FILES among them where a path fits


class Command(NamedTuple):
    name: str
    help: str
    options: list[Option]
    words: list[str]  # what its first argument can be, if it is not a file


def values_of(command: str, option: Any, hint: Any) -> list[str] | None:
    name = option.opts[0]
    if option.is_flag:
        return None
    if name in ("--model", "--from", "--surface-model"):
        task = {"--surface-model": "surface", "--from": None}.get(name, command.replace("upsample", "denoise"))
        return [entry.name for entry in entries() if task in (None, entry.task)] + FILES
    kind = (get_args(hint) or [hint])[0]
    if isinstance(kind, EnumType):
        return [member.value for member in kind]
    return SUGGESTIONS.get(name, [] if kind in (int, float) else FILES)


def commands() -> list[Command]:
    found = []
    for name, command in typer.main.get_command(app).commands.items():
        hints = get_type_hints(command.callback)
        options = [
            Option(
                option.opts + option.secondary_opts,
                first_sentence(option.help),
                values_of(name, option, hints[option.name]),
            )
            for option in command.params
            if option.param_type_name == "option" and not option.hidden
        ]
        options.append(Option(["--help", "-h"], "Show the help", None))
        found.append(Command(name, first_sentence(command.help), options, list(RECIPES) if name == "train" else []))
    return found


def first_sentence(text: str | None) -> str:
    """Without the characters that a shell's quoting would trip over."""
    sentence = (text or "").split("\n")[0].split(". ")[0].rstrip(".").replace(":", ",")
    return "".join(character for character in sentence if character not in "'[]\\")


def words(values: list[str]) -> str:
    return " ".join(value for value in values if value not in FILES)


def bash(tree: list[Command]) -> list[str]:
    """An empty reply falls back to file names."""
    lines = [
        NOTICE,
        "_pcfix() {",
        "  local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD-1]} choices=",
    ]
    lines += ['  case "$COMP_CWORD ${COMP_WORDS[1]} $previous $word" in']
    lines += [f"    '1 '*) choices='{' '.join(command.name for command in tree)} --help --version' ;;"]
    for command in tree:
        for option in (option for option in command.options if option.values and words(option.values)):
            lines += [f"    *' {command.name} {option.names[0]} '*) choices='{words(option.values)}' ;;"]
        names = " ".join(name for option in command.options for name in option.names)
        lines += [f"    *' {command.name} '*' -'*) choices='{names}' ;;"]
        lines += [f"    '2 {command.name} '*) choices='{words(command.words)}' ;;"] * bool(command.words)
    reply = '  COMPREPLY=($(compgen -W "$choices" -- "$word"))'
    return [*lines, "  esac", reply, "}", "complete -o default -F _pcfix pcfix"]


def zsh(tree: list[Command]) -> list[str]:
    lines = ["#compdef pcfix", NOTICE, "if (( CURRENT == 2 )); then", "  local -a choices=("]
    lines += [f"    '{command.name}:{command.help}'" for command in tree]
    lines += ["  )", "  _describe command choices", "  return", "fi", "shift words", "(( CURRENT-- ))"]
    lines += ["case $words[1] in"]
    for command in tree:
        lines += [f"  {command.name}) _arguments \\"]
        for option in command.options:
            action = "_files" if option.values and FILES[0] in option.values else f"({words(option.values or [])})"
            value = "" if option.values is None else f":value:{action}"
            lines += [f"    '*{name}[{option.help}]{value}' \\" for name in option.names]
        lines += [f"    '1:task:({words(command.words)})' \\"] * bool(command.words) + ["    '*:file:_files' ;;"]
    return [*lines, "esac"]


def fish(tree: list[Command]) -> list[str]:
    lines = [NOTICE, "complete -c pcfix -n __fish_use_subcommand -l version -d 'Print the version'"]
    for command in tree:
        lines += [f"complete -c pcfix -n __fish_use_subcommand -f -a {command.name} -d '{command.help}'"]
        start = f"complete -c pcfix -n 'test (commandline -opc)[2..2] = {command.name} 2>/dev/null'"
        lines += [f"{start} -a '{words(command.words)}'"] * bool(command.words)
        for option in command.options:
            names = " ".join(f"-l {name[2:]}" if name[1] == "-" else f"-s {name[1]}" for name in option.names)
            value = "" if option.values is None else " -r" if FILES[0] in option.values else " -x"
            value += f" -a '{words(option.values)}'" if option.values and words(option.values) else ""
            lines += [f"{start} {names}{value} -d '{option.help}'"]
    return lines


def scripts() -> dict[str, str]:
    makers = {"pcfix.bash": bash, "_pcfix": zsh, "pcfix.fish": fish}
    return {name: "\n".join(make(commands())) + "\n" for name, make in makers.items()}


if __name__ == "__main__":
    for name, text in scripts().items():
        Path(__file__).with_name(name).write_text(text, encoding="utf-8", newline="\n")
