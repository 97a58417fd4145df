"""The cards here are stand-ins: what torch reports of them is patched, and nothing is computed on them."""

from contextlib import contextmanager
from types import SimpleNamespace

import pytest
import torch

from pcfix.errors import UsageError
from pcfix.kernels import devices
from pcfix.kernels.backends import Backend

NO_KERNELS = "CUDA error: no kernel image is available for execution on the device\nCUDA kernel errors might be..."


@pytest.fixture
def probed(monkeypatch):
    """Two cards, and torch has kernels for the second alone. Gives the list of those that were tried."""
    tried = []

    def ones(size, device):
        tried.append(str(device))
        if device.index != 1:
            raise RuntimeError(NO_KERNELS)
        return torch.zeros(size)

    monkeypatch.delenv("LOCAL_RANK", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch, "ones", ones)
    devices._first_choice.cache_clear()
    yield tried
    devices._first_choice.cache_clear()


def test_auto_takes_the_cpu_with_one_note_where_torch_has_no_kernels(probed, caplog):
    assert devices.choose_device() == devices.choose_device() == torch.device("cpu")
    assert probed == ["cuda"]
    (note,) = caplog.messages
    assert "no kernel image" in note and note.endswith("using the CPU") and "\n" not in note


def test_a_named_card_is_used_or_refused(probed):
    assert devices.choose_device("cuda:1") == torch.device("cuda:1")
    with pytest.raises(UsageError, match=r"cuda:0 .*no kernel image.*--device cpu"):
        devices.choose_device("cuda:0")


def test_a_process_of_torchrun_tries_only_its_own_card(probed, monkeypatch):
    monkeypatch.setenv("LOCAL_RANK", "1")
    assert devices.choose_device().type == "cuda" and probed == ["cuda:1"]


def test_each_card_is_asked_about_bfloat16(monkeypatch):
    current = [0]

    @contextmanager
    def on(device):
        current.append(device.index)
        yield
        current.pop()

    monkeypatch.setattr(torch.cuda, "device", on)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: current[-1] == 0)
    dtypes = [devices.product_dtype.__wrapped__(torch.device("cuda", index)) for index in (0, 1)]
    assert dtypes == [torch.bfloat16, torch.float32]


@pytest.mark.parametrize(
    ("gigabytes", "backend", "points"),
    [(80, Backend.TRITON, 3_000_000), (9, Backend.TRITON, 1_250_000), (8, Backend.PLAIN, 250_000)],
)
def test_the_batch_suits_the_card_and_the_backend(monkeypatch, gigabytes, backend, points):
    monkeypatch.setattr(torch, "empty", lambda size, device: SimpleNamespace(device=device))
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda card: SimpleNamespace(total_memory=gigabytes * 1e9))
    monkeypatch.setattr(devices, "backend_of", lambda card: backend)
    assert devices.batch_points_for(torch.device("cuda:0")) == points


def test_running_out_of_memory_is_told_from_other_errors():
    with pytest.raises(RuntimeError) as on_cpu:
        torch.empty(1 << 60, dtype=torch.uint8)
    assert devices.is_out_of_memory(on_cpu.value)
    assert devices.is_out_of_memory(RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate`"))
    assert not devices.is_out_of_memory(RuntimeError(NO_KERNELS))
