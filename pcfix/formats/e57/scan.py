"""One scan of an E57 file: between its own columns and the points and fields that a cloud shows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pcfix.cloud import Cloud, points_from
from pcfix.cloud.fields import Fields
from pcfix.formats.e57.tree import CompressedVector, Number, Structure
from pcfix.formats.streams import FormatError

CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ")
SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation")
NORMALS = ("nor:normalX", "nor:normalY", "nor:normalZ")
COLOURS = ("colorRed", "colorGreen", "colorBlue")
OWN_PREFIX = "pcfix:"  # of the fields that E57 has no name for


def numbers_in(structure: Structure, name: str, parts: tuple[str, ...] | str) -> np.ndarray | None:
    """The values of a child's children, if it has them all."""
    child = structure.get(name)
    if isinstance(child, dict) and all(isinstance(child.get(part), Number) for part in parts):
        return np.array([child[part].value for part in parts], np.float64)
    return None


@dataclass(frozen=True)
class Scan:
    elements: Structure

    @property
    def table(self) -> CompressedVector:
        if not isinstance(table := self.elements.get("points"), CompressedVector):
            raise FormatError("damaged E57 file: a scan has no points element")
        return table

    def has(self, names: tuple[str, ...]) -> bool:
        return all(name in self.table.columns for name in names)

    @cached_property
    def rotation(self) -> np.ndarray:
        quaternion = numbers_in(self.elements.get("pose", {}), "rotation", "xyzw")
        if quaternion is None or not quaternion[:3].any():
            return np.eye(3)
        from scipy.spatial.transform import Rotation

        return np.asarray(Rotation.from_quat(quaternion).as_matrix())

    @cached_property
    def translation(self) -> np.ndarray:
        translation = numbers_in(self.elements.get("pose", {}), "translation", "xyz")
        return np.zeros(3) if translation is None else translation

    @cached_property
    def colour_limits(self) -> dict[str, tuple[float, float]]:
        """Each channel's black and white: as the scan states them or, if those cannot be right, as is customary."""
        channels = {name: self.table.columns[name] for name in COLOURS if name in self.table.columns}
        top, limits = max((np.nan_to_num(values).max(initial=0) for values in channels.values()), default=0), {}
        for name, values in channels.items():
            stated = numbers_in(self.elements, "colorLimits", (f"{name}Minimum", f"{name}Maximum"))
            if stated is not None and stated[0] < stated[1] and values.max(initial=0) <= stated[1]:
                limits[name] = (float(stated[0]), float(stated[1]))
            else:
                limits[name] = (0, 1 if top <= 1 and values.dtype.kind == "f" else 255 if top <= 255 else 65535)
        return limits

    def cloud(self, white: int) -> Cloud:
        """Placed by its pose, with NaN for invalid points, and colours from 0 to `white`."""
        columns, kind = dict(self.table.columns), "cartesian" if self.has(CARTESIAN) else "spherical"
        if self.has(CARTESIAN):
            points = points_from([columns[name] for name in CARTESIAN])
        elif self.has(SPHERICAL):
            distance, azimuth, elevation = (columns[name].astype(np.float64) for name in SPHERICAL)
            across = distance * np.cos(elevation)
            points = points_from([across * np.cos(azimuth), across * np.sin(azimuth), distance * np.sin(elevation)])
        else:
            raise FormatError(f"no x, y and z among its fields ({' '.join(columns)})")
        if (invalid := columns.get(f"{kind}InvalidState")) is not None:
            points[invalid != 0] = np.nan
        if self.has(NORMALS):
            normals = self.rotation @ np.stack([columns[name] for name in NORMALS])
            columns |= dict(zip(NORMALS, normals.astype(np.float32), strict=True))
        for name, (low, high) in self.colour_limits.items():
            levels = (np.nan_to_num(columns[name].astype(np.float64)) - low) * (white / (high - low))
            columns[name] = np.rint(levels.clip(0, white)).astype(np.min_scalar_type(white))
        fields: Fields = {
            name.removeprefix(OWN_PREFIX): values.copy()
            for name, values in columns.items()
            if name not in (*CARTESIAN, *SPHERICAL)
        }
        # A cloud that was merged and exported has no pose and no grid, and its origin is no scanner's position.
        is_station = self.translation.any() or self.has(SPHERICAL) or self.has(("rowIndex",))
        sensors = self.translation[None] if is_station else None
        return Cloud(points @ self.rotation.T + self.translation, fields, sensors=sensors)
