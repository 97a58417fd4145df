"""Ctrl-C while numba compiles. LLVM calls back into Python, and an exception there is printed and then lost."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def deferred_interrupts() -> Iterator[None]:
    """Holds back the signals that would raise KeyboardInterrupt, and raises it at the end."""
    numbers, received = [], []
    if threading.current_thread() is threading.main_thread():
        numbers = [each for each in signal.Signals if signal.getsignal(each) is signal.default_int_handler]
    try:
        for number in numbers:
            signal.signal(number, lambda number, frame: received.append(number))
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.default_int_handler)
        if received:
            raise KeyboardInterrupt
