import numpy as np
import pytest

from pcfix.geometry.orientation import orient


@pytest.mark.parametrize("seed", range(3))
def test_a_torus_is_turned_outward_whatever_its_signs_were(seed):
    rng = np.random.default_rng(seed)
    around, tube = rng.uniform(0, 2 * np.pi, (2, 4000))
    ring = np.c_[np.cos(around), np.sin(around), 0 * around]
    normals = ring * np.cos(tube)[:, None] + np.outer(np.sin(tube), [0, 0, 1])
    assert np.array_equal(orient(ring + 0.4 * normals, normals * rng.choice([-1, 1], (4000, 1))), normals)
