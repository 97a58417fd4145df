import numpy as np
import pytest

from pcfix.geometry.measured import measured

GROUND = np.random.default_rng(0).uniform(0, [100, 100, 20], (500, 3))


@pytest.mark.parametrize(
    "heights", [[-9999], [-999] * 3, [np.float32(-9999.9)] * 2, [-32768, 9999], [-88888] * 2, [-3.4e38], [-9999] * 900]
)
def test_no_data_heights_are_no_measurements(heights):
    points = np.vstack([GROUND, np.column_stack([np.arange(len(heights)) % 100, np.ones(len(heights)), heights])])
    assert measured(points).tolist() == [True] * 500 + [False] * len(heights)


@pytest.mark.parametrize(
    "points",
    [
        np.vstack([GROUND * [1, 1, -499], [[1, 1, -9999], [2, 2, -9999]]]),  # a sea floor in millimetres
        GROUND * [1, 1, 0] - 9999,
        np.vstack([GROUND, [[1, 1, 54321]]]),  # a stray, for the outlier detector
        np.vstack([GROUND, GROUND * [1, 1, 0] + [0, 0, 2500]]),  # a ceiling
    ],
)
def test_real_heights_are(points):
    assert measured(points).all()
