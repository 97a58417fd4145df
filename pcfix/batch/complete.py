"""Completion as a batch job."""

from collections.abc import Callable, Sequence

from pcfix.batch.job import Product
from pcfix.cloud import Cloud
from pcfix.completion import Completed, Completer
from pcfix.errors import PcfixError
from pcfix.kernels.devices import describe
from pcfix.kernels.threads import thread_count

POINTS_IN_SCAN = 16_384  # a guess, for gathering enough files to fill the device


class CompleteJob:
    def __init__(self, completer: Completer) -> None:
        self.completer, self.device = completer, describe(completer.network.device)
        self.group_points = completer.batch_clouds * thread_count() * POINTS_IN_SCAN

    def __call__(self, clouds: Sequence[Cloud], advance: Callable[[float], None]) -> list[Product | PcfixError]:
        results = self.completer.complete_all(clouds, advance)
        return [_product(result) if isinstance(result, Completed) else result for result in results]


def _product(result: Completed) -> Product:
    notes = [] if len(result.parents) else ["the shape is already complete and dense, so nothing was added"]
    return Product(result.to_cloud(), result.summary(), notes)
