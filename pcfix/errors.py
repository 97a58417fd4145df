"""The one family of exceptions. Each message is a single line that a user can act on."""

import os


class PcfixError(Exception):
    """Something could not be done. The command line prints the message and exits."""

    exit_code = 1


class UsageError(PcfixError, ValueError):
    """The options or arguments cannot work."""

    exit_code = 2


class InterruptError(PcfixError):
    """Ctrl-C, as the command line tells it. The argument is the file being worked on, or None."""

    exit_code = 130

    def __str__(self) -> str:
        return f"{self.args[0]}: interrupted" if self.args[0] else "interrupted"


class FileError(PcfixError):
    """A file could not be read or written."""

    def __init__(self, path: str | os.PathLike[str], cause: str) -> None:
        super().__init__(path, cause)
        self.path, self.cause = path, cause

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"


class MissingExtraError(PcfixError):
    """An optional dependency is not installed."""

    def __init__(self, purpose: str, package: str) -> None:
        super().__init__(purpose, package)

    def __str__(self) -> str:
        purpose, package = self.args
        return f"{purpose} needs {package}: pip install {package}"
