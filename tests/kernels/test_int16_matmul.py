import os
import subprocess
import sys

import pytest
import torch
import torch.nn.functional as F

from pcfix.kernels.cpu import int16_matmul, simd
from pcfix.kernels.edge import Edges
from pcfix.kernels.epilogue import ADD, GELU, RELU
from pcfix.models.block import GraphBlock

pytestmark = pytest.mark.skipif(not simd.HAS_PAIR_PRODUCTS, reason="this processor multiplies in floats")


def row_errors(ours, twin):
    return (ours - twin).norm(dim=-1) / twin.norm(dim=-1)


@pytest.mark.parametrize(("rows", "inputs", "outputs"), [(1, 32, 32), (53, 64, 128), (200, 1024, 256)])
def test_integer_products_match_floats_at_any_scale_of_a_row(rows, inputs, outputs):
    torch.manual_seed(rows)
    x, weight = (
        torch.randn(rows, inputs) * 10 ** (6 * torch.randn(rows, 1)).clamp(-15, 15),
        torch.randn(outputs, inputs),
    )
    assert (
        row_errors(int16_matmul.linear(x, int16_matmul.pack(weight, None)).double(), (x @ weight.T).double()).max()
        < 2e-3
    )


def test_what_follows_a_product_matches_torch():
    torch.manual_seed(0)
    x, weight, bias, total = torch.randn(2, 31, 64), torch.randn(96, 64) / 2, torch.randn(96), torch.randn(2, 31, 96)
    packed, plain = int16_matmul.pack(weight, bias), F.linear(x, weight, bias)
    twins = {RELU: plain.relu(), GELU: F.gelu(plain), ADD: total + plain}
    for then, twin in twins.items():
        torch.testing.assert_close(int16_matmul.linear(x, packed, total.clone(), then), twin, atol=5e-3, rtol=0)


def test_the_largest_sums_do_not_overflow():
    ones = torch.ones(32, 1024)
    assert int16_matmul.linear(-ones, int16_matmul.pack(ones, None)) == pytest.approx(-1024, rel=2e-3)


def test_zeros_stay_zeros_and_nan_spoils_only_its_own_row():
    x, weight = torch.zeros(7, 32), torch.eye(32)
    x[3, 5], weight[0] = torch.nan, 0
    out = int16_matmul.linear(x, int16_matmul.pack(weight, None), then=RELU)
    assert out[3].isnan().all() and not out[[0, 1, 2, 4, 5, 6]].any()


@pytest.mark.parametrize(("count", "width", "source_width"), [(5, 32, None), (433, 64, 128), (200, 128, None)])
def test_the_fused_block_matches_its_layers(count, width, source_width):
    torch.manual_seed(count)
    block, h = GraphBlock(width, source_width), torch.randn(count, width)
    source = torch.randn(count, source_width) if source_width else None
    edges = Edges(torch.randint(count, (count, 16), dtype=torch.int32), torch.randn(count, 16, 4))
    twin = block(h, edges, source).detach()
    with torch.no_grad():
        torch.testing.assert_close(block(h.clone(), edges, source), twin)
        for layer in block.requires_grad_(False).children():
            layer.pack()
        assert 0 < row_errors(block(h.clone(), edges, source) - h, twin - h).max() < 2e-3


def test_the_kernel_compiles_to_the_fused_instruction_of_newer_processors(tmp_path):
    script = """
import numba
from pcfix.kernels.cpu.int16_matmul import multiply_tile
kernel = numba.njit("void(f4[:, ::1], i4[:, :, ::1], f4[:, ::1], i8, i4[::1])")(multiply_tile.py_func)
print(*(line for line in kernel.inspect_asm(kernel.signatures[0]).splitlines() if "zmm" in line))
"""
    target = {"NUMBA_CPU_NAME": "icelake-server", "NUMBA_CPU_FEATURES": "+avx2,+avx512bw"}
    environment = os.environ | target | {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert b"vpdpwssd" in subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True).stdout
