import runpy
import shutil
import subprocess
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[1] / "completions"
CASES = [
    ("pcfix den", ["denoise"]),
    ("pcfix denoise a.ply --max-mo", ["--max-move"]),
    ("pcfix denoise --outliers r", ["remove"]),
    ("pcfix train sur", ["surface"]),
    ("pcfix train complete --res", ["--resume"]),
]


def test_scripts_match_the_command_line():
    for name, text in runpy.run_path(str(FOLDER / "generate.py"))["scripts"]().items():
        assert (FOLDER / name).read_text(encoding="utf-8") == text, "run: python completions/generate.py"


@pytest.mark.parametrize(("line", "expected"), CASES)
@pytest.mark.parametrize("shell", ["bash", "fish"])
def test_shell_completes(shell, line, expected, tmp_path):
    if not shutil.which(shell):
        pytest.skip(f"needs {shell}")
    ask = {
        "bash": f"COMP_WORDS=({line}); COMP_CWORD={line.count(' ')}; _pcfix; printf '%s\\n' \"${{COMPREPLY[@]}}\"",
        "fish": f"complete -C '{line}'",
    }
    script = (FOLDER / f"pcfix.{shell}").read_text(encoding="utf-8") + ask[shell]
    done = subprocess.run([shell], input=script, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert [answer.split("\t")[0] for answer in done.stdout.splitlines()] == expected
