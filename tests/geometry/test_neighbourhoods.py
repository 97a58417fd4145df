import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from pcfix.geometry.neighbourhoods import Neighbourhoods


@pytest.mark.parametrize("seed", range(3))
def test_planes_match_an_eigendecomposition(seed):
    near = Neighbourhoods.of(np.random.default_rng(seed).normal(size=(200, 3)) * [1, 1, 0.1**seed] + 1e6, 9)
    variances, axes = np.linalg.eigh([np.cov(near.points[rows].T, bias=True) for rows in near.rows])
    assert np.allclose(near.planes.spreads, np.sqrt(variances), atol=1e-6)
    assert np.allclose(np.abs((near.planes.normals * axes[..., 0]).sum(1)), 1)


@pytest.mark.parametrize("reach", [0.02, 0.07, 0.09, 0.2])
def test_pieces_are_the_connected_components(reach):
    near = Neighbourhoods.of(np.random.default_rng(0).random((1000, 3)), 6)
    start, slot = np.nonzero(near.distances <= reach)
    expected = connected_components(coo_array((np.ones(len(start)), (start, near.rows[start, slot]))), directed=False)
    assert np.array_equal(near.pieces(reach), expected[1])
