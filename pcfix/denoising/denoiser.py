"""The denoising algorithm, from clouds to results."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from pcfix.cloud import Batch, CloudLike, as_cloud, one_or_batch
from pcfix.denoising.limits import limit
from pcfix.denoising.noise_level import sensor_noise, told_the_level
from pcfix.denoising.prediction import Prediction, Predictor
from pcfix.denoising.prepare import PreparedCloud, prepare
from pcfix.denoising.restore import restore
from pcfix.denoising.result import Denoised
from pcfix.denoising.settings import TUNING, DenoisingOptions
from pcfix.denoising.thick_noise import resolve_thick_noise
from pcfix.inference.isolation import isolated
from pcfix.inference.progress import Progress
from pcfix.inference.tiled import Query
from pcfix.models.registry import Model


@dataclass(frozen=True, kw_only=True)
class Denoiser(DenoisingOptions):
    """Holds the models and the options, which `pcfix.denoise` describes, for any number of clouds.

    Args:
        batch_points: the most points in one batch, which bounds the memory. By default it suits the device.
    """

    batch_points: int | None = None
    predictor: Predictor = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        with isolated():
            object.__setattr__(self, "predictor", Predictor(self, self.batch_points))

    @isolated()
    def denoise_all(
        self, clouds: Sequence[CloudLike], advance: Callable[[float], None] = lambda share: None
    ) -> list[Denoised]:
        """A result for each cloud. Small clouds share batches. `advance` is told each further share of the work."""
        prepared = [prepare(as_cloud(cloud), self) for cloud in clouds]
        queries = [Query(each.sites.points, cells=each.sites.cells) for each in prepared if each.sites]
        progress = Progress(advance, sum(len(query.points) for query in queries))
        predictions = iter(self.predictor.predict(queries, progress, self.noise))
        return [self._finish(each, next(predictions) if each.sites else None, progress) for each in prepared]

    def _finish(self, prepared: PreparedCloud, prediction: Prediction | None, progress: Progress) -> Denoised:
        if prepared.sites is None or prediction is None:
            return restore(prepared, None, self)
        prediction = resolve_thick_noise(prepared.sites, prediction, self.predictor, progress)
        if not self.predictor.estimates_noise:  # the moves stand in, and only a whole region's show the level
            prediction.noise[:] = prepared.sites.cells.smooth(prediction.noise, TUNING.crowd_points)
        noise = sensor_noise(prepared.sites, prediction, self.noise)
        prediction = told_the_level(prepared.sites, prediction, noise, self.predictor, progress)
        correction = limit(prepared.sites, prediction, noise, self)
        if not self.predictor.estimates_noise:  # its level serves the limits, but is no estimate
            correction.noise[:] = np.nan
        return restore(prepared, correction, self)


def denoise(
    points: CloudLike,
    *,
    fast: bool = DenoisingOptions.fast,
    noise: float | None = None,
    max_move: float | None = None,
    along: str | None = None,
    classes: tuple[int, ...] | None = None,
    normals: str = DenoisingOptions.normals,
    outlier_threshold: float = DenoisingOptions.outlier_threshold,
    model: Model = None,
    surface_model: Model = None,
    device: str = DenoisingOptions.device,
    batch_points: int | None = None,
) -> Denoised | Batch[Denoised]:
    """Moves noisy points onto their surface, and finds the outliers.

    Distances are in the cloud's unit, or in metres where it is in degrees.

    Args:
        points: a cloud or a (B, N, 3) batch. The classes, normals, faces and sensor positions of a Cloud are used.
        fast: use the light network, which is several times quicker and less exact. With `model`, take two of its steps.
        noise: the noise level, as the points' RMS distance from their surface. By default it is estimated.
        max_move: no point moves further. 0 only finds the outliers.
        along: the direction of the moves: "any", "normal", "z" or "ray". By default it is "ray" where the sensor's
            position is known, and elsewhere "normal" for fine noise and "any" for heavy noise.
        classes: only points of these classes move.
        normals: "refresh" those of moved points, "keep" them all, or also "add" them where there are none.
        outlier_threshold: the chance above which a point is an outlier. Lower finds more.
        model: a name from `pcfix models`, or a weights file.
        surface_model: the same, for the model that tells surfaces from foliage and strays.
        device: "auto", "cpu", "cuda", "cuda:N" or "mps".
        batch_points: the most points in one batch, which bounds the memory. By default it suits the device.
    """
    options = {name: value for name, value in locals().items() if name != "points"}
    return one_or_batch(points, Denoiser(**options).denoise_all)
