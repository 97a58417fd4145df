"""Completion: closing a scan's holes, giving its objects their unseen sides, and making solids of them."""

from pcfix.completion.completer import Completer, complete
from pcfix.completion.result import Completed

__all__ = ["Completed", "Completer", "complete"]
