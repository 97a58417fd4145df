"""Stand-ins for the Triton kernels on pretend cards. `kernels/test_triton.py` tests the kernels themselves."""

import torch
from pretend.cuda import PLAIN_CARD, caller, card_of, tensors_in
from scipy.spatial import KDTree
from torch.utils._python_dispatch import _disable_current_modes

from pcfix.kernels import backends
from pcfix.kernels.cpu import edge_message as cpu_edge
from pcfix.kernels.cpu import farthest as cpu_farthest
from pcfix.kernels.packed import Packed


class Kernel:
    """Checks what a launch needs, counts it, and lets `compute` fill the outputs."""

    def __init__(self, cards, compute):
        self.cards, self.compute = cards, compute

    def __getitem__(self, grid):
        return self.launch

    def launch(self, *args, **options):
        for tensor in tensors_in(args):
            assert card_of(tensor) == self.cards.named("cuda"), "a tensor is not on the current card"
            assert tensor.is_contiguous()
        self.cards.launches[caller()] += 1
        with torch._C.DisableTorchFunction(), _disable_current_modes(), torch.autocast("cpu", enabled=False):
            self.compute(*args)


def in_float32(*tensors):
    return [tensor.float() if tensor.is_floating_point() else tensor for tensor in tensors]


def forward(own, other, index, geometry, weights, out, *sizes):
    out.copy_(cpu_edge.forward(*in_float32(own, other, index, geometry, weights)))


def backward(own, other, index, geometry, weights, d_out, d_own, d_other, d_weights, *sizes):
    gradients = cpu_edge.backward(*in_float32(own, other, index, geometry, weights, d_out))
    d_own.copy_(gradients[0])
    d_other.add_(gradients[1])
    d_weights.zero_()[0] = gradients[2]


def sample(columns, offsets, gaps, out, n, count, block):
    out.copy_(cpu_farthest.farthest_rows(Packed(columns.T.contiguous(), tuple(offsets.tolist())), count))


def locate(points, bounds, lines, located, codes, *sizes):
    codes.copy_(torch.arange(len(bounds) - 1).repeat_interleave(bounds.diff()))
    located.copy_(torch.cat([points, codes[:, None]], 1))


def reach(queries, their_codes, points, codes, bounds, out, *sizes):
    out.fill_(1e38)


def search(queries, reach, points, boxes, order, out, n, count, first_leaf, k, *sizes):
    for cloud in queries[:, 3].unique():
        asked, rows = queries[:, 3] == cloud, (points[:, 3] == cloud).nonzero()[:, 0]
        near = KDTree(points[rows, :3].numpy()).query(queries[asked, :3].numpy(), range(1, k + 1))[1]
        out[asked] = order[rows[torch.from_numpy(near) % len(rows)]].int()


STAND_INS = {
    "edge_message._forward": forward,
    "edge_message._backward": backward,
    "farthest._sample": sample,
    "morton._locate": locate,
    "morton._reach": reach,
    "neighbours._search": search,
}


def stand_in(cards, monkeypatch):
    """PLAIN_CARD does without Triton, as on Windows."""
    passes = backends.triton_passes
    monkeypatch.setattr(backends, "triton_passes", lambda card: card != PLAIN_CARD and passes(card))
    for name, compute in STAND_INS.items():
        monkeypatch.setattr(f"pcfix.kernels.cuda.{name}", Kernel(cards, compute))
