from pathlib import Path

import pytest

from pcfix import UsageError
from pcfix.batch.plan import Request, make_plan


@pytest.fixture(autouse=True)
def tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ["in/a.ply", "in/deep/B.LAZ", "in/part.ptx", "in/notes.md", "in/._a.ply", "other/a.ply", "other/a.xyz"]:
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).touch()


def targets(inputs, output=None, **options):
    plan = make_plan(Request([Path(name) for name in inputs.split()], output, **options))
    return [task.target.as_posix() for task in plan.tasks]


def test_a_folder_is_mirrored_and_what_cannot_be_written_becomes_ply():
    assert targets("in", "out") == ["out/a.ply", "out/deep/B.LAZ", "out/part.ply"]
    assert targets("in", "out", format="XYZ") == ["out/a.xyz", "out/deep/B.xyz", "out/part.xyz"]


@pytest.mark.parametrize(
    ("output", "target"),
    [("b.las", "b.las"), ("out", "out/a.ply"), ("v1.2/", "v1.2/a.ply"), ("in/deep", "in/deep/a.ply")],
)
def test_one_file_goes_to_a_file_or_into_a_folder(output, target):
    assert targets("in/a.ply", output) == [target]


def test_an_output_folder_inside_the_input_is_not_read_back():
    assert targets("in", "in/deep") == ["in/deep/a.ply", "in/deep/part.ply"]


def test_finished_files_are_skipped():
    assert targets("in", "other", skip_existing=True) == ["other/deep/B.LAZ", "other/part.ply"]


def test_a_file_named_twice_is_done_once():
    assert targets("in/a.ply in/a.ply", in_place=True) == ["in/a.ply"]


@pytest.mark.parametrize(
    ("inputs", "output", "options", "cause"),
    [
        ("in other", "out", {}, "would both be written"),
        ("other", "out", {"format": "las"}, "would both be written"),
        ("in/a.ply", "in/deep/../a.ply", {}, "overwrite an input"),
        ("in", "in", {}, "overwrite an input"),
        ("in", "out.ply", {}, "need a folder"),
        ("in/a.ply", "a.docx", {}, "cannot write"),
        ("in/a.ply", "a.ply", {"format": "xyz"}, "contradicts"),
        ("in/a.ply", None, {}, "either -o"),
        ("in/a.ply", "b.ply", {"in_place": True}, "either -o"),
        ("in/a.ply", "b.ply", {"report": Path("in/a.ply")}, "must end in .json"),
        ("-", "b.ply", {}, "needs --format"),
        ("- in/a.ply", "out", {"format": "ply"}, "only input"),
    ],
)
def test_refusals(inputs, output, options, cause):
    with pytest.raises(UsageError, match=cause):
        targets(inputs, output, **options)


def test_a_link_to_the_input_is_not_overwritten():
    Path("link.ply").symlink_to("in/a.ply")
    with pytest.raises(UsageError, match="overwrite an input"):
        targets("in/a.ply", "link.ply")
