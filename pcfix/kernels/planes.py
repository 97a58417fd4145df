"""The plane through each point's neighbours, in a form that needs no sign and no eigenvectors."""

from typing import NamedTuple

from torch import Tensor

from pcfix.kernels.cpu import planes as cpu
from pcfix.kernels.plain import planes as plain


class LocalPlanes(NamedTuple):
    """Lengths are in the unit of the edges."""

    across: Tensor  # (3, 3, N) projects on the normal of a plane, across a line, and changes nothing in a volume
    residual: Tensor  # (3, N) the way to the plane
    roughness: Tensor  # (1, N) about the neighbours' RMS distance from it


def local_planes(geometry: Tensor) -> LocalPlanes:
    """`geometry` (N, k, 4) is that of `Edges`."""
    return LocalPlanes(*(cpu if geometry.is_cpu else plain).local_planes(geometry))
