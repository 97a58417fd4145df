"""Reading and writing in a forked process, such as a DataLoader's worker.

polars and lazrs each start one pool of threads for good. A forked child lacks those threads and would wait for them
forever, so it hands its files to a fresh Python process, which ends with it.
"""

import functools
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from pcfix.errors import FileError
from pcfix.formats.streams import is_standard_stream

Result = TypeVar("Result")
_lacks_threads, _lock = False, threading.Lock()


def fork_safely(function: Callable[..., Result], path: str | os.PathLike[str], *arguments: Any) -> Result:
    """`function(path, *arguments)`, in the helper if need be. The arguments and the result must pickle."""
    if not _lacks_threads or is_standard_stream(path):
        return function(path, *arguments)
    with _lock:
        helper = _helper()
        assert helper.stdin and helper.stdout
        try:
            pickle.dump((Path.cwd(), function, (os.fspath(path), *arguments)), helper.stdin)
            helper.stdin.flush()
            answer = pickle.load(helper.stdout)
        except BaseException as error:  # its next answer would be to this question
            _helper.cache_clear()
            helper.terminate()
            if isinstance(error, EOFError | OSError | pickle.UnpicklingError):
                raise FileError(path, "the process that was working on it has ended; is memory short?") from error
            raise
    if isinstance(answer, Exception):
        raise answer
    return answer


@functools.cache
def _helper() -> subprocess.Popen[bytes]:
    line = [sys.executable, "-c", f"import sys; sys.path = {sys.path!r}; from {__name__} import serve; serve()"]
    return subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)


def serve() -> None:
    """The helper's life: it answers each call until its input is closed."""
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        folder, function, arguments = pickle.load(sys.stdin.buffer)
        try:
            os.chdir(folder)
            answer = function(*arguments)
        except Exception as error:
            answer = error
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.flush()


def _after_fork() -> None:
    global _lacks_threads, _lock
    _lacks_threads, _lock = bool({"polars", "lazrs"} & sys.modules.keys()), threading.Lock()
    _helper.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
