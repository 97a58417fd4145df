import shutil
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

import pcfix
from pcfix.geometry.kdtree import KDTree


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
