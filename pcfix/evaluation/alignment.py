"""Noticing clouds that are in different frames or units, whose distances would mean nothing."""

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
    probes = _probes(one), _probes(other)
    sizes = [float(np.linalg.norm(np.ptp(np.percentile(points, [2, 98], axis=0), axis=0))) for points in probes]
    gaps = []
    for points, target, extent in ((probes[0], other, sizes[1]), (probes[1], one, sizes[0])):
        gap = float(np.percentile(nearest_distances(point_tree(points), target), 40))
        spacing = extent / np.sqrt(len(target.rows)) if target.shapes.shape[1] == 1 else 0
        if gap <= spacing:
            return None
        gaps.append(gap)
    small, large = sorted(sizes)
    if min(gaps) <= 0.04 * (small or large) or not large:
        return None
    pair = f"the {names[0]} and the {names[1]}"
    if small and large > 2 * small:
        ratio = large / small
        factor = min(UNITS, key=lambda factor: abs(np.log(ratio / factor)))
        guess = f" ({UNITS[factor]}?)" if abs(np.log(ratio / factor)) < 0.15 else ""
        larger = names[int(sizes[1] > sizes[0])]
        return f"{pair} seem to be in different units or frames: the {larger} is {ratio:.4g} times as large{guess}"
    return f"{pair} seem to be in different frames: they are {large:.4g} across, and typically {min(gaps):.4g} apart"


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
