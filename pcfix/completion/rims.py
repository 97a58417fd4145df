"""Where a scanned surface ends."""

import numpy as np

from pcfix.geometry.neighbourhoods import Neighbourhoods, fit_planes

NEIGHBOURS = 28
OPEN_ANGLE = np.radians(105)  # random sampling leaves so wide an angle empty at one point in 300
THICKEST = 0.2  # a sheet, in spacings, unless the noise is more
NARROWEST = 0.33  # its width over its length, which is about 0.5 at a rim
AROUND = np.radians(130)  # the widest break in a rim that still surrounds its centre


def is_sheet(near: Neighbourhoods) -> np.ndarray:
    """Whether each point's neighbours lie on one sheet. Tips, blades and thin limbs do not, but would pass for rims."""
    thin, wide, long = near.planes.spreads.T
    thickness = thin / (near.spacing + 1e-20)
    return (thickness < max(THICKEST, 2 * float(np.quantile(thickness, 0.3)))) & (wide > NARROWEST * long)


def rim_directions(near: Neighbourhoods, rows: np.ndarray) -> np.ndarray:
    """For each of `rows`, the unit vector along the surface in which it has no neighbours, or zero: (n, 3)."""
    around = near.tree.query(near.points[rows], min(NEIGHBOURS, len(near.points)))[1]
    offsets, normals = near.points[around[:, 1:]] - near.points[rows, None], fit_planes(near.points, around).normals
    first = np.cross(normals, offsets[:, -1])
    first /= np.linalg.norm(first, axis=1, keepdims=True) + 1e-20
    second = np.cross(normals, first)
    width, middle = widest_sector(np.arctan2(offsets @ second[..., None], offsets @ first[..., None])[..., 0])
    return (first * np.cos(middle)[:, None] + second * np.sin(middle)[:, None]) * (width > OPEN_ANGLE)[:, None]


def is_opening(rim: np.ndarray, outward: np.ndarray) -> bool:
    """Whether rim points lie around a hole or the mouth of a tube."""
    if len(rim) < 8:
        return False
    inward = rim.mean(0) - rim
    _, spreads, axes = np.linalg.svd(inward, full_matrices=False)
    around = widest_sector(np.arctan2(inward @ axes[1], inward @ axes[0])[None])[0][0] < AROUND
    return bool(around and facing(rim, outward) > -0.2 and spreads[1] > 0.3 * spreads[0])


def facing(rim: np.ndarray, outward: np.ndarray) -> float:
    """How far the surface heads for the rim's middle: 1 around a hole, 0 at a tube's mouth, and -1 around an island."""
    inward = rim.mean(0) - rim
    return float((outward * inward).sum() / np.linalg.norm(inward, axis=1).sum())


def widest_sector(angles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The width and the middle of the widest empty sector in each row of angles."""
    angles = np.sort(angles, axis=1)
    widths = np.diff(angles, axis=1, append=angles[:, :1] + 2 * np.pi)
    widest = np.arange(len(angles)), widths.argmax(1)
    return widths[widest], angles[widest] + widths[widest] / 2
