"""Coordinates with metres, or at least one unit, on all three axes, whatever the file's coordinate system."""

from dataclasses import dataclass, field

import numpy as np

EQUATOR_RADIUS, ECCENTRICITY_SQUARED = 6378137.0, 6.69437999014e-3  # WGS 84


@dataclass(frozen=True)
class Crs:
    """A coordinate reference system, as far as distances depend on it."""

    name: str
    in_degrees: bool = False
    height_unit: float = 1.0  # in horizontal units, or in metres where those are degrees
    wkt: str | None = field(default=None, compare=False, repr=False)  # its full definition, where the file has one


DEGREES = Crs("longitude and latitude", in_degrees=True)


@dataclass(frozen=True)
class MetricFrame:
    """For degrees, x and y become metres east and north of `origin`, along the point's parallel and the meridian."""

    origin: tuple[float, float] | None = None  # longitude, latitude
    height_unit: float = 1.0

    @property
    def in_degrees(self) -> bool:
        return self.origin is not None

    def to_metric(self, points: np.ndarray) -> np.ndarray:
        if self.origin is None:
            return points if self.height_unit == 1 else points * [1, 1, self.height_unit]
        longitude, latitude, height = points.T
        east = (longitude - self.origin[0]) * metres_per_degree(latitude)[0]
        north = (latitude - self.origin[1]) * metres_per_degree(self.origin[1])[1]
        return np.stack([east, north, height * self.height_unit], axis=1)

    def from_metric(self, points: np.ndarray) -> np.ndarray:
        if self.origin is None:
            return points if self.height_unit == 1 else points / [1, 1, self.height_unit]
        east, north, height = points.T
        latitude = self.origin[1] + north / metres_per_degree(self.origin[1])[1]
        longitude = self.origin[0] + east / metres_per_degree(latitude)[0]
        return np.stack([longitude, latitude, height / self.height_unit], axis=1)

    def units(self) -> np.ndarray:
        """The length of one unit of the file's x, y and z."""
        across = (1.0, 1.0) if self.origin is None else metres_per_degree(self.origin[1])
        return np.array([*across, self.height_unit])


def metres_per_degree(latitude: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
    """Eastwards and northwards."""
    angle = np.radians(latitude)
    flattening = 1 - ECCENTRICITY_SQUARED * np.sin(angle) ** 2
    degree = np.radians(EQUATOR_RADIUS) / np.sqrt(flattening)
    return degree * np.cos(angle), degree * (1 - ECCENTRICITY_SQUARED) / flattening
