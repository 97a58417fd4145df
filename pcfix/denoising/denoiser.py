"""The denoising algorithm, from clouds to results."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pcfix.cloud import Cloud
from pcfix.denoising.limits import limit
from pcfix.denoising.prediction import Prediction, Predictor
from pcfix.denoising.prepare import PreparedCloud, prepare
from pcfix.denoising.restore import restore
from pcfix.denoising.result import Denoised
from pcfix.denoising.settings import Options
from pcfix.denoising.thick_noise import resolve_thick_noise
from pcfix.inference.progress import Progress
from pcfix.inference.tiled import Query


class Denoiser:
    """Holds the models and the options.

    Args:
        batch_points: bounds the memory. By default it suits the device.
        **options: as for `denoise`.
    """

    def __init__(self, *, batch_points: int | None = None, **options: Any) -> None:
        self.options = Options(**options)
        self.predictor = Predictor(self.options, batch_points)

    def denoise_all(
        self, clouds: Sequence[Cloud | np.ndarray], advance: Callable[[float], None] = lambda share: None
    ) -> list[Denoised]:
        """A result for each cloud. Small clouds share batches. `advance` is told each further share of the work."""
        prepared = [prepare(cloud if isinstance(cloud, Cloud) else Cloud(cloud), self.options) for cloud in clouds]
        queries = [Query(each.sites.points, cells=each.sites.cells) for each in prepared if each.sites]
        progress = Progress(advance, sum(len(query.points) for query in queries))
        predictions = iter(self.predictor.predict(queries, progress, self.options.noise))
        return [self._finish(each, next(predictions) if each.sites else None, progress) for each in prepared]

    def _finish(self, prepared: PreparedCloud, prediction: Prediction | None, progress: Progress) -> Denoised:
        if prepared.sites is None or prediction is None:
            return restore(prepared, None, self.options)
        prediction = resolve_thick_noise(prepared.sites, prediction, self.predictor, progress)
        correction = limit(prepared.sites, prediction, self.options)
        if not self.predictor.estimates_noise:  # its level serves the limits, but is no estimate
            correction.noise[:] = np.nan
        return restore(prepared, correction, self.options)


def denoise(points: Cloud | np.ndarray, **options: Any) -> Denoised:
    """Moves noisy points onto their surface, and finds the outliers.

    Args:
        points: an (N, 3) array, or a Cloud, whose classes, normals, faces and sensor places are then used.
        **options: those of the command line, which `pcfix.denoising.Options` describes: `fast`, `noise`, `max_move`,
            `along`, `classes`, `normals`, `outlier_threshold`, `model`, `surface_model` and `device`.
    """
    return Denoiser(**options).denoise_all([points])[0]
