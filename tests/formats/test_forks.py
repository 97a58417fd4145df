import multiprocessing
import sys

import numpy as np
import pytest

import pcfix

POINTS = np.random.default_rng(0).random((60_000, 3)).round(3)  # more than one chunk of LAZ
NAMES = ["a.xyz", "a.laz", "a.obj", "a.ply"]


def doubled(name):
    cloud = pcfix.read(name)
    pcfix.write(name, cloud.with_points(2 * cloud.points))


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere workers are not forked")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_reads_and_writes_what_its_parent_did(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in NAMES:
        pcfix.write(name, POINTS)
        pcfix.read(name)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        with pytest.raises(pcfix.FileError, match=r"absent\.xyz"):
            pool.apply_async(doubled, ["absent.xyz"]).get(120)
        pool.map_async(doubled, NAMES).get(120)
    for name in NAMES:
        np.testing.assert_allclose(pcfix.read(name).points, 2 * POINTS, atol=1e-3)
