"""Clouds of unequal sizes in one tensor."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import torch
from torch import Tensor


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

    def spread(self, values: Sequence[int]) -> Tensor:
        """One value a cloud to one value a point: (N,) int64."""
        table = torch.tensor([values, self.sizes()], device=self.points.device)
        return table[0].repeat_interleave(table[1], output_size=len(self.points))

    def cloud_of_point(self) -> Tensor:
        """Each point's index in the batch: (N,) int64."""
        return self.spread(range(len(self.offsets) - 1))


def gather(values: Tensor, index: Tensor) -> Tensor:
    """Rows of `values` (M, ...) at `index` (N, k): (N, k, ...)."""
    return values.index_select(0, index.flatten()).unflatten(0, index.shape)
