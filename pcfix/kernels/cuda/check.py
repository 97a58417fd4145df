"""The Triton kernels against their plain twins, on a small batch."""

import torch

from pcfix.kernels.autograd import check_edge_message
from pcfix.kernels.cuda import edge_message, farthest, neighbours
from pcfix.kernels.cuda.morton import FusedTree
from pcfix.kernels.packed import Packed, gather
from pcfix.kernels.plain import farthest as plain_farthest
from pcfix.kernels.plain import neighbours as plain_neighbours


def check(device: torch.device) -> None:
    """Raises if a kernel cannot be built for `device`, or gives another answer."""
    _check_search(device)
    _check_farthest(device)
    check_edge_message(edge_message, device, gradients=True)


def _check_search(device: torch.device) -> None:
    cloud = Packed(torch.randn(330, 3, generator=torch.Generator().manual_seed(0)).to(device), (0, 40, 330))
    fused, plain = FusedTree(cloud), plain_neighbours.MortonTree(cloud)
    for k in 8, 16:
        found = neighbours.search(cloud, fused, k), plain_neighbours.search(cloud, plain, k)
        reach = [(gather(cloud.points, rows) - cloud.points[:, None]).norm(dim=-1) for rows in found]
        torch.testing.assert_close(*reach, msg="the neighbour search differs")


def _check_farthest(device: torch.device) -> None:
    """Whole numbers leave nothing to round, and give ties. One cloud runs out, and one spans two blocks."""
    size = 2 * farthest.BLOCK
    points = torch.randint(12, (size, 3), generator=torch.Generator().manual_seed(0)).float()
    cloud = Packed(points.to(device), (0, 5, size))
    if not torch.equal(farthest.farthest_rows(cloud, 12), plain_farthest.farthest_rows(cloud, 12)):
        raise AssertionError("the farthest points differ")
