"""Noticing clouds that are in different frames or units, whose distances would mean nothing."""

from typing import NamedTuple

import numpy as np

from pcfix.geometry.boxtree import BoxTree, point_tree
from pcfix.geometry.distances import nearest_distances
from pcfix.geometry.sampling import uniform

PROBES = 256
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


def misalignment(names: tuple[str, str], one: BoxTree, other: BoxTree) -> str | None:
    """A warning, unless a fair part of either lies on the other: a partial scan does, and so does its whole."""
    small, large = sorted((_Outline.of(names[0], one), _Outline.of(names[1], other)), key=lambda side: side.size)
    if not large.size:
        return None
    ratio = large.size / small.size if small.size else 1
    factor = min(UNITS, key=lambda factor: abs(np.log(ratio / factor)))
    mismatch = abs(np.log(ratio / factor))
    # A much smaller copy may well lie on the original, where both touch the origin.
    is_copy = (
        factor >= 100 and mismatch < 0.08 and np.linalg.norm(small.centre * factor - large.centre) < large.size / 10
    )
    gap = min(small.gap_to(large), large.gap_to(small))
    if not is_copy and gap <= (0.04 if ratio < 5 else 0.25) * (small.size or large.size):
        return None
    pair = f"the {names[0]} and the {names[1]} seem to be in different"
    if ratio > 2:
        guess = f" ({UNITS[factor]}?)" if mismatch < 0.15 else ""
        return f"{pair} units or frames: the {large.name} is about {float(f'{ratio:.2g}'):g} times as large{guess}"
    return f"{pair} frames: they are {large.size:.3g} across, and typically {gap:.3g} apart"


class _Outline(NamedTuple):
    name: str
    tree: BoxTree
    probes: np.ndarray
    centre: np.ndarray
    size: float

    @classmethod
    def of(cls, name: str, tree: BoxTree) -> "_Outline":
        probes = _probes(tree)
        low, high = np.percentile(probes, [2, 98], axis=0)
        return cls(name, tree, probes, (low + high) / 2, float(np.linalg.norm(high - low)))

    def gap_to(self, other: "_Outline") -> float:
        """The usual distance, or 0 if the spacing of the other's points explains it."""
        gap = float(np.percentile(nearest_distances(point_tree(self.probes), other.tree), 40))
        is_cloud = other.tree.shapes.shape[1] == 1
        return 0 if is_cloud and gap <= other.size / np.sqrt(len(other.tree.rows)) else gap


def _probes(tree: BoxTree) -> np.ndarray:
    """Points spread over the shapes. Triangles are drawn by area, or fine detail would stand for the whole."""
    shapes = tree.shapes[:: len(tree.rows) // (16 * PROBES) + 1]
    if shapes.shape[1] == 1:
        return shapes[:: len(shapes) // PROBES + 1, 0]
    corners = shapes.reshape(-1, 3)
    try:
        return uniform(corners, np.arange(len(corners)).reshape(-1, 3), PROBES, np.random.default_rng(0))[0]
    except ValueError:  # no area
        return corners
