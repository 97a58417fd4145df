"""What happens when a numba release breaks the kernels that rest on its internals."""

import subprocess
import sys

import pytest
import torch

from pcfix.kernels import backends
from pcfix.kernels.cpu import int16

WITHOUT_SIMD = """
import sys
sys.modules["pcfix.kernels.cpu.simd"] = None  # importing it fails
import torch
from pcfix.kernels.edge import Edges
from pcfix.kernels.plain.edge import edge_message
from pcfix.models.block import GraphBlock
block, h = GraphBlock(32).requires_grad_(False), torch.randn(50, 32)
edges = Edges(torch.randint(50, (50, 8), dtype=torch.int32), torch.randn(50, 8, 4))
expected = h + block.out(block.hidden.relu(edge_message(block.own(h), block.other(h), *edges, block.edge)))
for layer in block.children():
    layer.pack()
with torch.inference_mode():
    torch.testing.assert_close(block(h.clone(), edges), expected, atol=1e-4, rtol=1e-4)
import pcfix.denoising, pcfix.completion
"""


def test_networks_run_in_float32_when_the_simd_module_cannot_be_imported():
    done = subprocess.run([sys.executable, "-c", WITHOUT_SIMD], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("using plain torch") == 2


@pytest.mark.skipif(not int16.is_supported(), reason="this processor multiplies in floats")
def test_int16_kernels_that_give_wrong_answers_are_not_used(monkeypatch, caplog):
    assert backends.int16_backend() is int16
    monkeypatch.setattr(int16, "graph_layer", lambda h, *rest: torch.zeros_like(h))
    assert backends.int16_backend.__wrapped__() is None
    assert "the graph layer differs" in caplog.text
