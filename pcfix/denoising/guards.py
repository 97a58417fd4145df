"""Decides how much of the model's move each point makes."""

from typing import NamedTuple

import numpy as np

from pcfix.denoising.result import Status
from pcfix.geometry.cells import Cells
from pcfix.geometry.kdtree import KDTree
from pcfix.models.surface import Kind

FADE_BY_MODEL = (0.5, 0.8)  # the chance of foliage at which the move starts to fade, and is gone
FADE_BY_RETURNS = (0.1, 0.25)  # the same for the share of neighbours that the file marks as foliage
FLAGGED = 0.1  # the denoiser's chance of an outlier; it was not trained to move such points
STRAY = 0.5
LONGEST_MOVE = 6  # in noise levels
REGION_POINTS = 2000
FURTHEST = 5  # the longest move in local scales
LONGEST_TAIL = 5  # in noise levels
BINS_AN_OCTAVE = 4
EVEN_CHANCE = 0.3  # about the share of foliage in what the model learnt from


class Verdict(NamedTuple):
    share: np.ndarray  # (N,) of the move, from 0 to 1
    reach: np.ndarray  # (N,) the longest move
    status: np.ndarray  # (N,) of Status


def judge(found: dict[str, np.ndarray], cells: Cells, marked: np.ndarray | None, told: float | None) -> Verdict:
    """`found` is what `Looks.first` gives; `marked` what `evidence.foliage_share` does; `told` the user's level."""
    kinds, flagged = found["kinds"], found["outlier"] > FLAGGED
    share = _fade(_chance_of_foliage(kinds[:, Kind.VOLUME], found["noise"]), *FADE_BY_MODEL)
    if marked is not None:
        share = np.minimum(share, _fade(marked, *FADE_BY_RETURNS))
    is_outlier = (kinds[:, Kind.STRAY] > STRAY) | (flagged & (share >= 0.5))
    status = np.select([is_outlier, share < 0.5], [Status.OUTLIER, Status.NOT_SURFACE], Status.DENOISED)
    share[status != Status.DENOISED] = 0
    level = _believed_noise(found["noise"], share > 0.9, cells)
    if told:  # a level beyond the size of the neighbourhoods cannot be meant
        level = np.maximum(level, cells.spread(cells.radii.clip(max=told)))
    reach = np.minimum.reduce([FURTHEST * found["scale"], found["reach_on_lines"], LONGEST_MOVE * level])
    return Verdict(share, reach, status.astype(np.uint8))


def _fade(chance: np.ndarray, start: float, end: float) -> np.ndarray:
    return ((end - chance) / (end - start)).clip(0, 1)


def _chance_of_foliage(chance: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Weighs each point's chance by that of all the points that seem equally noisy.

    A patch of closed canopy can pass for a noisy surface, and a thin noisy limb for a branch. But a forest is far
    rougher than its scanner's noise, so the points of one roughness are mostly the one or mostly the other.
    """
    octaves = np.log2(noise.clip(1e-30)) * BINS_AN_OCTAVE
    bins = (octaves - octaves.min()).astype(np.intp)
    window = np.hanning(2 * BINS_AN_OCTAVE + 1)
    sums, counts = (np.convolve(np.bincount(bins, of), window)[BINS_AN_OCTAVE:] for of in (chance, None))
    usual = (sums + EVEN_CHANCE) / (counts + 1)
    odds = usual / (1 - usual) / (EVEN_CHANCE / (1 - EVEN_CHANCE))
    odds = np.minimum(odds, odds**2).clip(0.003, 20)[bins]  # a wrong move at the level of the noise does little harm
    return chance * odds / (chance * odds + 1 - chance)


def _believed_noise(noise: np.ndarray, on_surface: np.ndarray, cells: Cells) -> np.ndarray:
    """The cloud's usual noise level, or a higher one where a whole region of surface agrees on it.

    Where points are too sparse for the detail, as on a LiDAR's far rings, the model takes that detail for noise.
    """
    usual = np.median(noise[on_surface]) if on_surface.any() else 0
    region = cells.near(cells.centres, REGION_POINTS)
    regional = np.quantile(cells.medians(noise)[region], 0.15, axis=1) * (
        cells.means(on_surface)[region].mean(1) > 0.95
    )
    return cells.spread(np.maximum(regional, usual))


def reclaim_tails(
    points: np.ndarray, moves: np.ndarray, noise: np.ndarray, status: np.ndarray, marked: np.ndarray | None
) -> None:
    """Moves onto the denoised surface those outliers that its own noise explains, and takes their flag away."""
    flagged, good = np.flatnonzero(status == Status.OUTLIER), np.flatnonzero(status == Status.DENOISED)
    if marked is not None:  # what the file marks as foliage stays
        flagged = flagged[marked[flagged] < FADE_BY_RETURNS[1]]
    if not len(flagged) or len(good) < 4:
        return
    surface = points[good] + moves[good]
    near = KDTree(surface).query(points[flagged], 4)[1]
    way = surface[near].mean(1) - points[flagged]
    explained = np.linalg.norm(way, axis=1) < LONGEST_TAIL * noise[good[near]].min(1)
    moves[flagged[explained]], status[flagged[explained]] = way[explained], Status.DENOISED


def shortened(move: np.ndarray, reach: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
    """The moves (N, 3) cut to their reach, and which of them were longer."""
    length = np.sqrt(np.einsum("ij,ij->i", move, move, dtype=float))
    is_long = length > reach
    return move * np.divide(reach, length, out=np.ones_like(length), where=is_long)[:, None], is_long
