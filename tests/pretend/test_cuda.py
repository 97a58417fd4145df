"""The pretend cards notice what they are there to notice."""

import pytest
import torch
from pretend.cuda import CARD, PLAIN_CARD

from pcfix.kernels.transfer import start_download, to_device


@pytest.mark.parametrize(
    "mistake",
    [
        lambda x: x + torch.ones(4),
        lambda x: torch.cat([x, torch.ones(4, device=PLAIN_CARD)]),
        lambda x: torch.ones(4)[x.long()],
        lambda x: x.index_select(0, torch.arange(2)),
        lambda x: torch.nn.Linear(4, 1)(x),
        lambda x: x[1:].numpy(),
        lambda x: torch.rand(1, device=x.device, generator=torch.Generator()),
    ],
)
@pytest.mark.parametrize("mode", [torch.enable_grad, torch.inference_mode])
def test_mixing_devices_raises(cards, mistake, mode):
    with mode(), pytest.raises((RuntimeError, TypeError), match="device"):
        mistake(torch.ones(4, device=CARD))


@pytest.mark.parametrize(
    ("work", "waits"),
    [
        (lambda x: x.sum().item(), 1),
        (lambda x: bool(x.any()), 1),
        (lambda x: x.tolist(), 1),
        (lambda x: x.cpu(), 1),
        (lambda x: x[x > 0], 1),
        (lambda x: x[[0, 2]], 1),
        (lambda x: x.nonzero(), 1),
        (lambda x: x.copy_(torch.ones(4)), 1),
        (lambda x: torch.ones(4).to(x), 1),
        (lambda x: torch.ones(4).to(x.device, non_blocking=True), 1),
        (lambda x: torch.tensor([1, 2], device=x.device), 1),
        (lambda x: x[x.long()] * torch.tensor(2.0) + to_device(torch.ones(4), x.device), 0),
    ],
)
@pytest.mark.parametrize("mode", [torch.enable_grad, torch.inference_mode])
def test_waits_are_counted(cards, work, waits, mode):
    with mode():
        work(torch.ones(4, device=CARD))
    assert cards.waits.total() == waits


def test_launches_and_memory_are_counted_in_both_passes(cards):
    x = torch.ones(1000, device=CARD, requires_grad=True)
    cards.reset()
    (x.view(10, 100) * 2).T.sum()
    assert (cards.launches.total(), cards.peak, cards.bytes) == (2, 4004, 4000)
    (x * 2).sum().backward()
    assert cards.launches.total() > 4 and x.grad.device == CARD and x.grad.tolist() == [2] * 1000


def test_a_download_is_only_there_once_it_is_waited_for(cards):
    x = torch.ones(2, device=CARD)
    assert x.to("cpu", non_blocking=True).isnan().all()
    assert start_download(x)().numpy().tolist() == [1, 1]
    assert not cards.waits and cards.event_waits == 1
