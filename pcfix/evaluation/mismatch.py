"""Noticing clouds that are in different frames or units, whose distances would mean nothing."""

from typing import NamedTuple

import numpy as np

from pcfix.evaluation.surfaces import AnySurface, CloudSurface
from pcfix.geometry.boxtree import point_tree
from pcfix.geometry.distances import BOUNDED, nearest
from pcfix.geometry.extent import robust_diagonal

PROBES, GAP_PROBES = 1024, 256
UNITS = {
    1000.0: "millimetres and metres",
    304.8: "millimetres and feet",
    100.0: "centimetres and metres",
    39.37: "inches and metres",
    25.4: "millimetres and inches",
    10.0: "millimetres and centimetres",
    3.281: "feet and metres",
    2.54: "centimetres and inches",
}


def frame_mismatch(names: tuple[str, str], one: AnySurface, other: AnySurface) -> str | None:
    """A warning, unless a fair part of either lies on the other: a partial scan does, and so does its whole."""
    small, large = _by_size(names, one, other)
    if not large.size:
        return None
    ratio, factor, mismatch = _likely_units(small, large)
    # A much smaller copy may well lie on the original, where both touch the origin.
    is_copy = (
        factor >= 100 and mismatch < 0.08 and np.linalg.norm(small.centre * factor - large.centre) < large.size / 10
    )
    gap = min(small.gap_to(large), large.gap_to(small))
    if not is_copy and gap <= (0.04 if ratio < 5 else 0.25) * (small.size or large.size):
        return None
    pair, rough = f"the {names[0]} and the {names[1]} seem to be in different", "the distances are approximate"
    if sizes := _compare_sizes(small, large):
        return f"{pair} units or frames: {sizes}; {rough}"
    return f"{pair} frames: they are {large.size:.3g} across, and typically {gap:.3g} apart; {rough}"


def size_mismatch(names: tuple[str, str], one: AnySurface, other: AnySurface) -> str | None:
    """How many times as large one is as the other, and the units that would explain it, if that is over two."""
    return _compare_sizes(*_by_size(names, one, other))


class _Outline(NamedTuple):
    name: str
    surface: AnySurface
    probes: np.ndarray
    centre: np.ndarray
    size: float

    @classmethod
    def of(cls, name: str, surface: AnySurface) -> "_Outline":
        probes = surface.samples(PROBES)
        return cls(name, surface, probes, np.percentile(probes, [2, 98], axis=0).mean(axis=0), robust_diagonal(probes))

    def gap_to(self, other: "_Outline") -> float:
        """The usual distance, or 0 if the spacing of the other's points explains it."""
        tree = other.surface.tree
        gap = float(np.percentile(nearest(point_tree(self.probes[:GAP_PROBES]), tree, BOUNDED).distances, 40))
        return 0 if isinstance(other.surface, CloudSurface) and gap <= other.size / np.sqrt(len(tree.rows)) else gap


def _by_size(names: tuple[str, str], *surfaces: AnySurface) -> list[_Outline]:
    return sorted(map(_Outline.of, names, surfaces), key=lambda side: side.size)


def _likely_units(small: _Outline, large: _Outline) -> tuple[float, float, float]:
    """The ratio of their sizes, the nearest factor between two units, and the logarithm of how far off that is."""
    ratio = large.size / small.size if small.size else 1
    factor = min(UNITS, key=lambda factor: abs(np.log(ratio / factor)))
    return ratio, factor, abs(np.log(ratio / factor))


def _compare_sizes(small: _Outline, large: _Outline) -> str | None:
    ratio, factor, mismatch = _likely_units(small, large)
    guess = f" ({UNITS[factor]}?)" if mismatch < 0.15 else ""
    return f"the {large.name} is about {float(f'{ratio:.2g}'):g} times as large{guess}" if ratio > 2 else None
