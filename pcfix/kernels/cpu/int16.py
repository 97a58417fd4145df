"""The int16 backend: all that the layers need of the integer kernels, and its self-check."""

import torch
import torch.nn.functional as F

from pcfix.kernels.cpu import simd
from pcfix.kernels.cpu.graph_layer import graph_layer
from pcfix.kernels.cpu.int16_matmul import can_pack, linear, pack
from pcfix.kernels.plain.edge import edge_message

__all__ = ["can_pack", "check", "graph_layer", "is_supported", "linear", "pack"]


def is_supported() -> bool:
    """Whether this processor has the instructions: x86 with AVX2."""
    return simd.HAS_PAIR_PRODUCTS


def check() -> None:
    """Raises if a kernel cannot be compiled, or differs from float32."""
    generator = torch.Generator().manual_seed(0)
    h, weight, edge_weights, geometry = (
        torch.randn(shape, generator=generator) for shape in ((7, 32), (32, 32), (9, 32), (7, 2, 4))
    )
    rows = torch.randint(7, (7, 2), generator=generator, dtype=torch.int32)
    with torch.autocast("cpu", enabled=False):
        features = F.linear(h, weight)
        plain = h + F.linear(
            F.linear(edge_message(features, features, rows, geometry, edge_weights), weight).relu(), weight
        )
    fused = graph_layer(h.clone(), h, (rows, geometry), edge_weights, [pack(weight, None)] * 4)
    if not (fused - plain).norm() <= 0.01 * plain.norm():
        raise AssertionError("the graph layer differs")
