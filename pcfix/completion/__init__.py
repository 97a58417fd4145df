"""Completion: finding the object in a scan, asking a model for its whole shape, and keeping what the scan lacks."""

from pcfix.completion.completer import Completer, complete
from pcfix.completion.result import Completed

__all__ = ["Completed", "Completer", "complete"]
