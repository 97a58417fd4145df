"""How the benchmarks keep time."""

import math
import subprocess
import time
from collections.abc import Callable
from functools import partial


def best(
    runs: dict[str, Callable[[], object]], repeats: int, before: Callable[[], object] = lambda: None
) -> dict[str, float]:
    """Each one's shortest time. They take turns, so that a busy moment is unlikely to favour one."""
    seconds = dict.fromkeys(runs, math.inf)
    for _ in range(repeats):
        for name, run in runs.items():
            before()
            start = time.perf_counter()
            run()
            seconds[name] = min(seconds[name], time.perf_counter() - start)
    return seconds


def command(*line: object) -> Callable[[], object]:
    return partial(subprocess.run, list(map(str, line)), check=True, capture_output=True)
