"""Repair 3D point clouds. Names load on first use, so that importing pcfix does not import torch."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pcfix.errors import FileError, PcfixError, UsageError

if TYPE_CHECKING:
    from pcfix.denoising import Denoiser, denoise
    from pcfix.evaluation import evaluate
    from pcfix.formats import Cloud, read, write

__version__ = "0.1.0"
__all__ = ["Cloud", "Denoiser", "FileError", "PcfixError", "UsageError", "denoise", "evaluate", "read", "write"]

_HOMES = {
    "Cloud": "formats",
    "Denoiser": "denoising",
    "denoise": "denoising",
    "evaluate": "evaluation",
    "read": "formats",
    "write": "formats",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pcfix' has no attribute {name!r}")
    return getattr(import_module(f"pcfix.{_HOMES[name]}"), name)
