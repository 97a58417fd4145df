import pytest
import torch

from pcfix.kernels.farthest import farthest_points, farthest_rows
from pcfix.kernels.packed import Packed
from pcfix.kernels.plain.farthest import farthest_rows as farthest_rows_plain


@pytest.mark.parametrize("seed", range(4))
def test_numba_matches_plain_torch_on_unequal_clouds_with_ties(seed):
    generator = torch.Generator().manual_seed(seed)
    cloud = Packed.of([torch.randint(12, (size, 3), generator=generator) for size in (300, 1, 77, 9)])
    assert torch.equal(farthest_rows(cloud, 40), farthest_rows_plain(cloud, 40))


def test_each_point_is_the_farthest_from_those_before():
    points = torch.rand(1, 500, 3, generator=torch.Generator().manual_seed(0))
    chosen = farthest_points(points, 30)[0]
    assert torch.equal(chosen[0], points[0, 0])
    for step in range(1, 30):
        gaps = (points[0, :, None] - chosen[:step]).norm(dim=-1).amin(1)
        assert torch.equal(chosen[step], points[0, gaps.argmax()])


def test_an_exhausted_cloud_repeats_its_first_row():
    cloud = Packed.of([torch.eye(3), torch.tensor([[0.0, 0, 0], [1, 0, 0], [5, 0, 0]])])
    assert farthest_rows(cloud, 5)[1].tolist() == [3, 5, 4, 3, 3]
