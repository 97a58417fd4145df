import ctypes
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

import pcfix
from pcfix.geometry.kdtree import KDTree
from pcfix.jit import helper, linking


def test_a_kernel_is_compiled_again_when_one_that_it_calls_changes(tmp_path):
    (package := tmp_path / "pcfix").mkdir()
    shutil.copytree(Path(pcfix.__file__).with_name("jit"), package / "jit")
    (package / "__init__.py").touch()
    kernel = "from pcfix.jit import jit\n{}\n@jit()\ndef {}():\n    return {}\n"
    (package / "outer.py").write_text(kernel.format("from pcfix.inner import inner", "outer", "inner()"))
    for answer in "1", "22":
        (package / "inner.py").write_text(kernel.format("", "inner", answer))
        line = [sys.executable, "-c", "from pcfix.outer import outer; print(outer())"]
        assert subprocess.run(line, cwd=tmp_path, capture_output=True, text=True).stdout.strip() == answer


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the two may bring different OpenMP libraries")
def test_kernels_share_torchs_threads_even_where_tbb_is_installed():
    pytest.importorskip("numba.np.ufunc.omppool")
    KDTree(np.eye(3))
    assert numba.threading_layer() == "omp"


def test_the_helpers_list_names_what_denoising_compiles():
    """If not, run benchmarks/first_run.py --record."""
    pcfix.denoise(pcfix.read(Path(__file__).parents[1] / "docs/sample.ply"), device="cpu")
    for each in helper.listed():
        assert set(each.argument_types()) <= set(each.kernel().signatures), each.name


AHEAD = r"""
import os, signal, sys, numpy as np
from pathlib import Path
from numba.core.caching import NullCache
from pcfix.geometry import distinct
from pcfix.jit import helper
lines = helper.LIST.read_text().splitlines()
helper.LIST = Path("list.txt")
helper.LIST.write_text(next(line for line in lines if "_find_first" in line) + "\npcfix.errors\tgone\t(int64,)")
{before}
try:
    with helper.compiling_ahead():
        {inside}
        distinct.distinct(np.eye(3))
except KeyboardInterrupt:
    pass
try:
    os.waitpid(-1, os.WNOHANG)
except ChildProcessError:
    print(len(distinct._find_first.stats.cache_hits), len(distinct._find_first.signatures))
"""


@pytest.mark.skipif(os.name != "posix" or not linking.IS_TESTED, reason="needs waitpid, and a numba that is helped")
@pytest.mark.parametrize(
    ("before", "inside", "loaded_and_ready"),
    [
        ("", "", "1 1"),
        ("sys.executable = 'no-such-python'", "", "0 1"),
        ("sys.executable = 'false'", "", "0 1"),
        ("distinct._find_first._cache = NullCache()", "assert not helper.Kernel.before_compiling", "0 1"),
        ("signal.signal(signal.SIGINT, signal.default_int_handler)", "signal.raise_signal(signal.SIGINT)", "0 0"),
    ],
    ids=["helps", "cannot start", "dies", "no cache", "interrupted"],
)
def test_a_helper_compiles_ahead_and_is_gone_afterwards(tmp_path, before, inside, loaded_and_ready):
    line = [sys.executable, "-c", AHEAD.format(before=before, inside=inside)]
    settings = {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_NUM_THREADS": "2"}
    ran = subprocess.run(line, cwd=tmp_path, env=os.environ | settings, capture_output=True, text=True, timeout=120)
    assert (ran.stdout.strip(), ran.stderr) == (loaded_and_ready, "")


@pytest.mark.skipif(not linking.IS_TESTED, reason="numba's own way of compiling loses it")
def test_ctrl_c_inside_llvm_is_not_lost(monkeypatch):
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    interrupt = ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal.SIGINT))  # a callback, as LLVM's are
    optimise = linking._Library._optimize_final_module
    monkeypatch.setattr(linking._Library, "_optimize_final_module", lambda self: (interrupt(), optimise(self)))
    kernel = linking.Kernel(lambda: 7, {}, {"nopython": True})
    try:
        with pytest.raises(KeyboardInterrupt):
            kernel()
        assert kernel() == 7 and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, usual)
