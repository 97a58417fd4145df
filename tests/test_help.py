import re

import pytest
import typer

from pcfix.cli import app

COMMANDS = typer.main.get_command(app).commands


@pytest.mark.parametrize("name", COMMANDS)
def test_help_names_every_option_and_no_python_type(command, monkeypatch, name):
    monkeypatch.setenv("COLUMNS", "80")
    ran = command(f"{name} --help")
    text = ran.out.decode()
    assert ran.code == 0 and f"\n  pcfix {name}" in text
    assert not re.search(r"[<>{}…]|: None|\bbool\b|INTEGER|\bTEXT\b", text)
    options = [each for each in COMMANDS[name].params if each.param_type_name == "option"]
    assert all(re.search(rf"(?m)^  (\S+, )?{max(option.opts, key=len)} ", text) for option in options)


def test_values_defaults_and_usage_are_in_plain_words(command, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    assert re.search(r"--outliers keep\|flag\|remove +\w.* Default: keep\.", command("denoise -h").out.decode())
    assert "Usage: pcfix denoise INPUT... [OPTIONS]" in command("denoise").err
    assert b"Usage: pcfix train TASK -o RUN [DATA...] [OPTIONS]" in command("train -h").out
    assert all(f"\n  {name} ".encode() in command("").out for name in COMMANDS)
