"""Upsampling as a batch job."""

from collections.abc import Callable, Sequence

from pcfix.batch.job import Product
from pcfix.cloud import Cloud
from pcfix.errors import PcfixError
from pcfix.kernels.devices import describe
from pcfix.upsampling import Upsampled, Upsampler


class UpsampleJob:
    def __init__(self, upsampler: Upsampler) -> None:
        self.upsampler, self.device = upsampler, describe(upsampler.inference.device)
        self.group_points = int(upsampler.inference.batch_points / (3 * upsampler.factor))

    def __call__(self, clouds: Sequence[Cloud], advance: Callable[[float], None]) -> list[Product | PcfixError]:
        results = self.upsampler.upsample_all(clouds, advance)
        return [Product(one.to_cloud(), one.summary()) if isinstance(one, Upsampled) else one for one in results]
