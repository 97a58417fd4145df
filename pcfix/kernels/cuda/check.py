"""The Triton kernels against their plain twins, on a small batch."""

import torch

from pcfix.kernels.autograd import check_edge_message
from pcfix.kernels.cuda import edge_message, neighbours
from pcfix.kernels.packed import Packed, gather
from pcfix.kernels.plain.neighbours import search as plain_search


def check(device: torch.device) -> None:
    """Raises if a kernel cannot be built for `device`, or gives another answer."""
    cloud = Packed(torch.randn(330, 3, generator=torch.Generator().manual_seed(0)).to(device), (0, 40, 330))
    for k in 8, 16:
        found = neighbours.search(cloud, cloud, k), plain_search(cloud, cloud, k)
        reach = [(gather(cloud.points, rows) - cloud.points[:, None]).norm(dim=-1) for rows in found]
        torch.testing.assert_close(*reach, msg="the neighbour search differs")
    check_edge_message(edge_message, device, gradients=True)
