"""Triton reads TRITON_INTERPRET when a kernel is defined, so these run in processes of their own."""

import ast
import logging
import os
import subprocess
import sys

import pytest
import torch

from pcfix.kernels.backends import triton_passes

pytest.importorskip("triton")

SMALL_CLOUDS = """
import torch
from pcfix.kernels.cuda import farthest, morton, neighbours as triton_search
from pcfix.kernels.plain import neighbours as twin
from pcfix.kernels.packed import Packed
from pcfix.kernels.cuda.check import check
check(torch.device("cpu"))
torch.manual_seed(0)
among, queries = Packed(torch.rand(100, 3), (0, 3, 100)), Packed(torch.rand(40, 3) * 1.2 - 0.1, (0, 10, 40))
among.points[60:70] = among.points[60]
trees = morton.FusedTree(among), twin.MortonTree(among)
located = [tree.locate(queries) for tree in trees]
assert torch.equal(located[0].points, located[1].points) and (located[0].codes == located[1].codes).sum() >= 38
for k in 1, 5:
    torch.testing.assert_close(*(tree.reach(located[1], k).clamp(max=9) for tree in trees))
    found = triton_search.search(queries, trees[0], k), twin.search(queries, trees[1], k)
    fused, plain = (among.points[rows] for rows in found)
    assert torch.equal(fused[:, :3], plain[:, :3]) and torch.equal(fused[10:], plain[10:])
diverged = Packed(torch.full((9, 3), torch.nan), (0, 4, 9))
rows = triton_search.search(diverged, morton.FusedTree(diverged), 4)
assert rows.min() >= 0 and rows.max() < 9
first, second = farthest.farthest_rows(diverged, 3).tolist()
assert set(first) <= set(range(4)) and set(second) <= set(range(4, 9))
"""

BUILD_FOR_HOPPER = """
import warnings
import triton
warnings.filterwarnings("error", "TRITON_")  # users would see it
from triton.backends.compiler import GPUTarget
from pcfix.kernels.cuda import OPTIONS, edge_message as triton_edge, farthest, morton, neighbours as triton_search
sizes = dict(K=16, SLOTS=16, PACKET=32, LEAF=32, FAN=8, E=64, ROWS=16, BLOCK=farthest.BLOCK)
for kernel, types, warps in [
    (triton_search._search, "*fp32 *fp32 *fp32 *fp32 *i64 *i32 i32 i32 i32", 1),
    (morton._locate, "*fp32 *i64 *fp32 *fp32 *i64 i32 i32 i32 i32", 4),
    (morton._reach, "*fp32 *i64 *fp32 *i64 *i64 *fp32 i32 i32", 4),
    (farthest._sample, "*fp32 *i64 *fp32 *i64 i32 i32", farthest.WARPS),
    (triton_edge._forward, "*bf16 *bf16 *i32 *fp32 *fp32 *bf16 i32", 4),
    (triton_edge._backward, "*bf16 *bf16 *i32 *fp32 *fp32 *bf16 *bf16 *fp32 *fp32 i32", 4),
]:
    constants = {name: sizes[name] for name in kernel.arg_names if name in sizes}
    signature = dict(zip(kernel.arg_names, types.split()))
    if not triton.__version__.startswith("3.2."):
        signature |= dict.fromkeys(constants, "constexpr")
    source = triton.compiler.ASTSource(kernel, signature, constants)
    assert triton.compile(source, GPUTarget("cuda", 90, 32), {"num_warps": warps, **OPTIONS}).asm["cubin"]
"""


def run(script, **environment):
    done = subprocess.run([sys.executable, "-c", script], env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_kernels_match_their_twins_in_the_interpreter():
    run(SMALL_CLOUDS, TRITON_INTERPRET="1")


def test_kernels_compile_for_a_gpu(tmp_path):
    run(BUILD_FOR_HOPPER, TRITON_CACHE_DIR=str(tmp_path))


def test_a_wrong_kernel_is_caught_with_a_message(monkeypatch, caplog):
    from pcfix.kernels.cuda import neighbours as triton_search
    from pcfix.kernels.plain import neighbours as twin

    monkeypatch.setattr("pcfix.kernels.cuda.check.FusedTree", twin.MortonTree)
    monkeypatch.setattr(triton_search, "search", lambda *given: twin.search(*given).roll(1, 0))
    with caplog.at_level(logging.WARNING):
        assert not triton_passes(torch.device("cpu"))
    assert "the neighbour search differs" in caplog.text and "plain torch" in caplog.text


def test_the_warning_gives_the_compilers_reason(monkeypatch, caplog):
    from triton.compiler import CompilationError

    def fail(device):
        line = ast.parse("source").body[0]
        raise CompilationError("caller()", line) from CompilationError("callee()", line, "the real reason")

    monkeypatch.setattr("pcfix.kernels.cuda.check.check", fail)
    assert not triton_passes(torch.device("cpu"))
    assert "(the real reason)" in caplog.text


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_kernels_match_their_twins_on_the_gpu():
    assert triton_passes(torch.device("cuda"))
