"""Clouds of unequal sizes in one tensor."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import torch
from torch import Tensor

from pcfix.kernels.transfer import to_device


@dataclass(frozen=True)
class Packed:
    """A batch of clouds, one after the other."""

    points: Tensor  # (N, 3) float32
    offsets: tuple[int, ...]  # cloud i is rows offsets[i] to offsets[i + 1]

    @classmethod
    def of(cls, clouds: Sequence[Tensor] | Tensor) -> "Packed":
        """Packs a list of (n, 3) tensors, or one of (B, n, 3)."""
        points = clouds.flatten(0, 1) if isinstance(clouds, Tensor) else torch.cat(list(clouds))
        return cls(points.detach().float(), (0, *accumulate(len(cloud) for cloud in clouds)))

    def spans(self) -> Iterator[slice]:
        """Each cloud's rows."""
        return (slice(start, stop) for start, stop in pairwise(self.offsets))

    def sizes(self) -> list[int]:
        return [stop - start for start, stop in pairwise(self.offsets)]

    @cached_property
    def bounds(self) -> Tensor:
        """`offsets` on the points' device: (B + 1,) int64."""
        return to_device(torch.tensor(self.offsets), self.points.device)

    def cloud_of_point(self) -> Tensor:
        """Each point's index in the batch: (N,) int64."""
        rows = torch.arange(len(self.points), device=self.points.device)
        return torch.searchsorted(self.bounds[1:], rows, right=True)


def gather(values: Tensor, index: Tensor) -> Tensor:
    """Rows of `values` (M, ...) at `index` (N, k): (N, k, ...)."""
    return values.index_select(0, index.flatten()).unflatten(0, index.shape)
