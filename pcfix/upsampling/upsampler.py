"""Upsampling by denoising, after Luo and Hu: new points are jittered, and the score pulls them onto the surface."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor

from pcfix.additions import Extended, usable_points
from pcfix.cloud import Batch, Cloud, CloudLike, as_cloud, one_or_batch
from pcfix.errors import PcfixError, UsageError
from pcfix.geometry.neighbourhoods import Neighbourhoods
from pcfix.inference.isolation import isolated
from pcfix.inference.progress import Progress
from pcfix.inference.tiled import Query, TiledInference
from pcfix.kernels.devices import choose_device
from pcfix.models.denoising.base import DenoisingNetwork
from pcfix.models.pyramid import Pyramid
from pcfix.models.weights import load_network
from pcfix.upsampling.subdivision import NEIGHBOURS, subdivide

LARGEST_FACTOR, MOST_POINTS = 256, 500_000_000
FEWEST_POINTS, FEWEST_TO_DENOISE = 4, 200
JITTER = 0.35  # in spacings of the result; the denoiser leaves points alone that look clean
ISOLATED, SPARSE, FLAT = 3.0, 4.0, 0.2


@dataclass(frozen=True, eq=False)
class Upsampled(Extended):
    """The input's points and then the new ones."""

    strays: int  # points that were given no new neighbours

    def summary(self) -> dict[str, Any]:
        return {"points": len(self.input), "added": len(self.parents), "strays": self.strays}


@dataclass(frozen=True)
class _Draft:
    cloud: Cloud
    start: np.ndarray  # (n, 3) the new points before jitter, in the metric frame
    parents: np.ndarray  # (n,) rows of the cloud
    leash: np.ndarray  # (n,) how far from its start each may end
    strays: int
    query: Query | None  # the old points and then the jittered new ones


class Upsampler:
    """Holds the model and the options, which `pcfix.upsample` describes, for any number of clouds."""

    @isolated()
    def __init__(self, *, factor: float = 4, model: str | os.PathLike[str] | None = None, device: str = "auto") -> None:
        if not 1 < factor <= LARGEST_FACTOR:
            raise UsageError(f"the factor must be above 1 and at most {LARGEST_FACTOR}, not {factor:g}")
        self.factor, self.inference = factor, TiledInference(choose_device(device))
        network = load_network(model, "denoise", self.inference.device)
        assert isinstance(network, DenoisingNetwork)
        self.network = network

    @isolated()
    def upsample_all(
        self, clouds: Sequence[CloudLike], advance: Callable[[float], None] = lambda share: None
    ) -> list[Upsampled | PcfixError]:
        """A result for each cloud, or why there is none. `advance` is told each further share of the work done."""
        drafts = [self._draft(as_cloud(cloud)) for cloud in clouds]
        queries = [draft.query for draft in drafts if isinstance(draft, _Draft) and draft.query]
        progress = Progress(advance, sum(len(query.points) for query in queries))
        moves = (move for (move,) in self.inference.run(queries, self._moves, progress))
        return [_finished(draft, moves) if isinstance(draft, _Draft) else draft for draft in drafts]

    def _draft(self, cloud: Cloud) -> _Draft | PcfixError:
        points, rows, measured = usable_points(cloud)
        if len(points) < FEWEST_POINTS:
            return PcfixError(f"{len(points)} distinct points are too few to upsample; it takes {FEWEST_POINTS}")
        if measured * self.factor > MOST_POINTS:
            return PcfixError(f"the result would have over {MOST_POINTS:,} points; lower the factor or split the file")
        near = Neighbourhoods.of(points, NEIGHBOURS)
        sound = np.flatnonzero(~_astray(near))
        start, beside = subdivide(points[sound], round(measured * (self.factor - 1)))
        beside = sound[beside]
        # A neighbourhood's width is about a spacing on a surface, and nothing on a wire, which the denoiser would bend.
        width, query = near.planes.spreads[beside, 1], None
        if len(sound) >= FEWEST_TO_DENOISE:
            jitter = np.random.default_rng(0).normal(size=start.shape) * (JITTER / self.factor**0.5 * width[:, None])
            query = Query(np.concatenate([points[sound], start + jitter]))
        return _Draft(cloud, start, rows[beside], width, len(points) - len(sound), query)

    def _moves(self, pyramid: Pyramid, unit: Tensor) -> list[Tensor]:
        return [self.network.estimate(pyramid, None, False).move.nan_to_num(0, 0, 0) * unit[:, None]]


def _astray(near: Neighbourhoods) -> np.ndarray:
    """Far sparser than their neighbours, or sparse and on no surface or line, as are strays among other strays."""
    thin, _, long = near.planes.spreads.T
    sparse = near.spacing > SPARSE * np.median(near.spacing)
    odd = (thin > FLAT * long) | (near.spacing > SPARSE * near.spacing[near.rows].min(1))
    return (near.isolation(3) > ISOLATED) | sparse & (odd | (odd[near.rows].mean(1) > 0.4))


def _finished(draft: _Draft, moves: Iterator[np.ndarray]) -> Upsampled:
    """A draft with a query takes the next of the `moves`."""
    new = draft.start
    if draft.query:
        move = (draft.query.points + next(moves))[len(draft.query.points) - len(new) :] - new
        new = new + move * np.minimum(draft.leash / (np.linalg.norm(move, axis=1) + 1e-300), 1)[:, None]
    points = np.concatenate([draft.cloud.points, draft.cloud.metric_frame().from_metric(new)])
    return Upsampled(points, draft.parents, draft.cloud, draft.strays)


def upsample(
    points: CloudLike, *, factor: float = 4, model: str | os.PathLike[str] | None = None, device: str = "auto"
) -> Upsampled | Batch[Upsampled]:
    """Makes a cloud `factor` times as dense. The measured points stay where they are.

    Args:
        points: a cloud or a (B, N, 3) batch, in any pose and unit.
        factor: the number of points after, over that before; above 1 and at most 256.
        model: the denoiser that pulls new points onto the surface: a name from `pcfix models`, or a weights file.
        device: "auto", "cpu", "cuda", "cuda:N" or "mps".

    Raises:
        PcfixError: for too few points, or a result that would be too large.
    """
    return one_or_batch(points, Upsampler(factor=factor, model=model, device=device).upsample_all)
