"""Several clouds in one (B, N, 3) array, and their results."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from pcfix.cloud.arrays import as_array
from pcfix.cloud.foreign import CloudLike
from pcfix.errors import PcfixError, UsageError

Result = TypeVar("Result")


class Batch(tuple[Result, ...]):
    """The results for a (B, N, 3) input. `batch[i]` is the result for cloud i.

    It has the results' attributes too: `batch.points` stacks the arrays, and `batch.metrics` lists what is no array.
    """

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        values = [getattr(result, name) for result in self]
        if callable(values[0]):
            raise AttributeError(f"a batch has no {name}; call it on one result, as in batch[0].{name}()")
        if not all(isinstance(value, np.ndarray) for value in values):
            return values
        if len({value.shape for value in values}) > 1:
            raise UsageError(f"the results differ in length, so they do not stack; take each as batch[i].{name}")
        return np.stack(values)


def batch_rows(given: CloudLike) -> list[CloudLike] | None:
    """The clouds of a (B, N, 3) array or tensor. None for anything that has not three axes."""
    if len(getattr(given, "shape", ())) != 3:
        return None
    array = as_array(given)
    if array.shape[2] != 3 or not len(array):
        advice = "; swap its last two axes" * (array.shape[1] == 3 and len(array) > 0)
        raise UsageError(f"a batch must have shape (B, N, 3) with B at least 1, not {array.shape}{advice}")
    return list(array)


def one_or_batch(
    given: CloudLike, run: Callable[[Sequence[CloudLike]], Sequence[Result | PcfixError]]
) -> Result | Batch[Result]:
    """What `run` gives for the cloud, or for each cloud of a batch. Raises the first refusal among its results."""
    rows, results = batch_rows(given), []
    for number, result in enumerate(run(rows or [given])):
        if isinstance(result, PcfixError):
            raise PcfixError(f"cloud {number} of the batch: {result}") if rows else result
        results.append(result)
    return Batch(results) if rows else results[0]
