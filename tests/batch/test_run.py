import threading

import numpy as np
import pytest

import pcfix
from pcfix import formats
from pcfix.batch.job import Product
from pcfix.batch.plan import Task
from pcfix.batch.run import run


class Lift:
    """Raises every cloud by 1. It refuses clouds of 7 points, and breaks on those of 13."""

    device, group_points = "cpu", 25

    def __init__(self):
        self.groups = []

    def __call__(self, clouds, advance):
        self.groups.append([len(cloud) for cloud in clouds])
        if 13 in self.groups[-1]:
            raise MemoryError
        advance(1)
        return [
            pcfix.PcfixError("refused") if len(cloud) == 7 else Product(cloud.with_points(cloud.points + 1), {})
            for cloud in clouds
        ]


def tasks_of(folder, *sizes):
    tasks = [Task(folder / f"{index}.ply", folder / "out" / f"{index}.ply") for index in range(len(sizes))]
    for task, size in zip(tasks, sizes, strict=True):
        pcfix.write(task.source, np.arange(size * 3.0).reshape(-1, 3))
    return tasks


def test_small_clouds_share_a_group_and_keep_their_order(tmp_path):
    tasks, job, shares = tasks_of(tmp_path, 10, 11, 12, 30, 5), Lift(), []
    assert [outcome.task for outcome in run(tasks, job, shares.append)] == tasks
    assert job.groups == [[10, 11, 12], [30], [5]]
    assert sum(shares) == pytest.approx(1)
    for task in tasks:
        assert np.array_equal(pcfix.read(task.target).points, pcfix.read(task.source).points + 1)


def test_one_file_is_read_and_another_written_while_a_third_is_computed(tmp_path, monkeypatch):
    tasks, meeting = tasks_of(tmp_path, 30, 31, 32), threading.Barrier(3, timeout=60)

    def meets(function, when):
        return lambda *given: (when(*given) and meeting.wait(), function(*given))[1]

    monkeypatch.setattr(formats, "read_chunks", meets(formats.read_chunks, lambda path, *_: path == tasks[2].source))
    monkeypatch.setattr(formats, "write", meets(formats.write, lambda path, *_: path == tasks[0].target))
    monkeypatch.setattr(Lift, "__call__", meets(Lift.__call__, lambda job, clouds, _: len(clouds[0]) == 31))
    assert [outcome.status for outcome in run(tasks, Lift(), lambda share: None)] == ["done"] * 3


def test_no_failure_stops_the_rest(tmp_path):
    tasks = tasks_of(tmp_path, 4, 7, 13, 5, 6, 8)
    tasks[3].source.write_bytes(tasks[3].source.read_bytes()[:-9])
    tasks[4].target.mkdir(parents=True)
    outcomes = list(run(tasks, Lift(), lambda share: None))
    assert [outcome.status for outcome in outcomes] == ["done", *["failed"] * 4, "done"]
    assert outcomes[1].error == f"{tasks[1].source}: refused"
    assert outcomes[2].error == f"{tasks[2].source}: not enough memory"
    assert str(tasks[3].source) in outcomes[3].error and str(tasks[4].target) in outcomes[4].error
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["0.ply", "4.ply", "5.ply"]
