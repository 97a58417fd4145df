"""Ground as a height function."""

import numpy as np
from numpy.random import Generator

from pcfix.simulation.shapes.primitives import directions, log_uniform, sheet, unit


class Terrain:
    """Rolling ground from -reach to reach, about `slope` steep, with some embankments and quarry faces."""

    def __init__(self, rng: Generator, reach: float, slope: float, banks: int = 0) -> None:
        wavelengths = np.exp(rng.uniform(np.log(reach / 5), np.log(reach * 5), 10))
        self.waves = directions(rng, 10)[:, :2].T * 2 * np.pi / wavelengths
        self.heights = rng.normal(0, slope, 10) * wavelengths / 12 * (wavelengths / reach).clip(max=1) ** rng.random()
        self.phases, self.reach = rng.uniform(0, 2 * np.pi, 10), reach
        widths = np.array([log_uniform(rng, 0.7, 8) for _ in range(banks)])
        self.bank_ways, self.bank_places = directions(rng, banks)[:, :2].T / widths, rng.normal(0, 10, banks) / widths
        self.bank_heights = widths * rng.uniform(0.1, 1, banks)

    def stand(self, places: np.ndarray) -> np.ndarray:
        """The ground under (..., 2) places."""
        waves = np.sin(places @ self.waves + self.phases)
        up_bank = places @ self.bank_ways - self.bank_places + waves[..., :1] * 0.5
        heights = (waves - np.sin(self.phases)) @ self.heights
        heights += (up_bank.clip(-1, 1) - (-self.bank_places).clip(-1, 1)) @ self.bank_heights
        return np.concatenate([places, heights[..., None]], -1)

    def normals(self, places: np.ndarray) -> np.ndarray:
        here = self.stand(places)
        return unit(np.cross(*(self.stand(places + step) - here for step in 0.1 * np.eye(2))))

    def triangles(self) -> np.ndarray:
        line = np.linspace(-self.reach, self.reach, 40)
        return sheet(self.stand(np.stack(np.meshgrid(line, line), -1)))
