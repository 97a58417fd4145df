"""`plain.planes.local_planes` as a CPU kernel."""

import numba
import numpy as np
from torch import Tensor

from pcfix.jit import jit
from pcfix.kernels.cpu.arrays import empty
from pcfix.kernels.plain.planes import SOFTNESS


def local_planes(geometry: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Three views of one (13, N) tensor."""
    out = empty(13, len(geometry))
    _planes(geometry.contiguous().numpy(), out.numpy())
    return out[:9].unflatten(0, (3, 3)), out[9:12], out[12:]


@jit(parallel=True, fastmath=True, error_model="numpy")
def _planes(geometry: np.ndarray, out: np.ndarray) -> None:
    share = 1 / geometry.shape[1]
    for i in numba.prange(len(geometry)):
        x = y = z = xx = yy = zz = xy = xz = yz = 0.0
        for k in range(geometry.shape[1]):
            u, v, w = np.float64(geometry[i, k, 0]), np.float64(geometry[i, k, 1]), np.float64(geometry[i, k, 2])
            x, y, z = x + u, y + v, z + w
            xx, yy, zz, xy, xz, yz = xx + u * u, yy + v * v, zz + w * w, xy + u * v, xz + u * w, yz + v * w
        x, y, z = x * share, y * share, z * share
        xx, yy, zz = xx * share - x * x, yy * share - y * y, zz * share - z * z
        xy, xz, yz = xy * share - x * y, xz * share - x * z, yz * share - y * z
        spread = xx + yy + zz + 1e-12
        xx, yy, zz = xx / spread + SOFTNESS, yy / spread + SOFTNESS, zz / spread + SOFTNESS
        xy, xz, yz = xy / spread, xz / spread, yz / spread
        a, b, c = yy * zz - yz * yz, xx * zz - xz * xz, xx * yy - xy * xy
        ab, ac, bc = xz * yz - xy * zz, xy * yz - xz * yy, xy * xz - yz * xx
        trace = a + b + c
        out[12, i] = np.sqrt(max((xx * a + xy * ab + xz * ac) / trace, 0.0) * spread)
        norm = trace / (a * a + b * b + c * c + 2 * (ab * ab + ac * ac + bc * bc))
        for row, (p, q, r) in enumerate(((a, ab, ac), (ab, b, bc), (ac, bc, c))):
            out[3 * row, i], out[3 * row + 1, i], out[3 * row + 2, i] = p * norm, q * norm, r * norm
            out[9 + row, i] = (p * x + q * y + r * z) * norm
