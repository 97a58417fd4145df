"""Where the networks run, on how many threads, in what batches and in what precision."""

import functools
import logging
import os
import warnings

import numba
import torch
from llvmlite import binding

from pcfix.errors import UsageError
from pcfix.kernels.backends import Backend, backend_of
from pcfix.kernels.failures import cause_of

log = logging.getLogger(__name__)

BATCH_POINTS = {"cpu": 330_000, "cuda": 3_000_000, "mps": 120_000}  # at most, halos included
# The denoiser's peak in float32. Plain torch stores a message for each edge and channel.
BYTES_A_POINT = {Backend.TRITON: 3_600, Backend.PLAIN: 16_000}
SHARE_OF_CARD = 0.5  # the rest is for the driver, a display, and the gaps between torch's blocks
# Plain RuntimeErrors say these: from MPS and CUDA, from cuBLAS and cuDNN, and from the CPU.
OUT_OF_MEMORY = ("out of memory", "status_alloc_failed", "defaultcpuallocator")


def choose_device(name: str = "auto") -> torch.device:
    """The device that `name` means: `auto`, `cpu`, `cuda`, `cuda:N` or `mps`.

    Raises UsageError if it is absent, or if this torch cannot compute on it. `auto` then takes the CPU.
    """
    present = ["cpu"]
    if torch.backends.mps.is_available():
        present.insert(0, "mps")
    if torch.cuda.is_available():
        present = ["cuda", *(f"cuda:{i}" for i in range(torch.cuda.device_count())), *present]
    if name not in ("auto", *present):
        raise UsageError(f"there is no device {name!r} here; choose from auto, {', '.join(present)}")
    if name == "auto":
        return _first_choice(torch.device(present[0]))
    if fault := _fault_of(torch.device(name)):
        raise UsageError(f"{fault}; try --device cpu")
    return torch.device(name)


@functools.cache
def _first_choice(device: torch.device) -> torch.device:
    if fault := _fault_of(device):
        log.warning("%s; using the CPU", fault, extra={"label": "note"})
        return torch.device("cpu")
    return device


def _fault_of(device: torch.device) -> str | None:
    """Why a card cannot be used. torch lists every card that the driver does, even one that it has no kernels for."""
    if device.type != "cuda":
        return None
    if device.index is None and "LOCAL_RANK" in os.environ:  # under torchrun, each process keeps to its own card
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
    try:
        with warnings.catch_warnings(action="ignore"):  # torch's own, on such a card, fill a screen
            torch.ones(1, device=device).item()
    except RuntimeError as error:
        return f"torch {torch.__version__} cannot compute on {device} ({cause_of(error)})"
    return None


def batch_points_for(device: torch.device) -> int:
    """How many points to denoise at once. A card's whole memory decides, not what is free, so that runs repeat."""
    if device.type != "cuda":
        return BATCH_POINTS[device.type]
    card = torch.empty(0, device=device).device  # with its index, as the kernels will see it
    memory = SHARE_OF_CARD * torch.cuda.get_device_properties(card).total_memory
    return min(int(memory / BYTES_A_POINT[backend_of(card)]), BATCH_POINTS["cuda"])


def use_threads(count: int) -> None:
    """Limits torch and numba, which otherwise take every core."""
    count = min(count, numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
    numba.set_num_threads(count)
    torch.set_num_threads(count)


@functools.cache
def product_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware multiplies it natively. Flags decide, not a timing, so that runs repeat."""
    if device.type == "cuda":
        with torch.cuda.device(device):  # torch answers for the current card
            native = torch.cuda.is_bf16_supported(including_emulation=False)
    elif device.type == "cpu":
        native = torch.backends.mkldnn.is_available() and binding.get_host_cpu_features().get("avx512bf16", False)
    else:
        native = False
    return torch.bfloat16 if native else torch.float32


def describe(device: torch.device) -> str:
    """The device as messages name it."""
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"cpu ({torch.get_num_threads()} threads)" if device.type == "cpu" else device.type


def is_out_of_memory(error: BaseException) -> bool:
    """Whether the device, which may be the CPU, ran out of memory."""
    return isinstance(error, torch.OutOfMemoryError) or any(words in str(error).lower() for words in OUT_OF_MEMORY)
