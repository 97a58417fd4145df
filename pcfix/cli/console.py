"""Messages for people. They go to stderr, and as plain text, because they hold file names."""

import sys


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def complain(message: str) -> None:
    say(f"error: {message}")
