"""A real scheduler with two worker processes, and the processes that serve local GPUs."""

import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from shapes import rms, sphere

import pcfix
from pcfix.batch.executors.base import ClusterError, JobSpec
from pcfix.batch.executors.dask import dask_executor
from pcfix.batch.executors.gpus import gpu_executor
from pcfix.batch.executors.remote import RemoteTask
from pcfix.batch.plan import Task

distributed = pytest.importorskip("distributed")

SHAPE = sphere(12_000)


@contextmanager
def nodes(folder):
    """Yields a function that starts schedulers or workers, in another folder than the client's."""
    started = []

    def start(count, *scheduler):
        line = [sys.executable, str(Path(__file__).with_name("dask_node.py")), *scheduler]
        environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(folder)}
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True, "env": environment}
        started.extend(subprocess.Popen(line, cwd=folder, **options) for _ in range(count))
        return {process.stdout.readline().strip(): process for process in started[-count:]}

    try:
        yield start
    finally:
        for process in started:
            process.kill()
            process.communicate()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with nodes(tmp_path_factory.mktemp("nodes")) as start:
        (address,) = start(1)
        yield SimpleNamespace(address=address, workers=start(2, address))


def apart(first, second):
    return rms(np.linalg.norm(pcfix.read(first).points - pcfix.read(second).points, axis=1)) / SHAPE.spacing


def test_files_are_spread_and_a_bad_one_stops_no_other(command, cluster):
    for seed in range(4):
        pcfix.write(f"in/{seed}.ply", sphere(1000, seed).noisy(0.4))
    Path("in/bad.ply").write_text("ply\n")
    command("denoise in -o local --fast")
    code, _, err = command(f"denoise in -o spread --fast --scheduler {cluster.address} --report run.json")
    assert code == 1 and "4 done, 1 failed" in err and "2 worker(s)" in err and "end_header" in err
    inputs = [Path(file["input"]).name for file in json.loads(Path("run.json").read_text())["files"]]
    assert inputs == ["0.ply", "1.ply", "2.ply", "3.ply", "bad.ply"]
    assert all(apart(f"local/{seed}.ply", f"spread/{seed}.ply") < 0.01 for seed in range(4))
    ran = command(f"denoise in -o spread --noise -1 --scheduler {cluster.address}")
    assert ran.code == 2 and ran.err.count("\n") == 1


@pytest.mark.parametrize("line", ["upsample in.ply --factor 2", "complete in.ply --points 500"])
def test_the_other_commands_give_their_local_result(command, cluster, line):
    points = sphere(1200).points
    pcfix.write("in.ply", points[points[:, 0] > 0])
    assert command(f"{line} -o local.ply").code == 0
    assert "worker(s)" in command(f"{line} -o spread.ply --scheduler {cluster.address}").err
    assert apart("local.ply", "spread.ply") < 0.01


def test_each_worker_builds_the_job_once_and_the_client_does_not_listen(cluster):
    def work(job, item, advance):
        time.sleep(0.05)
        return os.getpid(), job.birth

    spec = JobSpec(lambda: SimpleNamespace(device="none", birth=time.time_ns()))
    with dask_executor(cluster.address, spec) as workers:
        jobs = {job for _, job in workers.map(work, dict.fromkeys(range(12), 0), lambda share: None)}
        assert psutil.CONN_LISTEN not in [connection.status for connection in psutil.Process().net_connections()]
    assert len(jobs) == len(dict(jobs)) == 2


def test_blocks_give_the_local_result_even_if_a_worker_is_killed(command, cluster, monkeypatch):
    def kill_a_busy_worker():
        with distributed.Client(cluster.address, set_as_default=False) as client:
            while not Path("spread.ply").exists():
                busy = [worker for worker, tasks in client.processing().items() if tasks]
                if len(busy) == 2:
                    cluster.workers[busy[0]].kill()
                    return True
                time.sleep(0.01)

    monkeypatch.setattr("pcfix.streaming.budget.PER_POINT", 20_000)
    monkeypatch.setattr("pcfix.streaming.partition.HALO_POINTS", 150)
    pcfix.write("in.ply", SHAPE.noisy(0.4))
    command("denoise in.ply -o local.ply --fast --max-memory 700MB")
    with ThreadPoolExecutor(1) as pool:
        killed = pool.submit(kill_a_busy_worker)
        ran = command(f"denoise in.ply -o spread.ply --fast --max-memory 700MB --scheduler {cluster.address}")
        Path("spread.ply").touch()
    assert killed.result() and ran.code == 0 and "streamed in" in ran.err
    assert apart("local.ply", "spread.ply") < 0.01 < apart("local.ply", "in.ply")
    assert not list(Path().glob(".*"))


def test_a_dead_scheduler_is_one_line(command, monkeypatch):
    monkeypatch.setattr("pcfix.batch.executors.dask.CONNECT_SECONDS", 1)
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"tcp://127.0.0.1:{server.getsockname()[1]}"
    pcfix.write("in.ply", SHAPE.points)
    ran = command(f"denoise in.ply -o out.ply --scheduler {address}")
    assert (ran.code, ran.err) == (1, f"error: {address}: no Dask scheduler answered within 1 s\n")


def test_a_scheduler_without_workers_and_one_that_dies(tmp_path, monkeypatch):
    spec = JobSpec(lambda: SimpleNamespace(device="none"))
    with nodes(tmp_path) as start, ThreadPoolExecutor(1) as pool:
        ((address, scheduler),) = start(1).items()
        with monkeypatch.context() as patch:
            patch.setattr("pcfix.batch.executors.dask.NO_WORKERS_SECONDS", 0)
            with pytest.raises(ClusterError, match="no workers"), dask_executor(address, spec):
                pass
        monkeypatch.setattr(
            "pcfix.batch.executors.dask.DaskExecutor.check", lambda self: pool.submit(scheduler.kill) and self.count()
        )
        with pytest.raises(ClusterError, match="connection to the scheduler was lost"), dask_executor(address, spec):
            pass


def test_a_worker_checks_that_it_sees_the_same_file(tmp_path):
    task = Task(tmp_path / "a.ply", tmp_path / "a.ply")
    task.source.write_text("noisy")
    remote_task = RemoteTask.of(task)
    assert remote_task.objection() is None and not remote_task.is_written()
    task.target.write_text("denoised")
    assert "changed" in str(remote_task.objection()) and remote_task.is_written()
    task.source.unlink()
    assert "shared storage" in str(remote_task.objection())


def test_each_local_process_gets_its_own_gpu(tmp_path):
    def meet(job, item, advance):
        (tmp_path / job.device).touch()
        for _ in range(3000):
            time.sleep(0.01 * (len(list(tmp_path.iterdir())) < 2))
        return job.device

    spec = JobSpec(lambda: SimpleNamespace(device=os.environ["CUDA_VISIBLE_DEVICES"]))
    with gpu_executor(["3", "5"], spec) as executor:
        assert {gpu for _, gpu in executor.map(meet, {1: 0, 2: 0}, lambda share: None)} == {"3", "5"}
        with pytest.raises(ClusterError, match="died"):
            executor.ask(lambda job: os._exit(1))


def test_a_real_job_goes_through_the_gpu_workers(command, monkeypatch):
    """The worker is shown no GPU, so it falls back to the CPU wherever this runs."""
    monkeypatch.setattr("pcfix.batch.executors.gpus.gpu_names", lambda count: [""] * count)
    for seed in range(2):
        pcfix.write(f"in/{seed}.ply", sphere(1000, seed).noisy(0.4))
    command("denoise in -o local --fast --device cpu")
    ran = command("denoise in -o spread --fast --gpus 1")
    assert ran.code == 0 and "2 done" in ran.err and "1 worker(s)" in ran.err
    assert apart("local/1.ply", "spread/1.ply") < 0.01 < apart("in/1.ply", "spread/1.ply")


@pytest.mark.parametrize("options", ["--gpus 99", "--gpus 1 --device cpu", "--scheduler nonsense://127.0.0.1"])
def test_wrong_usage(command, options):
    pcfix.write("in.ply", SHAPE.points[:9])
    ran = command(f"denoise in.ply -o out.ply {options}")
    assert ran.code == 2 and ran.err.count("\n") == 1
