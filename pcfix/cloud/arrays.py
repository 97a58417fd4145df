"""NumPy arrays from the tensors of other libraries, none of which is imported for it."""

import sys
from typing import Any

import numpy as np

from pcfix.errors import UsageError


def as_array(given: Any) -> np.ndarray:
    """Shares the memory where it can. A tensor may be on any device and need gradients; none flow back."""
    torch = sys.modules.get("torch")
    try:
        if torch and isinstance(given, torch.Tensor):
            is_narrow = given.is_floating_point() and given.element_size() < 4  # NumPy has no bfloat16
            return (given.detach().float() if is_narrow else given).numpy(force=True)
        return given.cpu().numpy() if comes_from(given, "open3d") and hasattr(given, "numpy") else np.asarray(given)
    except (TypeError, ValueError, RuntimeError) as error:
        cause = str(error).partition("\n")[0]
        raise UsageError(f"this {type(given).__name__} cannot be read as one array: {cause}") from error


def as_points(points: Any) -> np.ndarray:
    """(N, 3) float64."""
    array = as_array(points)
    try:
        with np.errstate(invalid="ignore"):  # a signalling NaN is a NaN like any other
            array = array.astype(np.float64, casting="same_kind" if array.dtype.kind in "cV" else "unsafe", copy=False)
    except (TypeError, ValueError):
        raise UsageError(f"points must be real numbers of shape (N, 3), not this {type(points).__name__}") from None
    if array.ndim != 2 or array.shape[1] != 3:
        raise UsageError(f"points must have shape (N, 3), not {array.shape}")
    return array


def comes_from(given: object, library: str) -> bool:
    """Whether that library defines the object's class, or one that it inherits from."""
    return any(kind.__module__.partition(".")[0] == library for kind in type(given).__mro__)
