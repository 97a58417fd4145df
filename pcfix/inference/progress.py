"""Progress of a job whose length is not known at its start."""

from collections.abc import Callable


class Progress:
    """Turns points done into shares of the work, which may turn out to be more than was planned."""

    def __init__(self, advance: Callable[[float], None], planned: int) -> None:
        self.advance, self.planned, self.done = advance, max(planned, 1), 0

    def __call__(self, points: int, more_planned: int = 0) -> None:
        before = self.done / self.planned
        self.done, self.planned = self.done + points, self.planned + more_planned
        self.advance(self.done / self.planned - before)
