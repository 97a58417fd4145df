"""The four jobs, called from inside someone's torch program."""

import inspect
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from shapes import sphere

import pcfix

BALL = sphere(300)
BATCH = torch.tensor(np.abs([BALL.noisy(0.1, seed=seed) for seed in (1, 2)])).bfloat16().requires_grad_()
PLAIN = BATCH.detach().double().numpy()
TWO_THREADS = {name: value for name, value in os.environ.items() if "OMP_" not in name}
TWO_THREADS |= {"OMP_NUM_THREADS": "2", "MKL_NUM_THREADS": "2", "NUMBA_NUM_THREADS": "2"}


@pytest.mark.parametrize(
    ("job", "options"), [("denoise", {"fast": True}), ("upsample", {"factor": 2}), ("complete", {"count": 100})]
)
def test_a_batch_of_tensors_under_autocast_gives_what_arrays_give(job, options):
    with torch.autocast("cpu"):
        batch = getattr(pcfix, job)(BATCH, **options)
        assert torch.is_autocast_enabled("cpu")
    assert len(batch) == 2 and isinstance(batch.points, np.ndarray) and batch.points.shape[::2] == (2, 3)
    assert np.array_equal(batch.points, getattr(pcfix, job)(PLAIN, **options).points)
    assert not np.array_equal(*batch.points)


def test_a_batch_is_measured_against_one_truth_or_one_each():
    assert pcfix.evaluate(BATCH, reference=BATCH).distances.max() == 0
    same, other = pcfix.evaluate(BATCH, reference=PLAIN[0], before=PLAIN[::-1])
    assert same.metrics["cd"] == other.before.metrics["cd"] == 0 < other.metrics["cd"] == same.before.metrics["cd"]
    with pytest.raises(pcfix.UsageError, match="as long"):
        pcfix.evaluate(BATCH, reference=BATCH[:1])


def test_a_refusal_names_its_cloud():
    with pytest.raises(pcfix.PcfixError, match=r"cloud 1 of the batch: .* too few"):
        pcfix.upsample(np.stack([PLAIN[0, :50], np.ones((50, 3))]))


def test_denoise_has_the_denoisers_keywords_and_no_others():
    def keywords(function):
        parameters = inspect.signature(function).parameters.values()
        return [(each.name, each.annotation, each.default) for each in parameters if each.kind == each.KEYWORD_ONLY]

    assert keywords(pcfix.denoise) == keywords(pcfix.Denoiser)
    with pytest.raises(TypeError, match=r"denoise\(\) got an unexpected keyword argument 'maxmove'"):
        pcfix.denoise(PLAIN[0], maxmove=1)


FORKS = """
import os, time, numpy as np, torch, pcfix
from pcfix.inference.isolation import isolated
points = np.random.default_rng(0).random((300, 3)) * [1, 1, 0.01]

def in_worker():
    options = {"num_workers": 1, "multiprocessing_context": "fork", "timeout": 200}
    return next(iter(torch.utils.data.DataLoader([points], None, collate_fn=denoised, **options)))

def denoised(cloud):
    return pcfix.denoise(cloud, fast=True).points

def threads():
    time.sleep(0.2)
    return len(os.listdir("/proc/self/task"))

torch.set_num_threads(2)
torch.ones(1_000_000).exp()  # the workers now lack one of torch's threads
first, own, second = in_worker(), denoised(points), in_worker()
assert abs(own - points).max() > 1e-3 > abs(own - first).max() and np.array_equal(first, second)
assert torch.get_num_threads() == 2

before = threads()
with isolated():
    spare = threads() - before - 1
assert spare + 2 > len(os.sched_getaffinity(0)) and spare > 0 and threads() == before
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only GNU OpenMP minds a fork, and spins for long")
def test_workers_denoise_before_and_after_their_parent_and_waiting_threads_sleep():
    line, root = [sys.executable, "-c", FORKS], Path(pcfix.__file__).parents[1]
    done = subprocess.run(line, cwd=root, env=TWO_THREADS, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("job", [pcfix.denoise, pcfix.upsample])
def test_torchs_default_type_and_device_do_not_reach_the_networks(job):
    points = np.random.default_rng(0).random((600, 3)) * [1, 1, 0.02]
    expected = job(points).points
    torch.set_default_dtype(torch.float64)
    try:
        with torch.device("meta"):
            np.testing.assert_array_equal(job(points).points, expected)
            assert (torch.empty(0).dtype, torch.empty(0).device.type) == (torch.float64, "meta")
    finally:
        torch.set_default_dtype(torch.float32)
