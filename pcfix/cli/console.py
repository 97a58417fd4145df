"""Messages for people. They go to stderr, and as plain text, because they hold file names."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def complain(message: str) -> None:
    say(f"error: {message}")


class _Speaker(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        label = getattr(record, "label", "warning" if record.levelno >= logging.WARNING else None)
        say(f"{label}: {record.getMessage()}" if label else record.getMessage())


def show_log(quiet: bool = False) -> None:
    """Passes on what the library logs, such as a compilation or a fallback."""
    log = logging.getLogger("pcfix")
    log.handlers = [_Speaker()]
    log.setLevel(logging.WARNING if quiet else logging.INFO)


@contextmanager
def progress_bar(label: str, quiet: bool) -> Iterator[Callable[[float], None]]:
    """Yields a function to call with each further share of the work done. Without a terminal nothing is drawn."""
    if quiet or not sys.stderr.isatty():
        yield lambda share: None
        return
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    with Progress(console=console, transient=True, redirect_stdout=False, speed_estimate_period=300) as progress:
        task = progress.add_task(label, total=1.001)  # never "finished" while outputs are still being written
        progress.update(task, advance=0)
        yield lambda share: progress.advance(task, share)
