"""Every command and Python example in the README, the docs and the help, on small generated files."""

import argparse
import io
import re
import runpy
import shlex
import shutil
import sys
from contextlib import nullcontext
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import typer
from example_checks import CHECKS
from shapes import cube, sphere
from training.training_data import box, save

import pcfix
from pcfix import cli
from pcfix.batch.executors.local import LocalExecutor
from pcfix.cli.files import Spread
from pcfix.models.registry import locate
from pcfix.training import loop

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PROGRAMS = r"(?:pcfix|python|pip|cat|torchrun|srun|dask) "
BRIEF = {"steps": 1, "minutes": 1.0, "batch": 2, "validations": 1, "optimiser": "adam"}


def commands():
    texts = [re.sub(r"\\\n\s*", "", page.read_text(encoding="utf-8")) for page in PAGES]
    helps = [function.__doc__ for function in (cli.root, *(entry.callback for entry in cli.app.registered_commands))]
    blocks = [block for text in texts for block in re.findall(r"(?s)```bash\n(.*?)```", text)]
    lines = [line for text in texts for line in re.findall(rf"(?m)^    ({PROGRAMS}.*)", text)]
    lines += [line for text in helps for line in re.findall(r"(?m)^ *(pcfix .*)", text)]
    lines += [line for block in blocks for line in re.findall(rf"(?m)^({PROGRAMS}.*)", block)]
    variables = {"$quiet": "--no-dashboard", '"$address"': "tcp://host:8786", "/shared/": "", "/mnt/": ""}
    lines = [re.sub("|".join(map(re.escape, variables)), lambda found: variables[found[0]], line) for line in lines]
    return list(dict.fromkeys(" ".join(shlex.split(part, comments=True)) for line in lines for part in line.split("&")))


def examples():
    return [
        pytest.param(code, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, code in enumerate(re.findall(r"(?s)```python\n(.*?)```", page.read_text(encoding="utf-8")))
    ]


def each(pattern):
    return pytest.mark.parametrize("line", [line for line in commands() if re.match(pattern, line)])


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder, ball = tmp_path_factory.mktemp("docs"), sphere(400)
    scan, half = ball.noisy(0.15), ball.points[ball.points[:, 0] > 0]
    clouds = ["scan.ply", "scan.laz", "scan.xyz", "survey.laz", "a.ply", "b.laz", "clean.ply", "sparse.ply"]
    clouds += ["docs/sample.ply", "results/a.ply", "truth/a.ply", "noisy/a.ply", "ours/a.ply", "theirs/a.ply"]
    clouds += ["delivery/a.laz", "shipped.ply", "tuned.ply", "truth.ply", "denoised/a.ply"]
    clouds += ["punet/noisy_10000_2/a.ply", "punet/clean_10000/a.ply"]
    files = dict.fromkeys(clouds, scan) | dict.fromkeys(["chair.ply", "scans/a.ply", "partial/a.ply"], half)
    files |= {f"{name}/{role}/a.ply": scan for name in ("pairs", "ripple") for role in ("noisy", "clean")}
    files |= {f"{name}/{side}.off": box(1, 1, side) for name in ("meshes", "shapes") for side in (1, 2)}
    save(folder, files | {"design.ply": box(), "punet/meshes/a.off": box(), "clean.laz": cube(400).points})
    corners = box().points[box().triangles()].astype("<f4").reshape(-1, 9)
    body = b"".join(bytes(12) + triangle.tobytes() + bytes(2) for triangle in corners)
    (folder / "part.stl").write_bytes(bytes(80) + len(corners).to_bytes(4, "little") + body)
    shutil.copy(folder / "part.stl", folder / "design.stl")
    shutil.copy(folder / "part.stl", folder / "solid.stl")
    for name in ("scan.e57", "clean.e57") if find_spec("pye57") else ():
        pcfix.write(folder / name, pcfix.Cloud(scan, sensors=np.zeros((1, 3))))
    return folder


@pytest.fixture(autouse=True)
def small_world(originals, tmp_path, monkeypatch):
    """Runs are cut to one small step, clusters and GPUs become this process, and no window opens."""

    def train(run, real=loop.train, **given):
        capped = {"generated": 2} if given.get("generated") or given.get("arch") == "light" else {}
        patch = {"patch": 128} if given["task"] == "denoise" else {}
        return real(run, **given | BRIEF | capped | patch | {"device": "cpu"})

    shutil.copytree(originals, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(loop, "train", train)
    monkeypatch.setattr("pcfix.training.denoise.base.HELD_OUT_PATCHES", 1)
    monkeypatch.setattr("pcfix.training.denoise.patches.PAPER_COUNTS", (500,))
    monkeypatch.setattr("pcfix.training.complete.base.HELD_OUT_PAIRS", {"cpu": 1})
    monkeypatch.setattr("pcfix.training.surface.recipe.HELD_OUT_SCENES", 1)
    monkeypatch.setattr(Spread, "executor", lambda self, spec: nullcontext(LocalExecutor(spec)))
    for name in "load_open3d", "show":
        monkeypatch.setattr(f"pcfix.evaluation.view.windows.{name}", lambda *arguments: None)


@each("pcfix |torchrun |cat ")
def test_a_command_works(command, monkeypatch, line):
    if piped := re.fullmatch(r"cat (\S+) \| (.*) > \S+", line):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path(piped[1]).read_bytes())))
    arguments = (piped[2] if piped else line).partition("pcfix ")[2]
    if "--resume" in arguments:
        assert command("train denoise pairs -o run --arch score").code == 0
    elif trained := re.search(r"(--surface-model|--model|--from) (\w+/model.safetensors)", arguments):
        task = "surface" if trained[1] == "--surface-model" else "complete" if "complete" in arguments else "denoise"
        Path(trained[2]).parent.mkdir()
        shutil.copy(locate(None, task), trained[2])
    ran = command(" ".join(str(path) for word in arguments.split() for path in sorted(Path().glob(word)) or [word]))
    assert ran.code == 0, ran.err
    output = re.search(r"-o (\w\S*)", arguments)
    assert Path(output[1]).exists() if output else ran.out or arguments.startswith("view")


@pytest.mark.parametrize("code", examples())
def test_an_example_works(monkeypatch, code):
    """Each call that an example makes to one of CHECKS has its result checked, whatever the example names it."""
    if "e57" in code:
        pytest.importorskip("pye57")
    checked = []

    def watch(name, check):
        module, _, attribute = name.rpartition(".")
        real = getattr(import_module(module), attribute)

        def watched(*arguments, **options):
            check(result := real(*arguments, **options), *arguments, **options)
            checked.append(name)
            return result

        monkeypatch.setattr(name, watched)

    for name, check in CHECKS.items():
        watch(name, check)
    points = np.abs(sphere(300).noisy(0.05))
    exec(code, {"pcfix": pcfix, "points": points, "clouds": [points]})
    assert checked, "add a check for what this example calls"


@each("python benchmarks/")
def test_a_benchmark_takes_its_arguments(monkeypatch, line):
    """Running one takes minutes, and data that is not in the repository."""

    class Parsed(Exception):
        pass

    def parse(parser, real=argparse.ArgumentParser.parse_args):
        real(parser)
        raise Parsed

    _, script, *arguments = line.split()
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    monkeypatch.delitem(sys.modules, "evaluation", raising=False)  # a folder of tests has the name of a benchmark
    monkeypatch.setattr(sys, "argv", [script, *arguments])
    monkeypatch.setattr(argparse.ArgumentParser, "parse_args", parse)
    for peer in "open3d", "igl", "matplotlib", "matplotlib.pyplot":
        monkeypatch.setitem(sys.modules, peer, mock.MagicMock())
    with pytest.raises(Parsed):
        runpy.run_path(str(ROOT / script), run_name="__main__")


@each("(srun )?dask ")
def test_dask_takes_its_arguments(line):
    program, *arguments = line.partition("dask ")[2].split()
    main = pytest.importorskip(f"distributed.cli.dask_{program}").main
    assert main.make_context(program, arguments).params["dashboard"] is False


@each("pip |python -m pytest")
def test_installing_and_testing_name_what_the_project_has(line):
    """.ci/run does both."""
    project = (ROOT / "pyproject.toml").read_text(encoding="utf-8")
    assert re.fullmatch(r"pip install (-e )?\.(\[\w+\])?|pip install torch --index-url \S+|python -m pytest.*", line)
    assert all((ROOT / word).exists() for word in line.split() if word.startswith("tests/"))
    assert all(f"\n{extra} = [" in project for extra in re.findall(r"\[(\w+)\]", line))


def test_the_settings_file_is_valid(command):
    settings = re.search(r"(?s)```toml\n(.*?)```", (ROOT / "docs/training.md").read_text(encoding="utf-8"))[1]
    Path("settings.toml").write_text(settings)
    assert command("train denoise -o run --config settings.toml").code == 0


def test_no_command_or_link_is_left_out():
    known = r"$|pcfix |torchrun |cat |python benchmarks/|python -m pytest|pip |(srun )?dask "
    assert not [line for line in commands() if not re.match(known, line)]
    used = {line.split()[1] for line in commands() if line.startswith("pcfix ")}
    assert used == set(typer.main.get_command(cli.app).commands)
    for page in PAGES:
        links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
        assert not [link for link in links if not (page.parent / link).exists()]
