"""What the screen is told about a scan. No trait depends on pose or unit."""

import numpy as np

from pcfix.completion.body import Body
from pcfix.completion.support import Support
from pcfix.geometry.neighbourhoods import Neighbourhoods, Planes, fit_planes
from pcfix.models.screen import PROBES

NEAR, WIDE = 9, 32  # neighbours among the even points
COPLANAR = 0.04
DIRECTIONS = 24


def traits(body: Body, support: Support | None) -> np.ndarray:
    """(256, TRAITS): for each of 256 evenly spread points its own traits, then those of the whole scan."""
    even = body.points[body.even]
    probes = np.arange(PROBES) % len(even)
    centred = even - even.mean(0)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(even))
    size = np.sqrt(variances.sum())
    near = Neighbourhoods.of((centred @ axes / size).astype(np.float32), WIDE)
    at, close, wide = near.points[probes], fit_planes(near.points, near.rows[:, :NEAR]), near.rows[probes]
    normals = close.normals[probes]
    heights = normals @ near.points[:512].T - (normals * close.centres[probes]).sum(1)[:, None]
    above, below = (heights > COPLANAR).mean(1), (heights < -COPLANAR).mean(1)
    alignment = np.square(normals @ normals.T)
    density = np.log(body.near.spacing[body.even] + 1e-9)
    density -= np.median(density)
    step = float(np.median(near.distances[:, 1]))
    piece = near.pieces(2.5 * step)
    shares = np.bincount(piece) / len(piece)
    clear = np.ones(len(even), bool) if support is None else support.height(even) > support.thickness
    own = [
        *_shape(fit_planes(body.points, body.near.rows[body.even[probes]])),
        *(values[probes] for values in _shape(close)),
        *_shape(fit_planes(near.points, wide)),
        np.log(near.distances[probes, -1] / step + 1e-3),
        density[probes],
        *np.abs(at.T),
        *np.abs(normals.T),
        np.abs((normals * at).sum(1)),
        np.sqrt(np.minimum(above, below)),
        np.sqrt(np.abs(1 - above - below)),
        (alignment > 0.95).mean(1),
        (alignment < 0.02).mean(1),
        np.abs(np.einsum("pi,pki->pk", normals, close.normals[wide])).mean(1),
        np.sqrt(shares[piece[probes]]),
        clear[probes],
        clear[wide].mean(1),
        np.zeros(PROBES) if support is None else np.sqrt(np.abs(support.height(even[probes])) / size),
        np.zeros(PROBES) if support is None else np.abs(normals @ (support.normal @ axes)),
    ]
    whole = [
        *np.sqrt(np.abs(variances[:2])) / size,
        np.log(step * np.sqrt(len(even)) + 1e-3),
        np.log(len(even)),
        *np.quantile(density, [0.1, 0.9]),
        np.log(len(shares)),
        *_standing(centred / size, clear, support, near, step),
    ]
    return np.hstack([np.stack(own, 1), np.tile(whole, (PROBES, 1))]).astype(np.float32).clip(-8, 8)


def _shape(planes: Planes) -> tuple[np.ndarray, np.ndarray]:
    """How thick, and how wide, for its length."""
    thin, wide, long = planes.spreads.T
    return np.sqrt(thin / (long + 1e-12)), wide / (long + 1e-12)


def _standing(
    points: np.ndarray, clear: np.ndarray, support: Support | None, near: Neighbourhoods, step: float
) -> list[float]:
    """How far the plane reaches beyond what stands on it, and in how many pieces that is."""
    if support is None or np.count_nonzero(clear) < 4 or np.count_nonzero(~clear) < 4:
        return [0.0] * 9
    angles = np.arange(DIRECTIONS) * 2 * np.pi / DIRECTIONS
    across = np.linalg.svd(support.normal[None])[2][1:]
    along = np.sort(points[clear] @ across.T @ [np.cos(angles), np.sin(angles)], axis=0)
    reach = along[int(0.98 * (len(along) - 1))]
    margins = (points[~clear] @ across.T @ [np.cos(angles), np.sin(angles)]).max(0) - reach
    margins /= reach.mean() + step
    above = Neighbourhoods.of(near.points[clear], 8)
    shares = np.bincount(above.pieces(3 * step)) / np.count_nonzero(clear)
    return [
        1.0,
        *np.arcsinh(3 * np.quantile(margins, [0, 0.25, 0.5, 1])),
        np.log(clear.mean()),
        shares.max(),
        np.log1p(np.count_nonzero(shares > 0.03)),
        np.log(reach.mean() + step),
    ]
