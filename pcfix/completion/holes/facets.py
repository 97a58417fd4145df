"""Holes across sharp edges: the planes, cylinders and spheres around one are carried on until they meet."""

from typing import NamedTuple

import numpy as np

from pcfix.completion.holes.implicit import Implicit, fit_quadric
from pcfix.completion.settings import SETTINGS

MOST_FACETS = 8  # this bounds the time that one hole takes


class Facet(NamedTuple):
    surface: Implicit
    members: np.ndarray  # (n, 3)


def find_facets(points: np.ndarray, normals: np.ndarray, tolerance: float) -> list[Facet]:
    """Empty unless the points, flattest first, lie on two or more simple surfaces that meet at an angle."""
    facets, free, untried = list[Facet](), np.ones(len(points), bool), np.ones(len(points), bool)
    for _ in range(2 * MOST_FACETS):
        if not untried.any() or len(facets) == MOST_FACETS:
            break
        seed = int(untried.argmax())
        plane, curve = (_grown(points, normals, seed, tolerance, curved) for curved in (False, True))
        surface, holds = curve if curve[1].sum() > plane[1].sum() else plane
        untried[seed], untried[holds] = False, False
        if np.count_nonzero(holds & free) >= SETTINGS.fewest_on_facet:
            if np.count_nonzero(holds & ~free) > SETTINGS.facets_share * holds.sum():
                return []
            facets.append(Facet(surface, points[holds]))
            free &= ~holds
    return facets if len(facets) > 1 and free.mean() < 1 - SETTINGS.facets_explain else []


def _grown(
    points: np.ndarray, normals: np.ndarray, seed: int, tolerance: float, curved: bool
) -> tuple[Implicit, np.ndarray]:
    """A surface, and the points that it holds."""
    surface, count = fit_quadric(points[[seed]], normals[[seed]], curved=False), 0
    for _ in range(8):
        distances, directions = surface.at(points)
        agreement = (directions * normals).sum(1)
        holds = (np.abs(distances) < tolerance) & (np.abs(agreement) > np.cos(np.radians(SETTINGS.same_sheet)))
        if holds.sum() <= count:
            break
        surface = fit_quadric(points[holds], (normals * np.sign(agreement)[:, None])[holds], curved)
        count = int(holds.sum())
    return surface, holds


def sample_facets(facets: list[Facet], reach: float, step: float, margin: float) -> np.ndarray:
    """The others cut each facet into parts. It keeps those with members in them, more than `margin` from any cut."""
    kept = []
    for facet in facets:
        points = facet.surface.sample(reach, step)
        others, both = [other.surface for other in facets if other is not facet], np.r_[points, facet.members]
        distances = np.array([other.at(both)[0] for other in others])
        parts = 2 ** np.arange(len(others)) @ (distances > 0)
        voters = parts[len(points) :][(np.abs(distances[:, len(points) :]) > margin).all(0)]
        kept.append(points[np.bincount(voters, minlength=2 ** len(others))[parts[: len(points)]] >= 3])
    return np.concatenate(kept)
