"""Times the first `pcfix denoise` on a machine, which compiles the kernels.

    python benchmarks/first_run.py [--record]

--record first rewrites pcfix/jit/first_run.txt, which tells the compile helper what that command needs. Use it after
adding a kernel to denoising, or changing one's arguments.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pcfix
from pcfix.jit.helper import LIST
from pcfix.jit.linking import Kernel

SAMPLE = Path(__file__).parents[1] / "docs/sample.ply"


def record() -> None:
    used: dict[Kernel, list[str]] = {}
    compile = Kernel.compile

    def recording(kernel: Kernel, types: tuple) -> object:
        used.setdefault(kernel, []).append(repr(types))
        return compile(kernel, types)

    denoiser = pcfix.Denoiser(device="cpu")  # this loads the int16 kernels, which not every processor may compile
    Kernel.compile = recording
    denoiser.denoise_all([pcfix.read(SAMPLE)])
    lines = ["\t".join([kernel.__module__, kernel.__name__, *signatures]) for kernel, signatures in used.items()]
    LIST.write_text("\n".join(["# Written by benchmarks/first_run.py --record", *lines, ""]), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--record", action="store_true")
    if parser.parse_args().record:
        record()
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "pcfix", "denoise", SAMPLE, "-o", Path(folder, "clean.ply"), "--quiet"]
        for run in "first", "second":
            start, before = time.perf_counter(), sum(os.times()[2:4])
            subprocess.run(command, check=True, env=os.environ | {"NUMBA_CACHE_DIR": folder})
            print(f"{run} run: {time.perf_counter() - start:.1f} s, {sum(os.times()[2:4]) - before:.1f} CPU s")


if __name__ == "__main__":
    main()
