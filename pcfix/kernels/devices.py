"""Where the networks run, on how many threads, and in what precision."""

import functools

import numba
import torch
from llvmlite import binding

from pcfix.errors import UsageError


def choose_device(name: str = "auto") -> torch.device:
    """The device that `name` means: `auto`, `cpu`, `cuda`, `cuda:N` or `mps`. Raises UsageError if it is absent."""
    present = ["cpu"]
    if torch.backends.mps.is_available():
        present.insert(0, "mps")
    if torch.cuda.is_available():
        present = ["cuda", *(f"cuda:{i}" for i in range(torch.cuda.device_count())), *present]
    if name not in ("auto", *present):
        raise UsageError(f"there is no device {name!r} here; choose from auto, {', '.join(present)}")
    return torch.device(present[0] if name == "auto" else name)


def use_threads(count: int) -> None:
    """Limits torch and numba, which otherwise take every core."""
    count = min(count, numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
    numba.set_num_threads(count)
    torch.set_num_threads(count)


@functools.cache
def product_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware multiplies it natively. Flags decide, not a timing, so that runs repeat."""
    if device.type == "cuda":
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
    """Whether the device ran out of memory. MPS and CUDA's libraries raise a plain RuntimeError for that."""
    return isinstance(error, torch.OutOfMemoryError) or "out of memory" in str(error).lower()
