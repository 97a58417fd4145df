"""The denoising algorithm, from clouds to results."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from pcfix.cloud import Cloud
from pcfix.denoising.crowding import look_at_subsets
from pcfix.denoising.guards import FLAGGED, judge, reclaim_tails, shortened
from pcfix.denoising.looks import Looks
from pcfix.denoising.passes import Meter, Passes, Survey
from pcfix.denoising.result import Denoised, Status
from pcfix.denoising.work import Work
from pcfix.errors import UsageError
from pcfix.kernels.devices import choose_device
from pcfix.models.denoiser import DenoisingNetwork
from pcfix.models.network import Ability
from pcfix.models.weights import Model, load_network


class Denoiser:
    """Holds the models and the options. `batch_points` bounds the memory; by default it suits the device."""

    def __init__(
        self,
        *,
        fast: bool = False,
        noise: float | None = None,
        max_move: float | None = None,
        model: Model = None,
        surface_model: Model = None,
        device: str = "auto",
        batch_points: int | None = None,
    ) -> None:
        if noise is not None and not 0 < noise < math.inf:
            raise UsageError(f"the noise level must be a distance above 0, not {noise}")
        if max_move is not None and not max_move >= 0:
            raise UsageError(f"the longest move must be a distance of 0 or more, not {max_move}")
        self.noise, self.max_move = noise, max_move
        self.passes = Passes(choose_device(device), batch_points)
        self.network = load_network(model, "denoise", self.passes.device)
        assert isinstance(self.network, DenoisingNetwork)
        if fast:
            self.network.require(Ability.FEWER_STEPS, "--fast")
        if noise is not None:
            self.network.require(Ability.NOISE_HINT, "--noise")
        self.looks = Looks(self.network, load_network(surface_model, "surface", self.passes.device), fast)

    def denoise_all(
        self, clouds: Sequence[Cloud | np.ndarray], advance: Callable[[float], None] = lambda share: None
    ) -> list[Denoised]:
        """Small clouds share batches. `advance` is told each further share of the work done."""
        works = [Work(cloud if isinstance(cloud, Cloud) else Cloud(cloud)) for cloud in clouds]
        surveys = [work.survey for work in works if work.survey]
        meter = Meter(advance, sum(len(survey.points) for survey in surveys))
        self.passes.run(surveys, partial(self.looks.first, noise=self.noise), meter)
        return [self._finish(work, work.survey, meter) if work.survey else work.unchanged() for work in works]

    def _finish(self, work: Work, survey: Survey, meter: Meter) -> Denoised:
        told = partial(self.looks.denoise, noise=self.noise)
        in_subsets = look_at_subsets(survey, work.cells, self.passes, self.looks.classify, told, meter)
        share, reach, status = judge(survey.found, work.cells, work.marked, self.noise)
        share[work.fitted] = 0
        moves, is_long = shortened(survey.found["move"] * share[:, None], reach)
        status[is_long] = Status.LIMITED
        if (again := in_subsets & (share > 0)).any():  # the subsets agree only roughly, so denoise their union
            union = Survey(survey.points + moves, again)
            self.passes.run([union], self.looks.denoise, meter)
            share = share * (union.found["outlier"] <= FLAGGED)
            moves += shortened(union.found["move"] * share[:, None], reach)[0]
        reclaim_tails(survey.points, moves, survey.found["noise"], status, work.marked)
        if Ability.NOISE_ESTIMATE not in self.network.abilities:  # its level serves the guards, but is no estimate
            survey.found["noise"][:] = np.nan
        return work.result(moves, status, self.max_move)


def denoise(
    points: Cloud | np.ndarray,
    *,
    fast: bool = False,
    noise: float | None = None,
    max_move: float | None = None,
    model: Model = None,
    device: str = "auto",
) -> Denoised:
    """Moves noisy points, an (N, 3) array or a Cloud, onto their surface. The options are the command line's."""
    return Denoiser(fast=fast, noise=noise, max_move=max_move, model=model, device=device).denoise_all([points])[0]
