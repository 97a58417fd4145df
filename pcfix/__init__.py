"""Repair 3D point clouds. Names load on first use, so that importing pcfix does not import torch."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pcfix.errors import FileError, PcfixError, UsageError

if TYPE_CHECKING:
    from pcfix.cloud import Batch, Cloud
    from pcfix.completion import Completer, complete
    from pcfix.denoising import Denoiser, denoise
    from pcfix.evaluation import evaluate
    from pcfix.formats import read, read_chunks, write
    from pcfix.upsampling import Upsampler, upsample

__version__ = "0.3.0"
__all__ = [
    "Batch",
    "Cloud",
    "Completer",
    "Denoiser",
    "FileError",
    "PcfixError",
    "Upsampler",
    "UsageError",
    "complete",
    "denoise",
    "evaluate",
    "read",
    "read_chunks",
    "upsample",
    "write",
]

_HOMES = {
    "Batch": "cloud",
    "Cloud": "cloud",
    "Completer": "completion",
    "Denoiser": "denoising",
    "Upsampler": "upsampling",
    "complete": "completion",
    "denoise": "denoising",
    "evaluate": "evaluation",
    "read": "formats",
    "read_chunks": "formats",
    "upsample": "upsampling",
    "write": "formats",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pcfix' has no attribute {name!r}")
    return getattr(import_module(f"pcfix.{_HOMES[name]}"), name)
